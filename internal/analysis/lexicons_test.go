package analysis

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/seq"
)

func TestCompareLexicons(t *testing.T) {
	first := [][2]string{{"Hund", "dog"}, {"hund", "dog"}, {"haus", "house"}, {"maus", "mouse"}}
	second := [][2]string{{"hund", "Dog"}, {"haus", "home"}}
	got, err := CompareLexicons(t.Context(), seq.Of(first...), seq.Of(second...), nil)
	require.NoError(t, err)
	assert.Equal(t, LexiconOverlap{Share{2, 4, 50}, Share{1, 4, 25}, Share{1, 4, 25}, Share{0, 4, 0}}, got)
	got, err = CompareLexicons(t.Context(), seq.Of(first...), seq.Of(second...), seq.Of([2]string{"haus", "home"}, [2]string{"katze", "cat"}))
	require.NoError(t, err)
	assert.Equal(t, LexiconOverlap{Share{0, 2, 0}, Share{1, 2, 50}, Share{0, 2, 0}, Share{1, 2, 50}}, got)
}
