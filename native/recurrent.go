package native

// #include "calls.h"
import "C"

// Reorder sets row i of to to the row of from that rows (1 x m, I32) names, or to 0 for -1.
func (s *Stream) Reorder(to, from, rows Matrix) {
	c := s.begin("reorder")
	t := workingType(to)
	args := C.gd_reorder_args{
		rows: c.in().matrix("rows", rows, I32, 1, to.rows),
		from: c.in().matrix("from", from, t, from.rows, to.cols),
		to:   c.matrix("to", to, t, to.rows, to.cols),
	}
	if c.ready() {
		c.done(C.call_reorder(s.table, s.handle, &args))
	}
}

// LSTM describes one step of m cells, given the sums that enter their gates i, f, g and o:
// Cell = sigmoid(f) Past + sigmoid(i) tanh(g), Hidden = sigmoid(o) tanh(Cell), Output = dropout(Hidden).
type LSTM struct {
	Gates          Matrix // m x 4d, F32; d is a multiple of 8
	Past           Matrix // optional, like Cell; 0 if absent
	Cell           Matrix // m x d, F32
	Hidden, Output Matrix // m x d, F32 or BF16
	Dropout        Dropout
}

func (c call) lstm(a LSTM) C.gd_lstm_forward_args {
	m, d, t := a.Cell.rows, a.Cell.cols, workingType(a.Hidden)
	c.require(d%8 == 0, "the width is not a multiple of 8")
	return C.gd_lstm_forward_args{
		gates:   c.in().matrix("Gates", a.Gates, F32, m, 4*d),
		past:    c.in().optional("Past", a.Past, F32, m, d),
		cell:    c.matrix("Cell", a.Cell, F32, m, d),
		hidden:  c.matrix("Hidden", a.Hidden, t, m, d),
		output:  c.matrix("Output", a.Output, t, m, d),
		dropout: c.dropout(a.Dropout, m),
	}
}

// LSTMForward takes the step.
func (s *Stream) LSTMForward(a LSTM) {
	c := s.begin("lstm_forward")
	if args := c.lstm(a); c.ready() {
		c.done(C.call_lstm_forward(s.table, s.handle, &args))
	}
}

// LSTMGradients are the gradients by the operands of an [LSTM].
type LSTMGradients struct {
	Output Matrix // given
	Hidden Matrix // given, F32
	Cell   Matrix // given, and replaced by the gradient by Past
	Gates  Matrix // set, of Output's type
}

// LSTMBackward is the backward pass of a.
func (s *Stream) LSTMBackward(a LSTM, g LSTMGradients) {
	c := s.begin("lstm_backward")
	m, d, t := a.Cell.rows, a.Cell.cols, workingType(a.Hidden)
	args := C.gd_lstm_backward_args{
		forward:  c.in().lstm(a),
		d_output: c.in().matrix("gradient Output", g.Output, t, m, d),
		d_hidden: c.in().matrix("gradient Hidden", g.Hidden, F32, m, d),
		d_cell:   c.matrix("gradient Cell", g.Cell, F32, m, d),
		d_gates:  c.matrix("gradient Gates", g.Gates, t, m, 4*d),
	}
	if c.ready() {
		c.done(C.call_lstm_backward(s.table, s.handle, &args))
	}
}

// Additive describes the attention of Bahdanau et al.: for each query of a span,
// Weights = softmax over the span's keys of Score . tanh(Q + K), and Out = Weights V.
type Additive struct {
	Spans   Matrix
	Q, K    Matrix // m x a and n x a, F32 or BF16
	Score   Matrix // 1 x a, F32
	V, Out  Matrix // n x d and m x d, of Q's type
	Weights Matrix // m x the most keys of a span, at most 1,024; F32
}

func (c call) additive(a Additive) C.gd_additive_forward_args {
	m, n, width, d, t := a.Q.rows, a.K.rows, a.Q.cols, a.V.cols, workingType(a.Q)
	c.require(a.Weights.cols <= C.GD_MOST_ADDITIVE_KEYS, "Weights is over 1,024 wide")
	return C.gd_additive_forward_args{
		spans:   c.in().matrix("Spans", a.Spans, I32, a.Spans.rows, 4),
		q:       c.in().matrix("Q", a.Q, t, m, width),
		k:       c.in().matrix("K", a.K, t, n, width),
		score:   c.in().matrix("Score", a.Score, F32, 1, width),
		v:       c.in().matrix("V", a.V, t, n, d),
		out:     c.matrix("Out", a.Out, t, m, d),
		weights: c.matrix("Weights", a.Weights, F32, m, a.Weights.cols),
	}
}

// AdditiveForward attends.
func (s *Stream) AdditiveForward(a Additive) {
	c := s.begin("additive_forward")
	if args := c.additive(a); c.ready() {
		c.done(C.call_additive_forward(s.table, s.handle, &args))
	}
}

// AdditiveGradients are the gradients by the operands of an [Additive].
type AdditiveGradients struct {
	Out   Matrix // given
	Q     Matrix // set in the spans' rows
	K, V  Matrix // F32, added to
	Score Matrix // F32, added to: a row for each span's share
}

// AdditiveBackward is the backward pass of a.
func (s *Stream) AdditiveBackward(a Additive, g AdditiveGradients) {
	c := s.begin("additive_backward")
	m, n, width, d, t := a.Q.rows, a.K.rows, a.Q.cols, a.V.cols, workingType(a.Q)
	args := C.gd_additive_backward_args{
		forward: c.in().additive(a),
		d_out:   c.in().matrix("gradient Out", g.Out, t, m, d),
		dq:      c.matrix("gradient Q", g.Q, t, m, width),
		dk:      c.matrix("gradient K", g.K, F32, n, width),
		dv:      c.matrix("gradient V", g.V, F32, n, d),
		d_score: c.matrix("gradient Score", g.Score, F32, a.Spans.rows, width),
	}
	if c.ready() {
		c.done(C.call_additive_backward(s.table, s.handle, &args))
	}
}
