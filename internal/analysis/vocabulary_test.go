package analysis

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/seq"
)

func TestVocabulary(t *testing.T) {
	domain, err := CountWords(t.Context(), seq.Of("Die Dosis: 5 mg, die Dosis.", "", "Die Niere"))
	require.NoError(t, err)
	assert.Equal(t, Vocabulary{"die": 3, "dosis": 2, "5": 1, "mg": 1, "niere": 1}, domain)
	general := Vocabulary{"die": 7, "5": 1, "haus": 2, "hund": 1}
	assert.Equal(t, Coverage{Share{2, 5, 40}, Share{4, 8, 50}}, domain.CoveredBy(general))
	assert.Equal(t, Coverage{Share{1, 3, 100.0 / 3}, Share{2, 4, 50}}, domain.Without(general).CoveredBy(SourceWords([][2]string{{"Dosis", "dose"}})))
	assert.Equal(t, []OOVRow{{4, []int64{0, 3}, []float64{0, 0.75}}, {5, []int64{2, 0}, []float64{0.4, 0}}}, OOV([]Vocabulary{general, domain}))

	pieces, err := CountSubwords(t.Context(), seq.Of("monos nos"), codes(t))
	require.NoError(t, err)
	assert.Equal(t, Vocabulary{"mono@@": 1, "no@@": 1, "s": 2}, pieces)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = CountWords(ctx, seq.Of("a"))
	require.ErrorIs(t, err, context.Canceled)
}
