package native

// #include "calls.h"
import "C"

// A Token is one row of a tokens matrix (m x 4, I32).
type Token struct {
	ID       int32
	Position int32  // in its sentence, from 0
	Key      uint32 // a hash of seed, step, sentence and position, for dropout
	Label    int32  // the id to predict, or -1
}

// SetTokens fills a tokens matrix.
func (s *Stream) SetTokens(m Matrix, tokens []Token) { transfer(s, "upload", m, I32, tokens) }

// Dropout zeroes a share of the elements and scales up the rest. Which ones
// depends only on the row's token key, the site and the column.
// The zero value changes nothing.
type Dropout struct {
	Tokens Matrix
	Rate   float32
	Site   uint32 // tells a model's dropouts apart
}

func (c call) dropout(d Dropout, rows int) C.gd_dropout {
	c.require(d.Rate >= 0 && d.Rate < 1, "the dropout rate is outside [0, 1)")
	if d.Rate == 0 {
		return C.gd_dropout{}
	}
	return C.gd_dropout{tokens: c.in().matrix("Dropout.Tokens", d.Tokens, I32, rows, 4), rate: C.float(d.Rate), site: C.uint32_t(d.Site)}
}

// Embed describes X[i] = dropout(Scale Table[id] + Positions[position]) for token i.
type Embed struct {
	Tokens    Matrix
	Table     Matrix // vocabulary x d, F32
	Positions Matrix // longest sentence x d, F32
	X         Matrix // m x d, F32
	Dropout   Dropout
	Scale     float32
}

// EmbedForward looks up tokens.
func (s *Stream) EmbedForward(a Embed) {
	c := s.begin("embed_forward")
	m, d := a.X.rows, a.X.cols
	args := C.gd_embed_forward_args{
		tokens:    c.in().matrix("Tokens", a.Tokens, I32, m, 4),
		table:     c.in().matrix("Table", a.Table, F32, a.Table.rows, d),
		positions: c.in().matrix("Positions", a.Positions, F32, a.Positions.rows, d),
		x:         c.matrix("X", a.X, F32, m, d),
		dropout:   c.dropout(a.Dropout, m), scale: C.float(a.Scale),
	}
	if c.ready() {
		c.done(C.call_embed_forward(s.table, s.handle, &args))
	}
}

// EmbedBackward adds to dTable the gradient of the forward pass a, given that of its X.
func (s *Stream) EmbedBackward(a Embed, dX, dTable Matrix) {
	c := s.begin("embed_backward")
	m, d := dX.rows, dX.cols
	args := C.gd_embed_backward_args{
		tokens:  c.in().matrix("Tokens", a.Tokens, I32, m, 4),
		dx:      c.in().matrix("dX", dX, F32, m, d),
		d_table: c.matrix("dTable", dTable, F32, dTable.rows, d),
		dropout: c.dropout(a.Dropout, m), scale: C.float(a.Scale),
	}
	if c.ready() {
		c.done(C.call_embed_backward(s.table, s.handle, &args))
	}
}

// Norm describes Sum = X + dropout(Branch), or just X without a Branch, and then
// by rows Y = Gain (Sum - mean) / sqrt(variance + Epsilon) + Shift.
type Norm struct {
	X           Matrix // m x d, F32
	Branch      Matrix // optional, like Y
	Sum         Matrix // like X, present exactly when Branch is; may be X
	Gain, Shift Matrix // 1 x d, F32
	Y           Matrix // m x d, F32 or BF16
	Residual    Matrix // optional, like X: Y before rounding, for a post-norm model; may be X or Sum
	Stats       Matrix // m x 2, F32; needed only by the backward pass
	Dropout     Dropout
	Epsilon     float32
}

// NormForward closes a residual branch and normalises the result.
func (s *Stream) NormForward(a Norm) {
	c := s.begin("norm_forward")
	m, d, t := a.X.rows, a.X.cols, workingType(a.Y)
	c.require(a.Branch.Absent() == a.Sum.Absent(), "Branch and Sum go together")
	args := C.gd_norm_forward_args{
		x:        c.in().matrix("X", a.X, F32, m, d),
		branch:   c.in().optional("Branch", a.Branch, t, m, d),
		sum:      c.optional("Sum", a.Sum, F32, m, d),
		gain:     c.in().matrix("Gain", a.Gain, F32, 1, d),
		shift:    c.in().matrix("Shift", a.Shift, F32, 1, d),
		y:        c.matrix("Y", a.Y, t, m, d),
		residual: c.optional("Residual", a.Residual, F32, m, d),
		stats:    c.optional("Stats", a.Stats, F32, m, 2),
		dropout:  c.dropout(a.Dropout, m), epsilon: C.float(a.Epsilon),
	}
	if c.ready() {
		c.done(C.call_norm_forward(s.table, s.handle, &args))
	}
}

// NormGradients are the gradients by the operands of a [Norm].
type NormGradients struct {
	Y           Matrix // given
	Residual    Matrix // optional, given; may be X
	X           Matrix // set; with Accumulate it comes holding Sum's own gradient, and is added to
	Branch      Matrix // optional, set
	Gain, Shift Matrix // added to
	Accumulate  bool
}

// NormBackward is the backward pass of a.
func (s *Stream) NormBackward(a Norm, g NormGradients) {
	c := s.begin("norm_backward")
	m, d, t := a.X.rows, a.X.cols, workingType(g.Y)
	if a.Sum.Absent() {
		a.Sum = a.X
	}
	args := C.gd_norm_backward_args{
		sum:        c.in().matrix("Sum", a.Sum, F32, m, d),
		gain:       c.in().matrix("Gain", a.Gain, F32, 1, d),
		stats:      c.in().matrix("Stats", a.Stats, F32, m, 2),
		dy:         c.in().matrix("gradient Y", g.Y, t, m, d),
		d_residual: c.in().optional("gradient Residual", g.Residual, F32, m, d),
		dx:         c.matrix("gradient X", g.X, F32, m, d),
		d_branch:   c.optional("gradient Branch", g.Branch, t, m, d),
		d_gain:     c.matrix("gradient Gain", g.Gain, F32, 1, d),
		d_shift:    c.matrix("gradient Shift", g.Shift, F32, 1, d),
		dropout:    c.dropout(a.Dropout, m), accumulate: flag(g.Accumulate),
	}
	if c.ready() {
		c.done(C.call_norm_backward(s.table, s.handle, &args))
	}
}

// CrossEntropy describes the label-smoothed loss of each row of Logits against
// its token's label. Rows without a label have loss and gradient 0.
type CrossEntropy struct {
	Tokens    Matrix
	Logits    Matrix // m x vocabulary, F32 or BF16
	Losses    Matrix // m x 2, F32: smoothed, then plain
	Weight    Matrix // optional, 1 x 1, F32: Logits become Weight times the smoothed loss's gradient
	Smoothing float32
}

// CrossEntropy computes the loss and, given a weight, its gradient.
func (s *Stream) CrossEntropy(a CrossEntropy) {
	c := s.begin("cross_entropy")
	m := a.Logits.rows
	args := C.gd_cross_entropy_args{
		tokens:    c.in().matrix("Tokens", a.Tokens, I32, m, 4),
		logits:    c.matrix("Logits", a.Logits, workingType(a.Logits), m, a.Logits.cols),
		losses:    c.matrix("Losses", a.Losses, F32, m, 2),
		weight:    c.in().optional("Weight", a.Weight, F32, 1, 1),
		smoothing: C.float(a.Smoothing),
	}
	if c.ready() {
		c.done(C.call_cross_entropy(s.table, s.handle, &args))
	}
}
