package native

// #include "calls.h"
import "C"

// SwishForward sets y, which may be x, to x / (1 + e^-x).
func (s *Stream) SwishForward(y, x Matrix) {
	c := s.begin("swish_forward")
	m, n, t := x.rows, x.cols, workingType(x)
	args := C.gd_swish_forward_args{x: c.in().matrix("x", x, t, m, n), y: c.matrix("y", y, t, m, n)}
	if c.ready() {
		c.done(C.call_swish_forward(s.table, s.handle, &args))
	}
}

// SwishBackward turns the gradient by swish(x) into that by x.
func (s *Stream) SwishBackward(gradient, x Matrix) {
	c := s.begin("swish_backward")
	m, n, t := x.rows, x.cols, workingType(x)
	args := C.gd_swish_backward_args{x: c.in().matrix("x", x, t, m, n), gradient: c.matrix("gradient", gradient, t, m, n)}
	if c.ready() {
		c.done(C.call_swish_backward(s.table, s.handle, &args))
	}
}

// MaxoutForward sets y (m x n) to the larger of each two neighbours in x (m x 2n).
func (s *Stream) MaxoutForward(y, x Matrix) {
	c := s.begin("maxout_forward")
	m, n, t := y.rows, y.cols, workingType(x)
	args := C.gd_maxout_forward_args{x: c.in().matrix("x", x, t, m, 2*n), y: c.matrix("y", y, t, m, n)}
	if c.ready() {
		c.done(C.call_maxout_forward(s.table, s.handle, &args))
	}
}

// MaxoutBackward sets dx, given the gradient dy by the maxout of x.
func (s *Stream) MaxoutBackward(dx, dy, x Matrix) {
	c := s.begin("maxout_backward")
	m, n, t := dy.rows, dy.cols, workingType(x)
	args := C.gd_maxout_backward_args{x: c.in().matrix("x", x, t, m, 2*n), dx: c.matrix("dx", dx, t, m, 2*n), dy: c.in().matrix("dy", dy, t, m, n)}
	if c.ready() {
		c.done(C.call_maxout_backward(s.table, s.handle, &args))
	}
}
