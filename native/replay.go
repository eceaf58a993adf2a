package native

// #include "calls.h"
import "C"

import "unsafe"

// maxSteps bounds the graphs of a device. The one that was used longest ago makes room.
const maxSteps = 256

// A step is a function that Replay has been given.
type step struct {
	pieces []piece // none until the second time
	used   int64   // when, counted in replays
}

// A piece is a graph, and the sums over the ranks that start after it.
type piece struct {
	graph *C.gd_graph
	sums  []Matrix
}

// Replay calls f, or has the device repeat the operators that f called before, as one graph.
//
// The key, which must be comparable, stands for everything that decides those calls: their matrices,
// shapes and by-value arguments. What the matrices hold may change. f may call operators other than
// SVD, and StartSums, and nothing that allocates, copies to or from the host or waits, and must have no other effect.
// In the graph, operators run side by side unless one writes memory that the other uses. Freeing any buffer forgets all keys.
func (s *Stream) Replay(key any, f func()) {
	c := s.beginAlone("replay")
	if !c.ok() {
		return
	}
	s.replaying = true
	defer func() { s.replaying = false }()
	if !s.records {
		f()
		return
	}
	// The first time is never recorded: many keys come only once, and a plain
	// run lets the libraries behind the operators set themselves up.
	st, known := s.findStep(key)
	if !known {
		f()
		return
	}
	if st.pieces == nil {
		c.record(st, f)
	}
	for _, p := range st.pieces {
		if c.ok() {
			c.done(C.call_run_graph(s.table, s.handle, p.graph))
			s.StartSums(p.sums...)
		}
	}
}

// record keeps nothing if f fails or panics.
func (c call) record(st *step, f func()) {
	if c.beginPiece(st); !c.ok() {
		return
	}
	returned := false
	defer func() {
		if c.endPiece(returned, nil); !returned || !c.ok() {
			c.dropPieces(st)
		}
	}()
	f()
	returned = true
}

func (s *Stream) cutRecording(sums []Matrix) {
	c, st := s.begin("replay"), s.recording
	if c.endPiece(true, sums); c.ok() {
		c.beginPiece(st)
	}
}

func (c call) beginPiece(st *step) {
	if c.done(C.call_begin_graph(c.table, c.handle)); c.ok() {
		c.recording, c.schedule = st, schedule{}
	}
}

// endPiece ends the recording, if there is one.
func (c call) endPiece(keep bool, sums []Matrix) {
	st := c.recording
	if c.recording = nil; st == nil {
		return
	}
	var graph *C.gd_graph
	var into **C.gd_graph // nil discards the recording
	if keep && c.ok() {
		into = &graph
	}
	if c.done(C.call_end_graph(c.table, c.handle, into)); graph != nil {
		st.pieces = append(st.pieces, piece{graph, sums})
	}
}

func (s *Stream) findStep(key any) (_ *step, known bool) {
	st, known := s.steps[key]
	if !known {
		if len(s.steps) == maxSteps {
			s.dropOldestStep()
		}
		st = new(step)
		s.steps[key] = st
	}
	s.replays++
	st.used = s.replays
	return st, known
}

func (s *Stream) dropOldestStep() {
	var oldest any
	used := s.replays
	for key, st := range s.steps {
		if st.used <= used {
			oldest, used = key, st.used
		}
	}
	s.dropStep(oldest)
}

func (s *Stream) dropSteps() {
	for key := range s.steps {
		s.dropStep(key)
	}
}

func (s *Stream) dropStep(key any) {
	s.dropPieces(s.steps[key])
	delete(s.steps, key)
}

func (s *Stream) dropPieces(st *step) {
	for _, p := range st.pieces {
		C.call_release_graph(s.table, s.handle, p.graph)
	}
	st.pieces = nil
}

// Range names, for a profiler, the calls up to that of the function it returns:
//
//	defer s.Range("optimiser")()
func (s *Stream) Range(name string) (end func()) {
	text := append([]byte(name), 0)
	C.call_push_range(s.table, s.handle, (*C.char)(unsafe.Pointer(&text[0])))
	return func() { C.call_pop_range(s.table, s.handle) }
}
