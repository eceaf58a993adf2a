package emulator_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/native"
)

// Every index that an operator reads is set, in turn, far outside its matrix.
func TestEveryOperatorRefusesBadIndices(t *testing.T) {
	card := openCard(t, original(t), "forward")
	var plan native.Buffer
	floats := func(rows, cols int) native.Matrix { return plan.Matrix(native.F32, rows, cols) }
	ints := func(rows, cols int) native.Matrix { return plan.Matrix(native.I32, rows, cols) }
	tokens, spans, history := ints(2, 4), ints(1, 4), ints(2, 2)
	centres, negatives, starts, pieces := ints(2, 3), ints(1, 1), ints(1, 3), ints(1, 2)
	x, y, z := floats(2, 16), floats(2, 16), floats(2, 48)
	cache, losses, rate := floats(4, 32), floats(2, 2), floats(1, 1)
	good := map[native.Matrix][]int32{
		tokens: {0, 1, 0, 0, 1, 1, 0, 1}, spans: {0, 2, 0, 2}, history: {0, 1, 2, 3},
		centres: {0, 0, 1, 1, 1, 0}, negatives: {1}, starts: {0, 1, 2}, pieces: {0, 1},
	}
	words := native.Subwords{Inputs: floats(2, 16), Shares: floats(1, 2), Starts: starts, Pieces: pieces}
	step := native.Skipgram{Subwords: words, Outputs: y, Squares: floats(1, 4), Centres: centres, Negatives: negatives, Rate: rate, Window: 1, NegativeWeight: 1}
	embed := native.Embed{Tokens: tokens, Table: x, Positions: x, X: y}
	attention := native.Attention{Spans: spans, Q: x, K: x, V: x, Out: y, LSE: floats(2, 1), Heads: 1, Longest: 2}
	gradients := native.AttentionGradients{Out: x, Q: z.ColRange(0, 16), K: z.ColRange(16, 32), V: z.ColRange(32, 48)}
	additive := native.Additive{Spans: spans, Q: x, K: x, Score: floats(1, 16), V: x, Out: y, Weights: losses}
	byAdditive := native.AdditiveGradients{Out: x, Q: gradients.Q, K: gradients.K, V: gradients.V, Score: floats(1, 16)}
	require.NoError(t, card.Run(func(s *native.Stream) error { s.Alloc(&plan); return nil }))

	type places map[native.Matrix][]int
	for name, c := range map[string]struct {
		places places
		call   func(*native.Stream)
	}{
		"embed_forward":      {places{tokens: {0, 1}}, func(s *native.Stream) { s.EmbedForward(embed) }},
		"embed_backward":     {places{tokens: {0}}, func(s *native.Stream) { s.EmbedBackward(embed, x, y) }},
		"attention_forward":  {places{spans: {0, 1, 2, 3}}, func(s *native.Stream) { s.AttentionForward(attention) }},
		"attention_backward": {places{spans: {0, 1, 2, 3}}, func(s *native.Stream) { s.AttentionBackward(attention, gradients) }},
		"additive_forward":   {places{spans: {0, 1, 2, 3}}, func(s *native.Stream) { s.AdditiveForward(additive) }},
		"additive_backward":  {places{spans: {0, 1, 2, 3}}, func(s *native.Stream) { s.AdditiveBackward(additive, byAdditive) }},
		"reorder":            {places{pieces: {0, 1}}, func(s *native.Stream) { s.Reorder(y, x, pieces) }},
		"word_vectors":       {places{starts: {0, 1, 2}, pieces: {1}}, func(s *native.Stream) { s.WordVectors(y, words) }},
		"skipgram": {
			places{starts: {0, 1, 2}, pieces: {1}, centres: {0, 1, 2, 3, 4, 5}, negatives: {0}},
			func(s *native.Stream) { s.Skipgram(step) },
		},
		"cached_attention": {places{tokens: {1}, history: {0, 1}}, func(s *native.Stream) {
			s.CachedAttention(native.CachedAttention{Tokens: tokens, History: history, Q: x, K: x, V: x, Out: y, Cache: cache, Heads: 1})
		}},
		"cross_entropy": {places{tokens: {3}}, func(s *native.Stream) {
			s.CrossEntropy(native.CrossEntropy{Tokens: tokens, Logits: y, Losses: losses, Weight: rate})
		}},
	} {
		run := func() error {
			return card.Run(func(s *native.Stream) error {
				for m, values := range good {
					s.SetInts(m, values)
				}
				c.call(s)
				return nil
			})
		}
		for m, places := range c.places {
			for _, at := range places {
				right := good[m][at]
				for _, wrong := range []int32{1 << 20, math.MaxInt32, math.MinInt32} {
					if good[m][at] = wrong; wrong > 0 || name != "cross_entropy" { // a negative label means none
						require.ErrorContains(t, run(), name+": a ", "%d at place %d of %v", wrong, at, m)
					}
				}
				good[m][at] = right
			}
		}
		require.NoError(t, run(), name)
	}
}
