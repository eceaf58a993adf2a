package native

/*
#include "calls.h"
#include "ranks/ranks.h"

static float* host_floats(uintptr_t address) { return (float*)address; }

static const char* nccl_new_id(const gd_nccl* n, char* id) { return n->new_id(id); }
static const char* nccl_join(const gd_nccl* n, const char* id, int32_t rank, int32_t size, int32_t ordinal,
                             void* find_stream, gd_device* d) {
  return n->join(id, rank, size, ordinal, ((void* (*)(gd_device*))find_stream)(d));
}
static const char* nccl_start_sum(const gd_nccl* n, uintptr_t at, int64_t count) { return n->start_sum(at, count); }
static const char* nccl_await_sums(const gd_nccl* n) { return n->await_sums(); }
static void nccl_leave(const gd_nccl* n) { n->leave(); }
*/
import "C"

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/ranks"
)

var ncclLibrary = library{name: "NCCL", entry: "gd_nccl_table", version: C.GD_RANKS_VERSION}

// Ranks are those that the device was opened with, or nil.
func (d *Device) Ranks() *Ranks { return d.stream.ranks }

// join makes the device one of the ranks' devices, which are all CPUs or all different cards.
func (d *Device) join(g *Ranks) error {
	var uuid string
	if d.info.Card != nil {
		uuid = d.info.Card.UUID
	}
	uuids, err := ranks.Gather(g, uuid)
	if err != nil {
		return err
	}
	for rank, other := range uuids {
		if first := slices.Index(uuids, other); (other == "") != (uuids[0] == "") {
			return fault.Input("only one of ranks 0 and %d has a usable card: --device cuda says why, and --device cpu does without", rank)
		} else if other != "" && first < rank {
			return fault.Input("ranks %d and %d would share the card %s: start one rank a card", first, rank, other)
		}
	}
	d.stream.ranks = g
	if uuid != "" {
		return d.Run(func(s *Stream) error { return s.joinCards(d.ordinal) })
	}
	neighbours := int64(g.Place().LocalSize)
	d.info.Memory, d.info.FreeMemory = d.info.Memory/neighbours, d.info.FreeMemory/neighbours
	return nil
}

func (s *Stream) joinCards(ordinal int) error {
	_, table, err := ncclLibrary.table()
	_, findStream, streamErr := cudaLibrary.symbol("gd_cuda_stream")
	if err = cmp.Or(err, streamErr); err != nil {
		return fault.Input("several cards need NCCL: %w", err)
	}
	nccl, at := (*C.gd_nccl)(table), s.ranks.Place()
	var id [C.GD_NCCL_ID_BYTES]C.char
	if s.ranks.Leads() {
		if err := ncclLibrary.failure(C.nccl_new_id(nccl, &id[0])); err != nil {
			return err
		}
	}
	if id, err = ranks.Share(s.ranks, id, 0); err != nil {
		return err
	}
	s.nccl = nccl
	return ncclLibrary.failure(C.nccl_join(nccl, &id[0], C.int32_t(at.Rank), C.int32_t(at.Size), C.int32_t(ordinal), findStream, s.handle))
}

// leaveCards needs all the ranks, so one that is lost leaves it to the end of the job.
func (s *Stream) leaveCards() {
	if s.nccl != nil && !s.ranks.Lost() {
		C.nccl_leave(s.nccl)
	}
}

// StartSums begins to replace single F32 rows by their sums over the ranks. On a card the work that follows
// runs beside them, and must leave them alone until a [Stream.Sum]. Every rank must sum the same shapes in the same order.
// Inside Replay it ends one graph and begins the next, because a sum is never recorded.
func (s *Stream) StartSums(rows ...Matrix) {
	switch {
	case s.ranks == nil || len(rows) == 0:
	case s.recording != nil:
		s.cutRecording(rows)
	default:
		for _, row := range rows {
			s.begin("sum").startSum(row, false)
		}
	}
}

// Sum is StartSums for a last row, and makes the work that follows wait for all the sums.
// The flag travels with it: Sum reports whether any rank gave true.
func (s *Stream) Sum(row Matrix, flag bool) bool {
	if s.ranks == nil {
		return flag
	}
	c := s.beginAlone("sum")
	if flag = c.startSum(row, flag); c.ok() && s.nccl != nil {
		s.err = ncclLibrary.failure(C.nccl_await_sums(s.nccl))
	}
	return flag
}

func (c call) startSum(row Matrix, flag bool) bool {
	m := c.matrix("the row", row, F32, 1, row.cols)
	switch {
	case !c.ok():
	case c.nccl == nil: // the CPU's work is done when its call returns
		flag, c.err = c.ranks.Sum(unsafe.Slice((*float32)(C.host_floats(m.data)), row.cols), flag)
	default: // the hosts vote first, so that no card is given a sum that a failed rank will never join
		if flag, c.err = c.ranks.Any(flag); c.ok() {
			c.err = ncclLibrary.failure(C.nccl_start_sum(c.nccl, m.data, m.cols))
		} else {
			c.leaveCards() // or a failed card's earlier sums would block this one for ever
		}
	}
	return flag
}
