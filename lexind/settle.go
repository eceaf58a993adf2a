package lexind

import (
	"cmp"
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
	best := candidates(x, y, min(top, y.words()))
	ceiling := newCeiling(y)
	var unsettled []int32
	for word := range x.words() {
		scores, _ := best.of(word)
		if wanted(word) && x.nearest.k < y.words() && scores[best.k-1] <= ceiling.at(x.farthest(word)) {
			unsettled = append(unsettled, int32(word))
		}
	}
	if len(unsettled) == 0 {
		return best
	}
	// A word's last candidate sets the bar from the start, so that few pairs pass the screen.
	again := emptyLists(len(unsettled), best.k)
	for at := range again.scores {
		again.scores[at] = best.scores[int(unsettled[at/best.k]+1)*best.k-1]
	}
	s.search("settling close calls", party{vectors: s.pick(x.vectors, unsettled), lists: again}, party{vectors: y.vectors, penalty: y.penalty})
	for i, word := range unsettled {
		scores, ids := again.of(i)
		copy(best.scores[int(word)*best.k:], scores)
		copy(best.ids[int(word)*best.k:], ids)
	}
	return best
}

// candidates ranks, for each word of x, the words of y that the first pass joined to it.
func candidates(x, y language, top int) lists {
	best := emptyLists(x.words(), top)
	for at, id := range x.nearest.ids {
		best.offer(at/x.nearest.k, x.nearest.scores[at]-y.penalty[id], id)
	}
	for at, word := range y.nearest.ids {
		id := at / y.nearest.k
		best.offer(int(word), y.nearest.scores[at]-y.penalty[id], int32(id))
	}
	return best
}

// farthest is the last cosine in a word's list, which no word outside the list exceeds.
func (l language) farthest(word int) float32 { return l.nearest.scores[(word+1)*l.nearest.k-1] }

// A ceiling bounds the score of any word j that is not a candidate. Its cosine is at most min(t, u_j),
// the farthest cosines of the two lists, so its score is at most the maximum over j of min(t, u_j) - penalty_j.
// Rounding keeps order, so that holds in float32 as it stands.
type ceiling struct {
	u            []float32 // rising
	scoreBelow   []float32 // [n]: the highest u - penalty of the first n words
	penaltyAbove []float32 // [n]: the lowest penalty of the others
}

func newCeiling(y language) ceiling {
	n := y.words()
	order := make([]int, n)
	for j := range order {
		order[j] = j
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(y.farthest(a), y.farthest(b)) })
	c := ceiling{make([]float32, n), make([]float32, n+1), make([]float32, n+1)}
	c.scoreBelow[0], c.penaltyAbove[n] = float32(math.Inf(-1)), float32(math.Inf(1))
	for at, j := range order {
		c.u[at] = y.farthest(j)
		c.scoreBelow[at+1] = max(c.scoreBelow[at], c.u[at]-y.penalty[j])
	}
	for at, j := range slices.Backward(order) {
		c.penaltyAbove[at] = min(c.penaltyAbove[at+1], y.penalty[j])
	}
	return c
}

func (c ceiling) at(t float32) float32 {
	below := sort.Search(len(c.u), func(j int) bool { return c.u[j] > t })
	return max(c.scoreBelow[below], t-c.penaltyAbove[below])
}
