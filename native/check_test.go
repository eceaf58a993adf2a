package native_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/godali/godali/native"
)

// operands makes zeroed operands, and valid arguments for a test to spoil.
type operands struct{ *native.Stream }

func (o operands) f32(rows, cols int) native.Matrix  { return zeros(o.Stream, native.F32, rows, cols) }
func (o operands) bf16(rows, cols int) native.Matrix { return zeros(o.Stream, native.BF16, rows, cols) }

func (o operands) ints(values ...int32) native.Matrix {
	m := zeros(o.Stream, native.I32, 1, len(values))
	o.SetInts(m, values)
	return m
}

func (o operands) token(t native.Token) native.Matrix {
	m := zeros(o.Stream, native.I32, 1, 4)
	o.SetTokens(m, []native.Token{t})
	return m
}

func (o operands) embed(t native.Token) native.Embed {
	return native.Embed{Tokens: o.token(t), Table: o.f32(3, 8), Positions: o.f32(2, 8), X: o.f32(1, 8)}
}

func (o operands) norm(branch native.Matrix, rate float32) native.Norm {
	return native.Norm{X: o.f32(2, 8), Branch: branch, Gain: o.f32(1, 8), Shift: o.f32(1, 8), Y: o.f32(2, 8), Dropout: native.Dropout{Rate: rate}}
}

func (o operands) attention(span native.Span, heads, longest int) native.Attention {
	spans := zeros(o.Stream, native.I32, 1, 4)
	o.SetSpans(spans, []native.Span{span})
	return native.Attention{Spans: spans, Q: o.f32(2, 8), K: o.f32(3, 8), V: o.f32(3, 8), Out: o.f32(2, 8), Heads: heads, Longest: longest}
}

func (o operands) step(position int32, history ...int32) {
	o.CachedAttention(native.CachedAttention{
		Tokens: o.token(native.Token{Position: position}), History: o.ints(history...),
		Q: o.f32(1, 8), K: o.f32(1, 8), V: o.f32(1, 8), Out: o.f32(1, 8), Cache: o.f32(2, 16), Heads: 1,
	})
}

func (o operands) update() native.Update {
	return native.Update{Weights: o.f32(2, 3), Rate: o.f32(1, 1), State: o.f32(1, 4)}
}

func TestBadOperandsAreErrorsNamingTheOperator(t *testing.T) {
	device := open(t)
	for _, c := range []struct {
		message string
		call    func(operands)
	}{
		{"upload: 3 values do not fill 2 x 2", func(o operands) { o.SetFloats(o.f32(2, 2), make([]float32, 3)) }},
		{"download: the matrix is 1 x 1 int32", func(o operands) { o.Floats(o.ints(1), make([]float32, 1)) }},
		{"matmul: B is 4 x 2", func(o operands) { o.MatMul(native.MatMul{A: o.f32(2, 3), B: o.f32(4, 2), C: o.f32(2, 2)}) }},
		{"matmul: B is 3 x 2 bf16", func(o operands) { o.MatMul(native.MatMul{A: o.f32(2, 3), B: o.bf16(3, 2), C: o.f32(2, 2)}) }},
		{"matmul: C is 2 x 2 bf16", func(o operands) { o.MatMul(native.MatMul{A: o.f32(2, 3), B: o.f32(3, 2), C: o.bf16(2, 2)}) }},
		{"matmul: the inner dimension", func(o operands) { o.MatMul(native.MatMul{A: o.f32(2, 0), B: o.f32(0, 2), C: o.f32(2, 2)}) }},
		{"column_sums: sums is 1 x 2", func(o operands) { o.ColumnSums(o.f32(1, 2), o.f32(2, 3)) }},
		{"convert: from is 1 x 1 int32", func(o operands) { o.Convert(o.f32(1, 1), o.ints(1)) }},
		{"zero: x is absent", func(o operands) { o.Zero(native.Matrix{}) }},
		{"embed_forward: a token id", func(o operands) { o.EmbedForward(o.embed(native.Token{ID: 3})) }},
		{"embed_forward: a token id", func(o operands) { o.EmbedForward(o.embed(native.Token{ID: -1})) }},
		{"embed_forward: a position", func(o operands) { o.EmbedForward(o.embed(native.Token{Position: 2})) }},
		{"embed_backward: a token id", func(o operands) { o.EmbedBackward(o.embed(native.Token{ID: 3}), o.f32(1, 8), o.f32(3, 8)) }},
		{"norm_forward: Branch and Sum", func(o operands) { o.NormForward(o.norm(o.f32(2, 8), 0)) }},
		{"norm_forward: the dropout rate", func(o operands) { o.NormForward(o.norm(native.Matrix{}, 1)) }},
		{"norm_forward: Dropout.Tokens is absent", func(o operands) { o.NormForward(o.norm(native.Matrix{}, 0.5)) }},
		{"norm_backward: Stats is absent", func(o operands) { o.NormBackward(o.norm(native.Matrix{}, 0), native.NormGradients{}) }},
		{"attention_forward: 2 heads", func(o operands) { o.AttentionForward(o.attention(native.Span{}, 2, 3)) }},
		{"attention_forward: 0 heads", func(o operands) { o.AttentionForward(o.attention(native.Span{}, 0, 3)) }},
		{"attention_forward: a span is outside", func(o operands) { o.AttentionForward(o.attention(native.Span{Queries: 3}, 1, 3)) }},
		{"attention_forward: a span is outside", func(o operands) { o.AttentionForward(o.attention(native.Span{KeyStart: 1<<31 - 1, Keys: 1}, 1, 3)) }},
		{"attention_forward: a span is outside", func(o operands) { o.AttentionForward(o.attention(native.Span{QueryStart: -1}, 1, 3)) }},
		{"attention_forward: a span is longer", func(o operands) { o.AttentionForward(o.attention(native.Span{Keys: 3}, 1, 2)) }},
		{"attention_backward: the forward pass kept no LSE", func(o operands) {
			o.AttentionBackward(o.attention(native.Span{}, 1, 3), native.AttentionGradients{})
		}},
		{"cached_attention: a position", func(o operands) { o.step(2, 0, 1) }},
		{"cached_attention: a slot", func(o operands) { o.step(1, 0, 2) }},
		{"cached_attention: a slot", func(o operands) { o.step(1, -1, 0) }},
		{"cross_entropy: a label", func(o operands) {
			o.CrossEntropy(native.CrossEntropy{Tokens: o.token(native.Token{Label: 5}), Logits: o.f32(1, 5), Losses: o.f32(1, 2)})
		}},
		{"top_k: k is outside", func(o operands) { o.TopK(native.TopK{IDs: o.ints(0, 0, 0), Scores: o.f32(1, 3), Logits: o.f32(1, 2)}) }},
		{"clip: gradient is 2 x 3", func(o operands) { o.Clip(o.f32(1, 4), o.f32(2, 3), 1, 1) }},
		{"adam: Gradient is 3 x 2", func(o operands) { o.Adam(native.Adam{Update: o.update(), Gradient: o.f32(3, 2)}) }},
		{"momentum: Velocity is absent", func(o operands) { o.Momentum(native.Momentum{Gradient: o.f32(2, 3)}) }},
		{"descend: direction is 2 x 2", func(o operands) { o.Descend(o.update(), o.bf16(2, 2)) }},
	} {
		assert.ErrorContains(t, run(device, func(s *native.Stream) { c.call(operands{s}) }), c.message)
	}
}
