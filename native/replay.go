package native

// #include "calls.h"
import "C"

import "unsafe"

// maxSteps bounds the graphs of a device. The one that was used longest ago makes room.
const maxSteps = 256

// A step is a function that Replay has been given.
type step struct {
	graph *C.gd_graph // nil until the second time
	used  int64       // when, counted in replays
}

// Replay calls f, or has the device repeat the operators that f called before, as one graph.
//
// The key, which must be comparable, stands for everything that decides those calls: their matrices,
// shapes and by-value arguments. What the matrices hold may change. f may call operators other than
// SVD and nothing that allocates, copies to or from the host or waits, and must have no other effect.
// Freeing any buffer forgets all keys.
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
	if st.graph == nil {
		st.graph = c.record(f)
	}
	if c.ok() {
		c.done(C.call_run_graph(s.table, s.handle, st.graph))
	}
}

func (c call) record(f func()) *C.gd_graph {
	if c.done(C.call_begin_graph(c.table, c.handle)); !c.ok() {
		return nil
	}
	var graph *C.gd_graph
	var keep **C.gd_graph // stays nil, which discards the recording, if f fails or panics
	func() {
		defer func() { c.done(C.call_end_graph(c.table, c.handle, keep)) }()
		if f(); c.ok() {
			keep = &graph
		}
	}()
	return graph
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
	if graph := s.steps[key].graph; graph != nil {
		C.call_release_graph(s.table, s.handle, graph)
	}
	delete(s.steps, key)
}

// Range names, for a profiler, the calls up to that of the function it returns:
//
//	defer s.Range("optimiser")()
func (s *Stream) Range(name string) (end func()) {
	text := append([]byte(name), 0)
	C.call_push_range(s.table, s.handle, (*C.char)(unsafe.Pointer(&text[0])))
	return func() { C.call_pop_range(s.table, s.handle) }
}
