package analysis

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/seq"
)

func TestShift(t *testing.T) {
	table, err := Shift(t.Context(), []corpus.Lines{seq.Of("A", ""), seq.Of("a b.")})
	require.NoError(t, err)
	// In the first text every count is 1 and is discounted by a half. The rest is spread over a, the end and
	// the unknown word, so p(a) = p(end) = 1/4 + 1/6, and each longer context halves the distance to 1.
	const unigram, unknown = 5.0 / 12, 1.0 / 6
	const a = (1 + unigram) / 2
	assert.InEpsilon(t, math.Pow(a*(1+a)/2, -1.0/2), table[0][0].All, 1e-5)
	assert.InEpsilon(t, math.Pow(a*(unknown/4)*unknown*unigram, -1.0/4), table[1][0].All, 1e-5)
	assert.Equal(t, []int64{4, 2, 2, 0}, []int64{table[1][0].Tokens, table[1][0].Unknown, table[0][1].Tokens, table[0][1].Unknown})
}
