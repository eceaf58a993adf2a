package lexind

import (
	"math"
	"slices"
	"sort"
)

// best returns, for each wanted word of x, its top words of y by cos - penalty.
//
// A word's candidates are its own nearest words and those that have it among theirs. Most words are
// settled by that, because no other word could score as high; only the rest are searched again.
func (s *session) best(x, y language, top int, wanted func(word int) bool) lists {
	defer s.scope()()
	best := candidates(x, y, min(top, y.words()), wanted)
	ceiling := newCeiling(y)
	var unsettled []int32
	for word := range x.words() {
		if wanted(word) && x.nearest.k < y.words() && best.last(word) <= ceiling.at(x.nearest.last(word)) {
			unsettled = append(unsettled, int32(word))
		}
	}
	if len(unsettled) == 0 {
		return best
	}
	// A word's last candidate sets the bar from the start, so that few pairs pass the screen.
	again := emptyLists(len(unsettled), best.k)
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
func candidates(x, y language, top int, wanted func(word int) bool) lists {
	best := listsFor(x.words(), top, wanted)
	for word := range x.words() {
		cosines, ids := x.nearest.of(word)
		for at, id := range ids {
			if score := cosines[at] - y.penalty[id]; score >= best.last(word) {
				best.offer(word, score, id)
			}
		}
	}
	for id, penalty := range y.penalty {
		cosines, words := y.nearest.of(id)
		for at, word := range words {
			if score := cosines[at] - penalty; score >= best.last(int(word)) {
				best.offer(int(word), score, int32(id))
			}
		}
	}
	return best
}

// A ceiling bounds the score of any word j that is not a candidate. Its cosine is at most min(t, u_j),
// the last cosines of the two lists, so its score is at most the maximum over j of min(t, u_j) - penalty_j.
// Rounding keeps order, so that holds in float32 as it stands.
type ceiling struct {
	u            []float32 // rising
	scoreBelow   []float32 // [n]: the highest u - penalty of the first n words
	penaltyAbove []float32 // [n]: the lowest penalty of the others
}

func newCeiling(y language) ceiling {
	n := y.words()
	order := make([]int64, n) // a cosine above its word: whole numbers sort several times faster
	for j := range order {
		bits := int32(math.Float32bits(y.nearest.last(j)))
		order[j] = int64(bits^(bits>>31&math.MaxInt32))<<32 | int64(j)
	}
	slices.Sort(order)
	c := ceiling{make([]float32, n), make([]float32, n+1), make([]float32, n+1)}
	c.scoreBelow[0], c.penaltyAbove[n] = float32(math.Inf(-1)), float32(math.Inf(1))
	for at, key := range order {
		j := int(uint32(key))
		c.u[at] = y.nearest.last(j)
		c.scoreBelow[at+1] = max(c.scoreBelow[at], c.u[at]-y.penalty[j])
	}
	for at, key := range slices.Backward(order) {
		c.penaltyAbove[at] = min(c.penaltyAbove[at+1], y.penalty[uint32(key)])
	}
	return c
}

func (c ceiling) at(t float32) float32 {
	below := sort.Search(len(c.u), func(j int) bool { return c.u[j] > t })
	return max(c.scoreBelow[below], t-c.penaltyAbove[below])
}
