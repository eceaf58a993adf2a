package lexind

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"
)

// best returns, for each wanted word of x, its top words of y by cos - penalty.
//
// A word's candidates are its own nearest words and those that have it among theirs. Most words are
// settled by that, because no other word could score as high; only the rest are searched again.
func (e searcher) best(ctx context.Context, x, y language, top int, wanted func(word int) bool) (lists, error) {
	best := candidates(x, y, min(top, len(y.rows)))
	ceiling := newCeiling(y)
	var unsettled []int
	for word := range x.rows {
		scores, _ := best.of(word)
		if wanted(word) && x.nearest.k < len(y.rows) && scores[best.k-1] <= ceiling.at(x.farthest(word)) {
			unsettled = append(unsettled, word)
		}
	}
	if len(unsettled) == 0 {
		return best, nil
	}
	again, _, err := e.search(ctx, "settling close calls", party{space: x.subset(unsettled), k: best.k}, party{space: y.space, penalty: y.penalty})
	for i, word := range unsettled {
		scores, ids := again.of(i)
		copy(best.scores[word*best.k:], scores)
		copy(best.ids[word*best.k:], ids)
	}
	return best, err
}

// candidates ranks, for each word of x, the words of y that the first pass joined to it.
func candidates(x, y language, top int) lists {
	best := emptyLists(len(x.rows), top)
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
	n := len(y.rows)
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
