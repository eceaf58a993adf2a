package native

// #include "calls.h"
import "C"

import "cmp"

// MatMul describes C = act(Alpha op(A) op(B) + Beta Addend + Bias), set to 0
// wherever Gate <= 0. op(A) is m x k and op(B) is k x n, both F32 or both BF16.
type MatMul struct {
	A, B                   Matrix
	TransposeA, TransposeB bool
	C                      Matrix  // m x n, of A's type or F32
	Addend                 Matrix  // optional, like C; C itself accumulates
	Bias                   Matrix  // optional, 1 x n, F32
	RoundedBias            Matrix  // optional, 1 x n: Bias as BF16, which a card would otherwise work out each time
	Gate                   Matrix  // optional, like C
	Alpha, Beta            float32 // 0 means 1
	ReLU                   bool
	ConstantB              bool // B changes only as a whole, by upload, Convert or an Update, so a repacked copy may be kept
}

// MatMul multiplies matrices.
func (s *Stream) MatMul(a MatMul) {
	c := s.begin("matmul")
	m, k, n := a.A.rows, a.A.cols, a.B.cols
	if a.TransposeA {
		m, k = k, m
	}
	bRows, bCols := k, n
	if a.TransposeB {
		n = a.B.rows
		bRows, bCols = n, k
	}
	t, out := workingType(a.A), F32
	if a.C.kind == t {
		out = t
	}
	c.require(k > 0, "the inner dimension is 0")
	args := C.gd_matmul_args{
		a:            c.in().matrix("A", a.A, t, a.A.rows, a.A.cols),
		b:            c.in().matrix("B", a.B, t, bRows, bCols),
		c:            c.matrix("C", a.C, out, m, n),
		addend:       c.in().optional("Addend", a.Addend, out, m, n),
		bias:         c.in().optional("Bias", a.Bias, F32, 1, n),
		rounded_bias: c.in().optional("RoundedBias", a.RoundedBias, BF16, 1, n),
		gate:         c.in().optional("Gate", a.Gate, out, m, n),
		alpha:        C.float(cmp.Or(a.Alpha, 1)), beta: C.float(cmp.Or(a.Beta, 1)),
		transpose_a: flag(a.TransposeA), transpose_b: flag(a.TransposeB), constant_b: flag(a.ConstantB),
	}
	if a.ReLU {
		args.activation = C.GD_RELU
	}
	if c.ready() {
		c.done(C.call_matmul(s.table, s.handle, &args))
	}
}

// SetConstant converts a layer's weights (n x k, F32) to a matrix that may then serve only as a whole, transposed
// ConstantB; from stays readable even if it is that matrix. With int8, which needs [Info.Int8], products
// round it and A to 8 bits a row.
func (s *Stream) SetConstant(to, from Matrix, int8s bool) {
	c := s.begin("set_constant")
	c.require(from.cols > 0 && (!int8s || from.cols <= 1<<16), "the inner dimension is out of range")
	args := C.gd_set_constant_args{
		from: c.in().matrix("from", from, F32, from.rows, from.cols),
		to:   c.matrix("to", to, workingType(to), from.rows, from.cols),
		int8: flag(int8s),
	}
	if c.ready() {
		c.done(C.call_set_constant(s.table, s.handle, &args))
	}
}

// Int8 reports whether the device can multiply by constants in int8: a CPU with AVX2 can.
func (i Info) Int8() bool { return i.Card == nil && i.Products != "" }

// ColumnSums adds the sum of each column of x (m x n) to sums (1 x n, F32).
func (s *Stream) ColumnSums(sums, x Matrix) {
	c := s.begin("column_sums")
	args := C.gd_column_sums_args{
		x:    c.in().matrix("x", x, workingType(x), x.rows, x.cols),
		sums: c.matrix("sums", sums, F32, 1, x.cols),
	}
	if c.ready() {
		c.done(C.call_column_sums(s.table, s.handle, &args))
	}
}

// Convert copies between F32 and BF16 matrices of one shape, rounding to nearest even.
func (s *Stream) Convert(to, from Matrix) {
	c := s.begin("convert")
	args := C.gd_convert_args{
		from: c.in().matrix("from", from, workingType(from), from.rows, from.cols),
		to:   c.matrix("to", to, workingType(to), from.rows, from.cols),
	}
	if c.ready() {
		c.done(C.call_convert(s.table, s.handle, &args))
	}
}

// Zero sets x to 0.
func (s *Stream) Zero(x Matrix) {
	c := s.begin("zero")
	args := C.gd_zero_args{x: c.matrix("x", x, x.kind, x.rows, x.cols)}
	if c.ready() {
		c.done(C.call_zero(s.table, s.handle, &args))
	}
}
