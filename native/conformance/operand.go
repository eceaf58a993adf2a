package conformance

import (
	"fmt"
	"math"
	"slices"

	"github.com/godali/godali/native"
)

// The largest relative error of one rounding.
const (
	roundF32  = 0x1p-24
	roundBF16 = 0x1p-8
)

// An operand is a matrix on the host, what it should become, and its place on the device.
// A nil operand is an absent one. To alias two arguments, pass one operand for both.
type operand struct {
	name       string
	kind       native.Type
	rows, cols int

	values      []float64 // before the call; nil for an output
	want, bound []float64 // after it; a negative bound, or none, means unchanged
	got         []float64

	frame, view native.Matrix // the view lies within the frame, whose other elements are guards
	left        int
}

// matrix is the operand on the device. It is valid inside a problem's run and prepare.
func (x *operand) matrix() native.Matrix {
	if x == nil {
		return native.Matrix{}
	}
	return x.view
}

func (x *operand) bytes() float64 { return float64(x.rows * x.cols * x.kind.Size()) }

// at is element [i][j] before the call, or 0 if x is absent.
func (x *operand) at(i, j int) float64 {
	if x == nil {
		return 0
	}
	return x.values[i*x.cols+j]
}

// row is row i before the call.
func (x *operand) row(i int) []float64 { return x.values[i*x.cols : (i+1)*x.cols] }

// set gives element [i][j] its value before the call.
func (x *operand) set(i, j int, value float64) { x.values[i*x.cols+j] = rounded(x.kind, value) }

func (x *operand) fill(value func(i, j int) float64) {
	x.each(func(i, j int) { x.set(i, j, value(i, j)) })
}

func (x *operand) each(f func(i, j int)) {
	for i := range x.rows {
		for j := range x.cols {
			f(i, j)
		}
	}
}

// rounded is value as an element of type t.
func rounded(t native.Type, value float64) float64 {
	switch {
	case t == native.BF16:
		return float64(native.RoundBF16(float32(value)))
	case t == native.F32:
		return float64(float32(value))
	case math.IsNaN(value):
		return math.MinInt32
	}
	return float64(int32(int64(value)))
}

// rounding is the largest relative error of storing a value as type t.
func rounding(t native.Type) float64 {
	return [...]float64{native.F32: roundF32, native.BF16: roundBF16, native.I32: 0}[t]
}

// expect says that [i][j] becomes a value within slack of want, rounded to x's type.
// An infinity or NaN must be matched as it is. It does nothing if x is absent.
func (x *operand) expect(i, j int, want, slack float64) {
	if x == nil {
		return
	}
	const subnormal = 0x1p-126 // may be flushed to 0
	bound := slack + rounding(x.kind)*(math.Abs(want)+slack) + subnormal
	if !finite(want) {
		bound = 0
	}
	x.allow(i, j, want, bound)
}

// expectExactly says that [i][j] becomes want, rounded to x's type.
func (x *operand) expectExactly(i, j int, want float64) {
	if x != nil {
		x.allow(i, j, rounded(x.kind, want), 0)
	}
}

// expectZero says that all of x becomes 0.
func (x *operand) expectZero() { x.each(func(i, j int) { x.expectExactly(i, j, 0) }) }

// expectNotFinite says that [i][j] becomes NaN or an infinity, whichever.
func (x *operand) expectNotFinite(i, j int) { x.allow(i, j, math.NaN(), math.Inf(1)) }

// expectAnything lets [i][j] take any value, as long as every run gives the same.
func (x *operand) expectAnything(i, j int) {
	if x != nil {
		x.allow(i, j, 0, math.Inf(1))
	}
}

func (x *operand) allow(i, j int, want, bound float64) {
	if x.want == nil {
		x.want, x.bound = make([]float64, x.rows*x.cols), slices.Repeat([]float64{-1}, x.rows*x.cols)
	}
	x.want[i*x.cols+j], x.bound[i*x.cols+j] = want, bound
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func same(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

// place reserves x with a row of guards above and below, and margin times 16 bytes of them on either side.
func (x *operand) place(buffer *native.Buffer, margin int) {
	unit := 16 / x.kind.Size()
	x.left = margin * unit
	x.frame = buffer.Matrix(x.kind, x.rows+2, (x.cols+unit-1)/unit*unit+2*x.left)
	x.view = x.frame.RowRange(1, 1+x.rows).ColRange(x.left, x.left+x.cols)
}

func (x *operand) upload(s *native.Stream, rubbish float64) {
	if x.kind == native.I32 {
		s.SetInts(x.frame, framed[int32](x, rubbish))
	} else {
		s.SetFloats(x.frame, framed[float32](x, rubbish))
	}
}

func framed[E int32 | float32](x *operand, rubbish float64) []E {
	width := x.frame.Cols()
	host := slices.Repeat([]E{E(rounded(x.kind, rubbish))}, x.frame.Rows()*width)
	for i := 0; i < x.rows && x.values != nil; i++ {
		for j, value := range x.row(i) {
			host[(i+1)*width+x.left+j] = E(value)
		}
	}
	return host
}

// download sets got, and checks the guards.
func (x *operand) download(s *native.Stream, rubbish float64) error {
	if x.kind == native.I32 {
		return unframe(x, s.Ints, rubbish)
	}
	return unframe(x, s.Floats, rubbish)
}

func unframe[E int32 | float32](x *operand, download func(native.Matrix, []E), rubbish float64) error {
	width, guard := x.frame.Cols(), rounded(x.kind, rubbish)
	host := make([]E, x.frame.Rows()*width)
	download(x.frame, host)
	x.got = slices.Grow(x.got[:0], x.rows*x.cols)
	for i := -1; i <= x.rows; i++ {
		for j, value := range host[(i+1)*width : (i+2)*width] {
			if j -= x.left; i >= 0 && i < x.rows && j >= 0 && j < x.cols {
				x.got = append(x.got, float64(value))
			} else if !same(float64(value), guard) {
				return fmt.Errorf("%v was written at %s[%d][%d], outside its %v", value, x.name, i, j, x.view)
			}
		}
	}
	return nil
}

func (x *operand) written(at int) bool { return x.bound != nil && !(x.bound[at] < 0) }

func (x *operand) element(at int) string {
	return fmt.Sprintf("%s[%d][%d]", x.name, at/x.cols, at%x.cols)
}

// compare checks got against the reference.
func (x *operand) compare(rubbish float64) error {
	before := rounded(x.kind, rubbish)
	for at, got := range x.got {
		if !x.written(at) {
			if x.values != nil {
				before = x.values[at]
			}
			if !same(got, before) {
				return fmt.Errorf("%s changed from %g to %g", x.element(at), before, got)
			}
			continue
		}
		want, bound := x.want[at], x.bound[at]
		good := math.Abs(got-want) <= bound || same(got, want)
		if math.IsInf(bound, 1) {
			good = finite(want) || !finite(got)
		}
		if !good {
			return fmt.Errorf("%s is %.9g, not %.9g ± %.2g", x.element(at), got, want, bound)
		}
	}
	return nil
}

// repeats checks got against an earlier run's.
func (x *operand) repeats(first []float64) error {
	for at, got := range x.got {
		if x.written(at) && !same(got, first[at]) {
			return fmt.Errorf("%s is %.9g in one run and %.9g in the next", x.element(at), first[at], got)
		}
	}
	return nil
}
