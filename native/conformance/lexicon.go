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
	gatherCases()
	svdCases()
}

func gatherCases() {
	add := func(name string, traits trait, m, d int, picks, unit bool) {
		register("gather", name, traits|onlyF32, func(p *problem) { gatherProblem(p, m, d, picks, unit) })
	}
	eachShape(func(name string, traits trait, m, d int) {
		add(name, traits, m, d, true, false)
		add(name+"_unit_in_place", traits, m, d, false, true)
	})
	add("shifted_unit", 0, 9, 45, true, true)
	add("vectors", realistic, 20_000, 300, true, true)
}

func gatherProblem(p *problem, m, d int, picks, unit bool) {
	var from, to, ids, shift *operand
	if picks {
		from, to, shift = p.input("from", native.F32, m+3, d), p.output("to", native.F32, m, d), p.input("shift", native.F32, 1, d)
		ids = p.given("ids", native.I32, 1, m, func(int, int) float64 { return float64(p.random.IntN(m + 3)) })
	} else { // rows whose squares no float holds, and rows of zeros
		scales := []float64{1, 1e30, 0, 1e-30}
		from = p.updated(p.given("from", native.F32, m, d, func(i, _ int) float64 { return scales[i%4] * p.random.NormFloat64() }))
		to = from
	}
	p.run = func(s *native.Stream) {
		s.Gather(native.Gather{From: from.matrix(), IDs: ids.matrix(), Shift: shift.matrix(), To: to.matrix(), Unit: unit})
	}
	p.reference = func() {
		for i := range m {
			id, scale := i, 1.0
			if picks {
				id = int(ids.at(0, i))
			}
			want := slices.Clone(from.row(id))
			for j := range want {
				want[j] += shift.at(0, j)
			}
			if squares := dot(want, want); unit && squares > 0 {
				scale = 1 / math.Sqrt(squares)
			}
			for j, x := range want {
				to.expect(i, j, x*scale, 2*roundF32*math.Abs(x*scale))
			}
		}
	}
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
