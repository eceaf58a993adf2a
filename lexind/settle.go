package lexind

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/godali/godali/internal/parallel"
)

// best returns, for each wanted word of x, its top words of y by cos - penalty.
//
// A word's candidates are its own nearest words and those that have it among theirs. Most words are
// settled by that, because no other word could score as high; only the rest are searched again.
func (s *session) best(x, y language, top int, wanted func(word int) bool) lists {
	defer s.scope()()
	best := s.candidates(x, y, min(top, y.words()), wanted)
	if x.nearest.k == y.words() {
		return best
	}
	ceiling := newCeiling(y)
	unsettled := parallel.Gather(s.threads, x.words(), wordGrain, func(from, to int) (words []int32) {
		for word := from; word < to; word++ {
			if best.has(word) && best.last(word) <= ceiling.at(x.last[word]) {
				words = append(words, int32(word))
			}
		}
		return words
	})
	if len(unsettled) == 0 {
		return best
	}
	// A word's last candidate sets the bar from the start, so that few pairs pass the screen.
	again := emptyLists(s.threads, len(unsettled), best.k)
	for at := range again.scores {
		again.scores[at] = best.last(int(unsettled[at/best.k]))
	}
	s.search("settling close calls", party{vectors: s.pick(x.vectors, unsettled), lists: again}, party{vectors: y.vectors, penalty: y.penalty})
	for i, word := range unsettled {
		scores, ids := again.of(i)
		copy(best.scores[best.start(int(word)):], scores)
		copy(best.ids[best.start(int(word)):], ids)
	}
	return best
}

// candidates ranks, for each wanted word of x, the words of y that the first pass joined to it.
func (s *session) candidates(x, y language, top int, wanted func(word int) bool) lists {
	best := listsFor(s.threads, x.words(), top, wanted)
	bar := make([]float32, x.words())
	parallel.Ranges(s.threads, x.words(), wordGrain, func(from, to int) {
		for word := from; word < to; word++ {
			if bar[word] = best.last(word); !best.has(word) {
				continue
			}
			cosines, ids := x.nearest.of(word)
			for at, id := range ids {
				if score := cosines[at] - y.penalty[id]; score >= bar[word] {
					best.offer(word, score, id)
					bar[word] = best.last(word)
				}
			}
		}
	})
	// Few words of y bring anything new, so they are found together and then offered in turn.
	news := parallel.Gather(s.threads, y.words(), wordGrain, func(from, to int) (found []match) {
		for id := from; id < to; id++ {
			cosines, words := y.nearest.of(id)
			for at, word := range words {
				if score := cosines[at] - y.penalty[id]; score >= bar[word] && cosines[at] <= x.last[word] {
					found = append(found, match{word, int32(id), score})
				}
			}
		}
		return found
	})
	for _, m := range news {
		best.offer(int(m.source), m.score, m.target)
	}
	return best
}

// A ceiling bounds the score of any word j that is not a candidate. Its cosine is at most min(t, u_j),
// the last cosines of the two lists, so its score is at most the maximum over j of min(t, u_j) - penalty_j.
// Rounding keeps order, so that holds in float32 as it stands. Its steps come by rising u.
type ceiling []step

type step struct {
	u       float32
	penalty float32 // the lowest of this and the later steps
	below   float32 // the highest u - penalty of the earlier steps
}

func newCeiling(y language) ceiling {
	// A word cannot matter if another has a higher u and no higher penalty. Bands of u rule out most without a sort.
	infinity, bands := float32(math.Inf(1)), y.words()/8+1
	band := func(u float32) int { return min(max(int((u+1)/2*float32(bands)), 0), bands-1) }
	lowest := slices.Repeat([]float32{infinity}, bands+1) // penalty, in this band and above
	for j, u := range y.last {
		if b := band(u); y.penalty[j] < lowest[b] {
			lowest[b] = y.penalty[j]
		}
	}
	for b := bands - 1; b >= 0; b-- {
		lowest[b] = min(lowest[b], lowest[b+1])
	}
	c := ceiling{{u: infinity, penalty: infinity}}
	for j, u := range y.last {
		if y.penalty[j] < lowest[band(u)+1] {
			c = append(c, step{u: u, penalty: y.penalty[j]})
		}
	}
	slices.SortFunc(c, func(a, b step) int { return cmp.Compare(a.u, b.u) })
	c[0].below = -infinity
	for at, s := range c[:len(c)-1] {
		c[at+1].below = max(s.below, s.u-s.penalty)
	}
	for at := len(c) - 2; at >= 0; at-- {
		c[at].penalty = min(c[at].penalty, c[at+1].penalty)
	}
	return c
}

func (c ceiling) at(t float32) float32 {
	s := c[sort.Search(len(c)-1, func(j int) bool { return c[j].u > t })]
	return max(s.below, t-s.penalty)
}
