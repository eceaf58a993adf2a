package phrase

import (
	"iter"
	"slices"
)

// A step is a phrase of a translation.
type step struct {
	*option
	language float32
}

// A path is a translation: its parent's, except that it takes a rival in the place of a hypothesis, and the best way to that rival.
type path struct {
	parent          int32 // or -1
	replaced, rival int32
}

// maxDerivations bounds the search for different translations: most derivations only cut the same words into other phrases.
const maxDerivations = 1000

// nBest yields up to n different translations that end in a hypothesis or its rivals, best first, with their scores.
// The steps are valid until the next are yielded.
func (d *decoder) nBest(goal int32, n int) iter.Seq2[[]step, float32] {
	return func(yield func([]step, float32) bool) {
		d.paths = append(d.paths[:0], path{-1, goal, goal})
		d.deviations = append(d.deviations[:0], item{priority: d.hypotheses[goal].score})
		var seen []uint64
		for tries := maxDerivations; tries > 0 && len(d.deviations) > 0; tries-- {
			top := d.deviations.pop()
			d.steps = d.steps[:0]
			d.follow(d.walk(top.from, goal), 0)
			slices.Reverse(d.steps)
			if hash := hashSteps(d.steps); !slices.Contains(seen, hash) {
				if seen = append(seen, hash); !yield(d.steps, top.priority) || len(seen) == n {
					return
				}
			}
			at := goal
			if top.from > 0 {
				at = d.hypotheses[d.paths[top.from].rival].back
			}
			for ; at != 0; at = d.hypotheses[at].back {
				for rival := d.hypotheses[at].rival; rival != 0; rival = d.hypotheses[rival].rival {
					d.deviations.push(item{priority: top.priority - d.hypotheses[at].score + d.hypotheses[rival].score, from: int32(len(d.paths))})
					d.paths = append(d.paths, path{top.from, at, rival})
				}
			}
		}
	}
}

// walk appends a path's steps, last first, as far as its rival, which it returns.
func (d *decoder) walk(index, goal int32) int32 {
	p := d.paths[index]
	if p.parent < 0 {
		return goal
	}
	d.follow(d.walk(p.parent, goal), p.replaced)
	return p.rival
}

// follow appends the steps from one hypothesis back to, but without, another.
func (d *decoder) follow(from, to int32) {
	for ; from != to; from = d.hypotheses[from].back {
		h := &d.hypotheses[from]
		d.steps = append(d.steps, step{&d.options[h.option], h.language})
	}
}

// hashSteps is alike for two ways to cut the same words into phrases.
func hashSteps(steps []step) (hash uint64) {
	for _, s := range steps {
		hash = hashIDs(hash, s.ids)
		for i := range s.own { // unknown words share an id
			hash = extend(hash, hashWord(s.own[i].text))
		}
	}
	return hash
}
