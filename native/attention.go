package native

// #include "calls.h"
import "C"

// MaxHeadWidth is the widest attention head. A head's width is also a multiple of 8.
const MaxHeadWidth = 128

// A Span is one row of a spans matrix (sentences x 4, I32): the rows of one
// sentence's queries, and of its keys and values. No two spans share a row.
type Span struct {
	QueryStart, Queries, KeyStart, Keys int32
}

// SetSpans fills a spans matrix.
func (s *Stream) SetSpans(m Matrix, spans []Span) { transfer(s, "upload", m, I32, spans) }

// Attention describes Out = softmax(Q K' / sqrt(d / Heads)) V for each span and head.
type Attention struct {
	Spans   Matrix
	Q, Out  Matrix // m x d, F32 or BF16
	K, V    Matrix // n x d, of Q's type
	LSE     Matrix // m x Heads, F32; needed only by the backward pass
	Heads   int
	Longest int  // no span has more queries or keys
	Causal  bool // a span's query i sees only its keys 0..i
}

// AttentionGradients are the gradients by the operands of an [Attention]:
// Out is given, and the spans' rows of the others are set.
type AttentionGradients struct {
	Out, Q, K, V Matrix
}

func (c call) heads(heads, d int) C.int32_t {
	if heads < 1 || d < 1 || d%(8*heads) != 0 || d/heads > MaxHeadWidth {
		c.fail("%d heads over width %d: a head's width must be a multiple of 8, at most %d", heads, d, MaxHeadWidth)
	}
	return C.int32_t(heads)
}

func (c call) attention(a Attention) C.gd_attention_forward_args {
	m, n, d, t := a.Q.rows, a.K.rows, a.Q.cols, workingType(a.Q)
	return C.gd_attention_forward_args{
		spans: c.in().matrix("Spans", a.Spans, I32, a.Spans.rows, 4),
		q:     c.in().matrix("Q", a.Q, t, m, d),
		k:     c.in().matrix("K", a.K, t, n, d),
		v:     c.in().matrix("V", a.V, t, n, d),
		out:   c.matrix("Out", a.Out, t, m, d),
		lse:   c.optional("LSE", a.LSE, F32, m, a.Heads),
		heads: c.heads(a.Heads, d), causal: flag(a.Causal), longest: C.int32_t(a.Longest),
	}
}

// AttentionForward attends within packed sentences.
func (s *Stream) AttentionForward(a Attention) {
	c := s.begin("attention_forward")
	if args := c.attention(a); c.ready() {
		c.done(C.call_attention_forward(s.table, s.handle, &args))
	}
}

// AttentionBackward is the backward pass of a.
func (s *Stream) AttentionBackward(a Attention, g AttentionGradients) {
	c := s.begin("attention_backward")
	m, n, d, t := a.Q.rows, a.K.rows, a.Q.cols, workingType(a.Q)
	c.require(!a.LSE.Absent(), "the forward pass kept no LSE")
	args := C.gd_attention_backward_args{
		forward: c.in().attention(a),
		d_out:   c.in().matrix("gradient Out", g.Out, t, m, d),
		dq:      c.matrix("gradient Q", g.Q, t, m, d),
		dk:      c.matrix("gradient K", g.K, t, n, d),
		dv:      c.matrix("gradient V", g.V, t, n, d),
	}
	if c.ready() {
		c.done(C.call_attention_backward(s.table, s.handle, &args))
	}
}

// CachedAttention describes one step of causal self-attention for m hypotheses.
// With t the position of its token, row i stores K[i] and V[i] in
// Cache[History[i][t]], a slot that no other row names, and attends to the slots
// History[i][0..t].
type CachedAttention struct {
	Tokens       Matrix
	History      Matrix // m x longest, I32
	Q, K, V, Out Matrix // m x d, F32 or BF16
	Cache        Matrix // slots x 2d, of Q's type
	Heads        int
}

// CachedAttention takes one decoding step.
func (s *Stream) CachedAttention(a CachedAttention) {
	c := s.begin("cached_attention")
	m, d, t := a.Q.rows, a.Q.cols, workingType(a.Q)
	args := C.gd_cached_attention_args{
		tokens:  c.in().matrix("Tokens", a.Tokens, I32, m, 4),
		history: c.in().matrix("History", a.History, I32, m, a.History.cols),
		q:       c.in().matrix("Q", a.Q, t, m, d),
		k:       c.in().matrix("K", a.K, t, m, d),
		v:       c.in().matrix("V", a.V, t, m, d),
		out:     c.matrix("Out", a.Out, t, m, d),
		cache:   c.matrix("Cache", a.Cache, t, a.Cache.rows, 2*d),
		heads:   c.heads(a.Heads, d),
	}
	if c.ready() {
		c.done(C.call_cached_attention(s.table, s.handle, &args))
	}
}
