package clues

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/godali/godali/internal/corpus"
)

// language has the given words, and a domain for each text, whose lines end in semicolons.
func language(t *testing.T, words string, texts ...string) *Language {
	t.Helper()
	var domains []corpus.Lines
	for _, text := range texts {
		domains = append(domains, func(yield func(string, error) bool) {
			for line := range strings.SplitSeq(text, ";") {
				if !yield(line, nil) {
					return
				}
			}
		})
	}
	l, err := Read(t.Context(), strings.Fields(words), domains, rand.New(rand.NewPCG(1, 1)))
	require.NoError(t, err)
	return l
}

// inOrder believes that the first n of some words translate those in the same places.
func inOrder(n, words int) Beliefs {
	beliefs := make(Beliefs, words)
	for i := range n {
		beliefs[i] = []Guess{{int32(i), 1}}
	}
	return beliefs
}

func TestCommonLettersMatchesTheTable(t *testing.T) {
	word := rapid.SliceOfN(rapid.SampledFrom([]rune("abc字")), 0, maxLetters)
	rapid.Check(t, func(t *rapid.T) {
		a, b := word.Draw(t, "a"), word.Draw(t, "b")
		var table [maxLetters + 1][maxLetters + 1]int
		for i := range a {
			for j := range b {
				if table[i+1][j+1] = max(table[i][j+1], table[i+1][j]); a[i] == b[j] {
					table[i+1][j+1] = table[i][j] + 1
				}
			}
		}
		require.Equal(t, table[len(a)][len(b)], commonLetters(a, b))
	})
}

func TestRelativesSuggestTranslationsButNotAWordsOwn(t *testing.T) {
	german, english := language(t, "fenster drucker fensters laserdrucker"), language(t, "window printer windows")
	relatives := NewMorphology(german, english, inOrder(2, 4)).NewRelatives()
	assert.Equal(t, []int32{0, 0, 2}, relatives.Find(2))
	assert.Equal(t, []int32{1, 1}, relatives.Find(3))
	assert.Empty(t, relatives.Find(0))
}

func TestGapsInMatchingSentences(t *testing.T) {
	filler := strings.Repeat("x y;", 3)
	german := language(t, "bitte die neue jetzt öffnen oben links steht x y datei menü", "bitte die neue Datei jetzt öffnen;oben links steht Menü;"+filler)
	english := language(t, "please the new now open top left is x y menu file", "top left is menu;please open the new file now;"+filler)
	gaps := FindGaps(t.Context(), 2, [2]*Language{german, english}, [2]Beliefs{inOrder(10, 12), inOrder(10, 12)})
	require.Len(t, gaps.Guesses[0][10], 1)
	assert.Equal(t, int32(11), gaps.Guesses[0][10][0].Word)
	assert.Equal(t, int32(10), gaps.Guesses[1][11][0].Word)
	assert.Len(t, gaps.Clues(nil, 0, 10, 11), GapClues)
}

func TestFrequenciesPreferTheSameDomain(t *testing.T) {
	german, english := language(t, "a b", "a a a a", "b b b b"), language(t, "c d", "c c", "d d")
	same, other := Frequencies(nil, german, 0, english, 0), Frequencies(nil, german, 0, english, 1)
	assert.Len(t, same, FrequencyClues)
	assert.InDelta(t, 1, same[0], 1e-6)
	assert.Less(t, other[0], float32(0.2))
}
