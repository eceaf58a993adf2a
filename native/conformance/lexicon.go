package conformance

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/godali/godali/native"
)

func init() {
	svdCases()
	neighboursCases()
}

func svdCases() {
	add := func(name string, traits trait, n int, value func(p *problem, i, j int) float64) {
		register("svd", name, traits|onlyF32, func(p *problem) {
			svdProblem(p, p.given("a", native.F32, n, n, func(i, j int) float64 { return value(p, i, j) }))
		})
	}
	normal := func(p *problem, _, _ int) float64 { return p.random.NormFloat64() }
	add("empty", 0, 0, normal)
	add("one", 0, 1, func(*problem, int, int) float64 { return -3 })
	add("odd", quick, 37, normal)
	add("zero", 0, 5, func(*problem, int, int) float64 { return 0 })
	add("equal_values", 0, 9, func(_ *problem, i, j int) float64 { return float64((i + j) % 9 / 8) })
	add("rank_one", 0, 20, func(_ *problem, i, j int) float64 { return float64((i - 3) * (j - 7)) })
	add("rank_three", quick, 33, func(_ *problem, i, j int) float64 { return float64(i%5*(j%7) + i*i%11 - j*j%13) })
	add("rounded_rank_two", 0, 40, func(_ *problem, i, j int) float64 { return math.Sin(float64(i + 3*j)) })
	add("graded", 0, 30, func(p *problem, i, j int) float64 { return math.Ldexp(p.random.NormFloat64(), 60-2*(i+j)) })
	add("vectors", realistic, 300, normal)
}

// The singular vectors are not unique, so they are checked by what they must do.
func svdProblem(p *problem, a *operand) {
	n := a.rows
	u, vt, values := p.output("u", native.F32, n, n), p.output("vt", native.F32, n, n), p.output("values", native.F32, 1, n)
	p.run = func(s *native.Stream) {
		s.SVD(native.SVD{A: a.matrix(), U: u.matrix(), VT: vt.matrix(), Values: values.matrix()})
	}
	p.reference = func() {
		u.each(u.expectAnything)
		vt.each(vt.expectAnything)
		var svd mat.SVD
		if n > 0 && svd.Factorize(mat.NewDense(n, n, a.values), mat.SVDNone) {
			want := svd.Values(nil)
			values.each(func(_, j int) { values.expect(0, j, want[j], 1e-10*want[0]) })
		}
	}
	p.verify = func() error {
		if n == 0 {
			return nil
		}
		left, right := mat.NewDense(n, n, u.got), mat.NewDense(n, n, vt.got)
		identity := mat.NewDiagDense(n, slices.Repeat([]float64{1}, n))
		return cmp.Or(
			checkProduct("u'u", identity, 1, left.T(), left),
			checkProduct("vt vt'", identity, 1, right, right.T()),
			checkProduct("u values vt", mat.NewDense(n, n, a.values), values.got[0], left, mat.NewDiagDense(n, values.got), right))
	}
}

// checkProduct allows for the rounding of factors whose product has the norm scale.
func checkProduct(name string, want mat.Matrix, scale float64, factors ...mat.Matrix) error {
	var difference mat.Dense
	difference.Product(factors...)
	difference.Sub(&difference, want)
	for _, off := range difference.RawMatrix().Data {
		if !(math.Abs(off) <= 4*roundF32*scale) {
			return fmt.Errorf("%s is off by %g", name, off)
		}
	}
	return nil
}

// A meeting describes a case of the neighbours operator.
type meeting struct {
	m, n, d    int
	kx, ky     int     // places in a list; 0 for no lists
	penalties  bool    // on both sides
	slack      float64 // the screen is off by up to this, either way
	levels     int     // of a vector's elements, on each side of 0: few make many ties
	metBefore  int     // how many vectors each list has already met
	continuous bool    // normal elements, whose products are rounded
}

func neighboursCases() {
	add := func(name string, traits trait, c meeting) { register("neighbours", name, traits|onlyF32, c.build) }
	add("no_rows", 0, meeting{n: 5, d: 3, kx: 2, ky: 2, levels: 4})
	add("no_columns", 0, meeting{m: 5, d: 3, kx: 2, ky: 2, levels: 4})
	add("one", 0, meeting{m: 1, n: 1, d: 1, kx: 1, ky: 1, levels: 4})
	add("spare_places", 0, meeting{m: 3, n: 4, d: 5, kx: 7, ky: 5, levels: 4})
	add("odd", quick, meeting{m: 19, n: 71, d: 37, kx: 5, ky: 3, levels: 16, penalties: true, slack: 0.5, metBefore: 9})
	add("ties", quick, meeting{m: 41, n: 67, d: 2, kx: 10, ky: 10, levels: 1, metBefore: 6})
	add("all_equal", 0, meeting{m: 9, n: 40, d: 4, kx: 3, ky: 3})
	add("rows_only", 0, meeting{m: 70, n: 300, d: 16, kx: 1, levels: 8, penalties: true})
	add("columns_only", 0, meeting{m: 30, n: 531, d: 65, ky: 4, levels: 8, penalties: true, slack: 1})
	add("rounded", 0, meeting{m: 11, n: 50, d: 300, kx: 4, ky: 4, continuous: true, slack: 0x1p-8})
	add("tile", realistic, meeting{m: 1024, n: 2048, d: 300, kx: 16, ky: 16, levels: 64, slack: 0x1p-8, metBefore: 2048})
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

// element draws a multiple of 1/16, so that every product is exact and ties are true ties.
func (c meeting) element(p *problem) float64 {
	if c.continuous {
		return p.random.NormFloat64()
	}
	return float64(p.random.IntN(2*c.levels+1)-c.levels) / 16
}

func (c meeting) side(p *problem, name string, rows, k, firstID int) neighbourSide {
	element := func(int, int) float64 { return c.element(p) }
	s := neighbourSide{vectors: p.given(name+".vectors", native.F32, rows, c.d, element), firstID: firstID}
	if c.penalties {
		s.penalty = p.given(name+".penalty", native.F32, 1, rows, element)
	}
	if k == 0 {
		return s
	}
	s.scores = p.updated(p.given(name+".scores", native.F32, rows, k, func(int, int) float64 { return math.Inf(-1) }))
	s.ids = p.updated(p.given(name+".ids", native.I32, rows, k, func(int, int) float64 { return 0 }))
	spread := math.Sqrt(float64(c.d)) * float64(c.levels*(c.levels+1)) / 3 // of a product, in 256ths
	met := make([]neighbour, c.metBefore)
	for i := range rows {
		for j := range met {
			met[j] = neighbour{math.Round(spread*p.random.NormFloat64()) / 256, float64(j + j%2*1_000_000)}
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
	screen := p.given("screen", native.F32, c.m, c.n, func(i, j int) float64 {
		return dot(x.vectors.row(i), y.vectors.row(j)) + c.slack*float64(p.random.IntN(3)-1)
	})
	p.run = func(s *native.Stream) {
		s.Neighbours(native.Neighbours{X: x.block(), Y: y.block(), Screen: screen.matrix(), Slack: float32(c.slack)})
	}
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
			if c.continuous {
				own.scores.expect(i, at, n.score, sumSlack(c.d, float64(c.d)))
			} else {
				own.scores.expectExactly(i, at, n.score)
			}
		}
	}
}
