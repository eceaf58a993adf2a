package native

/*
#include <signal.h>
#include <stddef.h>

#include "ranks/ranks.h"

// MPI's network libraries take over signals as they load, without the alternate stack that Go needs.
static struct sigaction handlers[NSIG];

static void note_handlers(void) {
  for (int i = 1; i < NSIG; i++) sigaction(i, NULL, &handlers[i]);
}
static void restore_handlers(void) {
  for (int i = 1; i < NSIG; i++) {
    if (handlers[i].sa_handler != SIG_DFL) sigaction(i, &handlers[i], NULL);
  }
}

static const char* mpi_join(const gd_mpi* m, gd_place* place) { return m->join(place); }
static const char* mpi_max(const gd_mpi* m, int32_t* value, double patience) { return m->max(value, patience); }
static const char* mpi_broadcast(const gd_mpi* m, void* data, int64_t bytes, int32_t from) {
  return m->broadcast(data, bytes, from);
}
static const char* mpi_sum(const gd_mpi* m, float* values, int64_t count) { return m->sum(values, count); }
static void mpi_leave(const gd_mpi* m) { m->leave(); }
static void mpi_abort(const gd_mpi* m, int32_t status) { m->abort(status); }
*/
import "C"

import (
	"fmt"
	"sync"
	"time"
	"unsafe"

	_ "github.com/godali/godali/csrc/ranks" // for the build cache
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/ranks"
)

// Ranks are the processes that srun or mpirun started together, as one of them sees them. nil is a process
// that is alone, and has all the methods. A program needs four:
//
//	Leads() bool        whether this is rank 0, the one to write and log
//	Agree(error) error  nil if every rank gives nil, and else one failure on all, for good
//	Lost() bool         whether the others could not be told of this rank's failure
//	Close(status int)   leaves, or ends the job with that status if a failure is not agreed
type Ranks = ranks.Group

// Open MPI's plug-ins look for its symbols among the global ones.
var mpiLibrary = library{name: "MPI", entry: "gd_mpi_table", version: C.GD_RANKS_VERSION, global: true}

// JoinRanks joins the other processes that a launcher started, for [Options]. If there are none it returns nil
// and loads nothing. The MPI library is at $GODALI_MPI_LIBRARY, or else beside the executable.
func JoinRanks() (*Ranks, error) {
	if size, _ := ranks.Launched(); size == 1 {
		return nil, nil
	}
	return joinOnce()
}

var joinOnce = sync.OnceValues(func() (*Ranks, error) { // MPI starts once in a process
	size, variable := ranks.Launched()
	C.note_handlers()
	defer C.restore_handlers()
	_, table, err := mpiLibrary.table()
	link, at := mpiLink{table: (*C.gd_mpi)(table)}, C.gd_place{}
	if err == nil {
		link.jobs = newThread()
		err = link.call(func() *C.char { return C.mpi_join(link.table, &at) })
	}
	if err == nil && int(at.size) != size {
		err = fmt.Errorf("MPI joins %d of them: tell srun the interface that your MPI speaks, such as --mpi=pmix", at.size)
	}
	if err != nil {
		return nil, fault.Input("%d ranks were launched (%s), but %w", size, variable, err)
	}
	return ranks.New(ranks.Place{
		Rank: int(at.rank), Size: size, LocalRank: int(at.local_rank), LocalSize: int(at.local_size), Sharers: int(at.sharers),
	}, link), nil
})

// An mpiLink makes all its calls on one thread, which is the most that MPI is asked to allow.
type mpiLink struct {
	table *C.gd_mpi
	jobs  chan func()
}

func (l mpiLink) call(f func() *C.char) error {
	result := make(chan error)
	l.jobs <- func() { result <- mpiLibrary.failure(f()) }
	return <-result
}

func (l library) failure(message *C.char) error {
	if message == nil {
		return nil
	}
	return fmt.Errorf("%s: %s", l.name, C.GoString(message))
}

func (l mpiLink) Max(value int32, patience time.Duration) (int32, error) {
	err := l.call(func() *C.char { return C.mpi_max(l.table, (*C.int32_t)(&value), C.double(patience.Seconds())) })
	return value, err
}

func (l mpiLink) Broadcast(data []byte, from int) error {
	first := unsafe.SliceData(data)
	return l.call(func() *C.char {
		return C.mpi_broadcast(l.table, unsafe.Pointer(first), C.int64_t(len(data)), C.int32_t(from))
	})
}

func (l mpiLink) Sum(values []float32) error {
	first := (*C.float)(unsafe.SliceData(values))
	return l.call(func() *C.char { return C.mpi_sum(l.table, first, C.int64_t(len(values))) })
}

func (l mpiLink) Leave() {
	_ = l.call(func() *C.char { C.mpi_leave(l.table); return nil })
}

func (l mpiLink) Abort(status int) {
	_ = l.call(func() *C.char { C.mpi_abort(l.table, C.int32_t(status)); return nil })
}
