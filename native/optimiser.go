package native

// #include "calls.h"
import "C"

// StepState is the content of a state matrix (1 x 4, F32), which starts at 0.
type StepState struct {
	Norm    float32 // of the whole gradient
	Factor  float32 // that clips it; 0 skips the step
	Steps   float32 // not skipped
	Skipped float32 // in a row
}

// StepState waits for a state matrix and reads it.
func (s *Stream) StepState(state Matrix) StepState {
	host := make([]StepState, 1)
	transfer(s, "download", state, F32, host)
	return host[0]
}

// Clip begins an optimiser step: it measures the gradient (1 x n, F32) and sets the
// factor that limits it to maxNorm. A step whose norm is not finite is skipped,
// and after maxSkipped of those in a row, so is every later one.
func (s *Stream) Clip(state, gradient Matrix, maxNorm float32, maxSkipped int) {
	c := s.begin("clip")
	args := C.gd_clip_args{
		gradient: c.in().matrix("gradient", gradient, F32, 1, gradient.cols),
		state:    c.matrix("state", state, F32, 1, 4),
		max_norm: C.float(maxNorm), max_skipped: C.int32_t(maxSkipped),
	}
	if c.ready() {
		c.done(C.call_clip(s.table, s.handle, &args))
	}
}

// Update describes Weights = Weights (1 - Rate Decay) - Rate Scale u, for an update u.
type Update struct {
	Weights      Matrix // m x n, F32
	Rounded      Matrix // optional, m x n, BF16: receives the new weights
	Rate         Matrix // 1 x 1, F32
	State        Matrix // as Clip left it
	Scale, Decay float32
}

func (c call) update(u Update) C.gd_update {
	m, n := u.Weights.rows, u.Weights.cols
	return C.gd_update{
		weights: c.matrix("Weights", u.Weights, F32, m, n),
		rounded: c.optional("Rounded", u.Rounded, BF16, m, n),
		rate:    c.in().matrix("Rate", u.Rate, F32, 1, 1),
		state:   c.in().matrix("State", u.State, F32, 1, 4),
		scale:   C.float(u.Scale), decay: C.float(u.Decay),
	}
}

// Adam describes a step of Adam, with bias correction and decoupled weight decay.
type Adam struct {
	Update
	Gradient, Mean, Square Matrix // like Weights
	Beta1, Beta2, Epsilon  float32
	L2                     float32 // times the weights is added to the clipped gradient
}

// Adam updates the weights and sets the gradient to 0.
func (s *Stream) Adam(a Adam) {
	c := s.begin("adam")
	m, n := a.Weights.rows, a.Weights.cols
	args := C.gd_adam_args{
		update:   c.update(a.Update),
		gradient: c.matrix("Gradient", a.Gradient, F32, m, n),
		mean:     c.matrix("Mean", a.Mean, F32, m, n),
		square:   c.matrix("Square", a.Square, F32, m, n),
		beta1:    C.float(a.Beta1), beta2: C.float(a.Beta2), epsilon: C.float(a.Epsilon), l2: C.float(a.L2),
	}
	if c.ready() {
		c.done(C.call_adam(s.table, s.handle, &args))
	}
}

// Momentum describes Velocity = Beta Velocity + g for the clipped gradient g, and
// Direction = g + Beta Velocity, scaled to a Frobenius norm of 1.
type Momentum struct {
	Gradient, Velocity Matrix // m x n, F32
	Direction          Matrix // m x n, F32 or BF16
	State              Matrix
	Beta               float32
}

// Momentum finds the direction and sets the gradient to 0.
func (s *Stream) Momentum(a Momentum) {
	c := s.begin("momentum")
	m, n := a.Gradient.rows, a.Gradient.cols
	args := C.gd_momentum_args{
		gradient:  c.matrix("Gradient", a.Gradient, F32, m, n),
		velocity:  c.matrix("Velocity", a.Velocity, F32, m, n),
		direction: c.matrix("Direction", a.Direction, workingType(a.Direction), m, n),
		state:     c.in().matrix("State", a.State, F32, 1, 4),
		beta:      C.float(a.Beta),
	}
	if c.ready() {
		c.done(C.call_momentum(s.table, s.handle, &args))
	}
}

// Descend applies direction (F32 or BF16) as the update.
func (s *Stream) Descend(u Update, direction Matrix) {
	c := s.begin("descend")
	args := C.gd_descend_args{
		update:    c.update(u),
		direction: c.in().matrix("direction", direction, workingType(direction), u.Weights.rows, u.Weights.cols),
	}
	if c.ready() {
		c.done(C.call_descend(s.table, s.handle, &args))
	}
}
