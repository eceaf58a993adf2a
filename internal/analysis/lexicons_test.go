package analysis

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompareLexicons(t *testing.T) {
	first := [][2]string{{"Hund", "dog"}, {"hund", "dog"}, {"haus", "house"}, {"maus", "mouse"}}
	second := [][2]string{{"hund", "Dog"}, {"haus", "home"}}
	got, err := CompareLexicons(t.Context(), first, second, nil)
	require.NoError(t, err)
	assert.Equal(t, LexiconOverlap{Share{2, 4, 50}, Share{1, 4, 25}, Share{1, 4, 25}, Share{0, 4, 0}}, got)
	got, err = CompareLexicons(t.Context(), first, second, [][2]string{{"haus", "home"}, {"katze", "cat"}})
	require.NoError(t, err)
	assert.Equal(t, LexiconOverlap{Share{0, 2, 0}, Share{1, 2, 50}, Share{0, 2, 0}, Share{1, 2, 50}}, got)
}

func TestPairsOfOneHashStayApart(t *testing.T) {
	lexicons := [3][][2]string{{{"a", "b"}, {"a", "c"}, {"a", "d"}}, {{"A", "d"}}}
	assert.Equal(t, [8]int64{inFirst: 2, inFirst | inSecond: 1}, countHolders(lexicons, [3][]uint64{{7, 7, 7}, {7}}, 0, 1))
}
