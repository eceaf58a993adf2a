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
	unitRowsCases()
	svdCases()
}

func unitRowsCases() {
	add := func(name string, traits trait, m, d int, shifted bool) {
		register("unit_rows", name, traits|onlyF32, func(p *problem) { unitRowsProblem(p, m, d, shifted) })
	}
	eachShape(func(name string, traits trait, m, d int) { add(name, traits, m, d, false) })
	add("shifted", quick, 9, 45, true)
	add("vectors", realistic, 20_000, 300, true)
}

func unitRowsProblem(p *problem, m, d int, shifted bool) {
	scales := []float64{1, 1e30, 0, 1e-30} // rows whose squares no float holds, and rows of zeros
	x := p.updated(p.given("x", native.F32, m, d, func(i, _ int) float64 { return scales[i%4] * p.random.NormFloat64() }))
	var shift *operand
	if shifted {
		shift = p.input("shift", native.F32, 1, d)
	}
	p.run = func(s *native.Stream) { s.UnitRows(x.matrix(), shift.matrix()) }
	p.reference = func() {
		for i := range m {
			want, scale := slices.Clone(x.row(i)), 0.0
			for j := range want {
				want[j] += shift.at(0, j)
			}
			if squares := dot(want, want); squares > 0 {
				scale = 1 / math.Sqrt(squares)
			}
			for j, value := range want {
				x.expect(i, j, value*scale, 2*roundF32*math.Abs(value*scale))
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
