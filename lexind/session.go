package lexind

import (
	"cmp"
	"context"
	"math"

	"github.com/godali/godali/native"
	_ "github.com/godali/godali/native/conformance" // checks a card on its first use
)

// A session is one call's use of a device. After an error, or once it is cancelled, its long steps
// do nothing and its results are arbitrary: loops, and code that follows an id, must ask.
type session struct {
	*native.Stream
	ctx     context.Context
	failed  error // in saving or restoring a state
	threads int
	buffers []*native.Buffer
	// blockProducts is how many multiplications one search of two blocks makes: half a second's worth, or
	// ten times that where the screen rules nothing out.
	blockProducts float64
	shows         bool // whether searches show their progress
}

func run(ctx context.Context, dev *native.Device, f func(*session) error) error {
	var failed error
	err := dev.Run(func(stream *native.Stream) error {
		s := &session{Stream: stream, ctx: ctx, threads: dev.Info().Threads, blockProducts: 4e11}
		defer s.scope()()
		err := f(s)
		failed = s.failed
		return err
	})
	return cmp.Or(failed, ctx.Err(), err) // what fails after a cancellation is its doing
}

func (s *session) err() error { return cmp.Or(s.Err(), s.failed, s.ctx.Err()) }

// scope returns a function that frees the matrices made since.
func (s *session) scope() func() {
	kept := len(s.buffers)
	return func() {
		for _, b := range s.buffers[kept:] {
			s.Free(b)
		}
		s.buffers = s.buffers[:kept]
	}
}

func (s *session) matrix(t native.Type, rows, cols int) native.Matrix {
	b := new(native.Buffer)
	m := b.Matrix(t, rows, cols)
	s.Alloc(b)
	s.buffers = append(s.buffers, b)
	return m
}

func (s *session) zeros(rows, cols int) native.Matrix { return s.matrix(native.F32, rows, cols) }

func (s *session) put(rows, cols int, values []float32) native.Matrix {
	m := s.zeros(rows, cols)
	s.SetFloats(m, values)
	return m
}

func (s *session) get(m native.Matrix) []float32 {
	values := make([]float32, m.Rows()*m.Cols())
	s.Floats(m, values)
	return values
}

// pick copies some rows of m.
func (s *session) pick(m native.Matrix, rows []int32) native.Matrix {
	ids, picked := s.matrix(native.I32, 1, len(rows)), s.zeros(len(rows), m.Cols())
	s.SetInts(ids, rows)
	s.Reorder(picked, m, ids)
	return picked
}

// unit scales the rows of m to length 1, and returns m.
func (s *session) unit(m native.Matrix) native.Matrix {
	s.UnitRows(m, native.Matrix{})
	return m
}

// normalise scales the rows of m to length 1, takes off their mean and scales them again.
// It reports whether they differ, so that more than rounding errors is left.
func (s *session) normalise(m native.Matrix) (varied bool) {
	defer s.scope()()
	shift := s.zeros(1, m.Cols())
	s.ColumnSums(shift, s.unit(m))
	mean := s.get(shift)
	var square float64
	for j := range mean {
		mean[j] /= -float32(m.Rows())
		square += float64(mean[j]) * float64(mean[j])
	}
	s.SetFloats(shift, mean)
	s.UnitRows(m, shift)
	return square < 1-1e-5
}

// A factor is a matrix or its transpose.
type factor struct {
	native.Matrix
	transposed bool
}

func plain(m native.Matrix) factor      { return factor{m, false} }
func transposed(m native.Matrix) factor { return factor{m, true} }

// product multiplies two or more factors, from the left.
func (s *session) product(a factor, others ...factor) native.Matrix {
	for _, b := range others {
		rows, cols := a.Rows(), b.Cols()
		if a.transposed {
			rows = a.Cols()
		}
		if b.transposed {
			cols = b.Rows()
		}
		c := s.zeros(rows, cols)
		s.MatMul(native.MatMul{A: a.Matrix, TransposeA: a.transposed, B: b.Matrix, TransposeB: b.transposed, C: c})
		a = plain(c)
	}
	return a.Matrix
}

// svd gives a = u diag(values) vt.
func (s *session) svd(a native.Matrix) (u native.Matrix, values []float32, vt native.Matrix) {
	d := a.Rows()
	svd := native.SVD{A: a, U: s.zeros(d, d), VT: s.zeros(d, d), Values: s.zeros(1, d)}
	if s.err() == nil {
		s.SVD(svd)
	}
	return svd.U, s.get(svd.Values), svd.VT
}

// diagonal holds powers of singular values. Those that are negligible are first raised, so that it is finite.
func (s *session) diagonal(values []float32, power float64) factor {
	d := len(values)
	m := make([]float32, d*d)
	for i, v := range values {
		m[i*d+i] = float32(math.Pow(float64(max(v, 1e-5*values[0], 1e-20)), power))
	}
	return plain(s.put(d, d, m))
}
