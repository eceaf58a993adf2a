package lexind

import (
	"crypto/sha256"
	"fmt"

	"github.com/godali/godali/internal/resume"
)

// longSearch is the number of blocks from which a search is worth saving.
const longSearch = 32

// load restores a state, if there is one. A failure ends the session.
func (s *session) load(name string, state resume.State) (found bool) {
	if s.err() == nil {
		found, s.failed = resume.Load(s.ctx, name, state)
	}
	return found
}

// save saves a state unless the device has failed. The state must not come from a step that was cancelled.
func (s *session) save(name string, state resume.State) {
	if s.failed == nil && s.Err() == nil {
		s.failed = resume.Save(s.ctx, name, func(f *resume.File) {
			state(f)
			f.Fail(s.Err())
		})
	}
}

// keep saves a state if that is due and every step so far was finished.
func (s *session) keep(name string, state resume.State) {
	if s.err() == nil && resume.Due(s.ctx) {
		s.save(name, state)
	}
}

// searchName tells a search from the others of a stage by its shape and its vectors. It is empty for one that is not saved.
func (s *session) searchName(blocks int, x, y party) string {
	if blocks < longSearch || !resume.Enabled(s.ctx) || s.err() != nil {
		return ""
	}
	hash := sha256.New()
	for _, p := range []party{x, y} {
		sums := s.zeros(1, p.vectors.Cols())
		s.ColumnSums(sums, p.vectors)
		_, _ = fmt.Fprintln(hash, blocks, p.first, p.vectors.Rows(), p.lists.k, len(p.penalty), s.get(sums)) // a hash never fails
	}
	return fmt.Sprintf("search-%x", hash.Sum(nil)[:8])
}

// searchState is the number of blocks that are done, and the lists that they left.
func searchState(blocks *int64, x, y party) resume.State {
	return func(f *resume.File) {
		resume.Value(f, blocks)
		for _, l := range []lists{x.lists, y.lists} {
			resume.Slice(f, &l.scores)
			resume.Slice(f, &l.ids)
		}
	}
}

// state is what the rounds so far have left.
func (r *ranking) state(rounds *int64) resume.State {
	return func(f *resume.File) {
		resume.Value(f, rounds)
		resume.Value(f, r.generator)
		resume.Slices(f, &r.ranked[0])
		resume.Slices(f, &r.ranked[1])
	}
}

// attemptsState is the rotations that did not convince.
func (p mapper) attemptsState(earlier *[]trial) resume.State {
	return func(f *resume.File) {
		n, d := int64(len(*earlier)), p.x.Cols()
		resume.Value(f, p.generator)
		resume.Value(f, &n)
		for i := range n {
			var w []float32
			if !f.Loading() {
				w = p.get((*earlier)[i].w)
			}
			if resume.Slice(f, &w); f.Loading() {
				*earlier = append(*earlier, p.try(p.put(d, d, w)))
			}
		}
	}
}
