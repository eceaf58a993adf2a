package conformance

import (
	"cmp"
	"math"
	"slices"

	"github.com/godali/godali/native"
)

// A meeting describes a case of the neighbours operator.
type meeting struct {
	m, n, d   int
	kx, ky    int  // places in a list; 0 for no lists
	penalties bool // on both sides
	levels    int  // of a vector's elements, on each side of 0: few make many ties
	metBefore int  // how many vectors each list has already met
	// shape, if set, replaces the random element x at place j of vector i, staying within the levels.
	shape func(i, j, x int) int
}

func init() {
	add := func(name string, traits trait, c meeting) { register("neighbours", name, traits|onlyF32, c.build) }
	add("no_rows", 0, meeting{n: 5, d: 3, kx: 2, ky: 2, levels: 4})
	add("no_columns", 0, meeting{m: 5, d: 3, kx: 2, ky: 2, levels: 4})
	add("one", 0, meeting{m: 1, n: 1, d: 1, kx: 1, ky: 1, levels: 4})
	add("spare_places", 0, meeting{m: 3, n: 4, d: 5, kx: 7, ky: 5, levels: 4})
	add("odd", quick, meeting{m: 19, n: 71, d: 37, kx: 5, ky: 3, levels: 300, penalties: true, metBefore: 9})
	add("ties", quick, meeting{m: 41, n: 67, d: 2, kx: 10, ky: 10, levels: 1, metBefore: 6})
	add("all_zero", 0, meeting{m: 9, n: 40, d: 4, kx: 3, ky: 3})
	add("rows_only", 0, meeting{m: 70, n: 300, d: 16, kx: 1, levels: 500, penalties: true})
	add("columns_only", 0, meeting{m: 30, n: 531, d: 65, ky: 4, levels: 200, penalties: true})
	add("long_lists", 0, meeting{m: 50, n: 90, d: 9, kx: 70, ky: 33, levels: 20})
	add("many_rows", 0, meeting{m: 8300, n: 3, d: 5, kx: 1, ky: 2, levels: 900, penalties: true})
	add("many_columns", 0, meeting{m: 3, n: 8300, d: 5, kx: 2, ky: 1, levels: 900, penalties: true})
	// These strain a screen: its errors are far larger than the gaps between scores, or all of one sign.
	for _, e := range []struct {
		name  string
		shape func(i, j, x int) int
	}{
		{"uncentred", func(_, _, x int) int { return 600 + x/100 }},
		{"two_clusters", func(i, j, x int) int { return (1-(i+j)%2*2)*600 + x/300 }},
		{"one_large_element", func(i, j, x int) int { return max(x/300, 700-1000*max(j-i%2, i%2-j)) }},
		{"saturating", func(i, _, x int) int { return (1 - i%2*2) * (697 + x/200) }},
	} {
		add(e.name, 0, meeting{m: 40, n: 200, d: 29, kx: 3, ky: 2, levels: 700, shape: e.shape})
	}
	add("block", realistic, meeting{m: 1024, n: 2048, d: 300, kx: 16, ky: 16, levels: 200, metBefore: 2048})
}

// A neighbourSide is the operands of one block. Its ids start at firstID; those met before lie on both sides of them.
type neighbourSide struct {
	vectors, penalty, scores, ids *operand
	firstID                       int
}

type neighbour struct{ score, id float64 }

func rank(list []neighbour) {
	slices.SortFunc(list, func(a, b neighbour) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.id, b.id)) })
}

// step is the power of two that elements are multiples of. No vector is longer than 1,
// every product is exact in fp32, and ties are true ties.
func (c meeting) step() float64 {
	return math.Exp2(-math.Ceil(math.Log2(float64(max(c.levels, 1)) * math.Sqrt(float64(c.d)))))
}

func (c meeting) side(p *problem, name string, rows, k, firstID int) neighbourSide {
	step := c.step()
	element := func(i, j int) float64 {
		x := p.random.IntN(2*c.levels+1) - c.levels
		if c.shape != nil {
			x = c.shape(i, j, x)
		}
		return float64(x) * step
	}
	s := neighbourSide{vectors: p.given(name+".vectors", native.F32, rows, c.d, element), firstID: firstID}
	if c.penalties {
		s.penalty = p.given(name+".penalty", native.F32, 1, rows, element)
	}
	if k == 0 {
		return s
	}
	s.scores = p.updated(p.given(name+".scores", native.F32, rows, k, func(int, int) float64 { return math.Inf(-1) }))
	s.ids = p.updated(p.given(name+".ids", native.I32, rows, k, func(int, int) float64 { return 0 }))
	spread := math.Sqrt(float64(c.d)) * float64(c.levels*(c.levels+1)) / 3 // of a product, in squared steps
	met := make([]neighbour, c.metBefore)
	for i := range rows {
		for j := range met {
			met[j] = neighbour{math.Round(spread*p.random.NormFloat64()) * step * step, float64(j + j%2*1_000_000)}
		}
		rank(met)
		for at, n := range met[:min(k, len(met))] {
			s.scores.set(i, at, n.score)
			s.ids.set(i, at, n.id)
		}
	}
	return s
}

func (s neighbourSide) block() native.NeighbourBlock {
	return native.NeighbourBlock{
		Vectors: s.vectors.matrix(), Penalty: s.penalty.matrix(), Scores: s.scores.matrix(), IDs: s.ids.matrix(), FirstID: s.firstID,
	}
}

func (c meeting) build(p *problem) {
	x, y := c.side(p, "x", c.m, c.kx, 10_000), c.side(p, "y", c.n, c.ky, 20_000)
	p.flops = 2 * float64(c.m) * float64(c.n) * float64(c.d)
	p.run = func(s *native.Stream) { s.Neighbours(x.block(), y.block()) }
	p.reference = func() {
		c.expectMerged(x, y)
		c.expectMerged(y, x)
	}
}

func (c meeting) expectMerged(own, other neighbourSide) {
	for i := 0; own.scores != nil && i < own.scores.rows; i++ {
		var list []neighbour
		for at, score := range own.scores.row(i) {
			list = append(list, neighbour{score, own.ids.at(i, at)})
		}
		for j := range other.vectors.rows {
			list = append(list, neighbour{dot(own.vectors.row(i), other.vectors.row(j)) - other.penalty.at(0, j), float64(other.firstID + j)})
		}
		rank(list)
		for at, n := range list[:own.scores.cols] {
			own.ids.expectExactly(i, at, n.id)
			own.scores.expectExactly(i, at, n.score)
		}
	}
}
