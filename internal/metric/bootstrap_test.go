package metric

import (
	"context"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// rightOn has n lines, of which those from first up to last are the reference and the others match nothing.
func rightOn(first, last, n int) Text {
	return Text{Lines: func(yield func(string, error) bool) {
		for i := range n {
			line := "a b c d e f"
			if i < first || i >= last {
				line = strings.ToUpper(line)
			}
			if !yield(line, nil) {
				return
			}
		}
	}}
}

func gather(t testing.TB, seed uint64, first, last, n int) *System {
	t.Helper()
	s, err := Gather(t.Context(), Options{}, seed, rightOn(first, last, n), rightOn(0, n, n))
	require.NoError(t, err)
	return s
}

func TestIntervalIsBinomial(t *testing.T) {
	// Both scores are the percentage of right lines.
	s := gather(t, 1, 0, 100, 400)
	margin := 100 * 1.96 * math.Sqrt(0.25*0.75/400)
	for _, got := range []Interval{s.Interval().BLEU, s.Interval().ChrF} {
		assert.InDelta(t, 25, got.Mean, 0.3)
		assert.InEpsilon(t, margin, got.Margin, 0.12)
		assert.InDelta(t, 25-margin, got.Low, 0.8)
	}
	assert.Equal(t, s, gather(t, 1, 0, 100, 400))
	assert.NotEqual(t, s.Interval(), gather(t, 2, 0, 100, 400).Interval())
}

func TestPaired(t *testing.T) {
	baseline := gather(t, 1, 0, 200, 400)
	p := func(a, b *System) Both[float64] {
		p, err := a.Paired(b)
		require.NoError(t, err)
		return p
	}
	// Twelve more right lines lie well inside the interval. They tell only if nothing is lost elsewhere.
	steady, erratic := gather(t, 1, 0, 212, 400), gather(t, 1, 188, 400, 400)
	assert.Less(t, p(steady, baseline).BLEU, 0.01)
	assert.Greater(t, p(erratic, baseline).ChrF, 0.1)
	assert.Equal(t, p(erratic, baseline), p(baseline, erratic))
	assert.Equal(t, Both[float64]{1, 1}, p(baseline, baseline))

	for _, other := range []*System{gather(t, 2, 0, 200, 400), gather(t, 1, 0, 200, 399)} {
		_, err := other.Paired(baseline)
		require.Error(t, err)
	}
}

func TestGatherCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Gather(ctx, Options{}, 1, rightOn(0, 1, 1), rightOn(0, 1, 1))
	require.ErrorIs(t, err, context.Canceled)
}

func BenchmarkGather(b *testing.B) {
	for b.Loop() {
		gather(b, 1, 0, 1000, 2000)
	}
}
