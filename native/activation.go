package native

// #include "calls.h"
import "C"

// SwishForward sets y, which may be x, to x / (1 + e^-x).
func (s *Stream) SwishForward(y, x Matrix) {
	c := s.begin("swish_forward")
	m, n, t := x.rows, x.cols, workingType(x)
	args := C.gd_swish_forward_args{x: c.matrix("x", x, t, m, n), y: c.matrix("y", y, t, m, n)}
	if c.ok() {
		c.done(C.call_swish_forward(s.table, s.handle, &args))
	}
}

// SwishBackward turns the gradient by swish(x) into that by x.
func (s *Stream) SwishBackward(gradient, x Matrix) {
	c := s.begin("swish_backward")
	m, n, t := x.rows, x.cols, workingType(x)
	args := C.gd_swish_backward_args{x: c.matrix("x", x, t, m, n), gradient: c.matrix("gradient", gradient, t, m, n)}
	if c.ok() {
		c.done(C.call_swish_backward(s.table, s.handle, &args))
	}
}
