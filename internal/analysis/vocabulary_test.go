package analysis

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/seq"
)

func vocabularyOf(words string) (v Vocabulary) {
	v.counted.Add(strings.Fields(words))
	return v
}

func countsOf(v Vocabulary) map[string]int64 {
	counts := map[string]int64{}
	for _, word := range v.Words() {
		counts[word] = v.Count(word)
	}
	return counts
}

func TestVocabulary(t *testing.T) {
	domain, err := CountWords(t.Context(), seq.Of("Die Dosis: 5 mg, die Dosis.", "", "Die Niere"))
	require.NoError(t, err)
	assert.Equal(t, map[string]int64{"die": 3, "dosis": 2, "5": 1, "mg": 1, "niere": 1}, countsOf(domain))
	general := vocabularyOf("die die 5 haus haus hund")
	assert.Equal(t, Coverage{Share{2, 5, 40}, Share{4, 8, 50}}, domain.CoveredBy(general))
	assert.Equal(t, Coverage{Share{1, 3, 100.0 / 3}, Share{2, 4, 50}}, domain.Without(general).CoveredBy(SourceWords([][2]string{{"Dosis", "dose"}})))
	assert.Equal(t, []OOVRow{{4, []int64{0, 3}, []float64{0, 0.75}}, {5, []int64{2, 0}, []float64{0.4, 0}}}, OOV([]Vocabulary{general, domain}))

	pieces, err := CountSubwords(t.Context(), seq.Of("monos nos"), codes(t))
	require.NoError(t, err)
	assert.Equal(t, map[string]int64{"mono@@": 1, "no@@": 1, "s": 2}, countsOf(pieces))

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = CountWords(ctx, seq.Of("a"))
	require.ErrorIs(t, err, context.Canceled)
}
