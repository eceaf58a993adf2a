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
	relatives := newMorphology(german, english, inOrder(2, 4)).newRelatives()
	assert.Equal(t, []int32{0, 0, 2}, relatives.find(nil, 2))
	assert.Equal(t, []int32{1, 1}, relatives.find(nil, 3))
	assert.Empty(t, relatives.find(nil, 0))
}

func TestGapsInMatchingSentences(t *testing.T) {
	filler := strings.Repeat("x y;", 3)
	german := language(t, "bitte die neue jetzt öffnen oben links steht x y datei menü", "bitte die neue Datei jetzt öffnen;oben links steht Menü;"+filler)
	english := language(t, "please the new now open top left is x y menu file", "top left is menu;please open the new file now;"+filler)
	gaps := FindGaps(t.Context(), 2, [2]*Language{german, english}, [2]Beliefs{inOrder(10, 12), inOrder(10, 12)})
	require.Len(t, gaps.guesses[0][10], 1)
	assert.Equal(t, int32(11), gaps.guesses[0][10][0].Word)
	assert.Equal(t, int32(10), gaps.guesses[1][11][0].Word)
	assert.Len(t, gaps.clues(nil, 0, 10, 11), gapClues)
}

func TestFrequenciesPreferTheSameDomain(t *testing.T) {
	german, english := language(t, "a b", "a a a a", "b b b b"), language(t, "c d", "c c", "d d")
	same, other := frequencies(nil, german, 0, english, 0), frequencies(nil, german, 0, english, 1)
	assert.Len(t, same, frequencyClues)
	assert.InDelta(t, 1, same[0], 1e-6)
	assert.Less(t, other[0], float32(0.2))
}

func TestBestOfATallyMatchesSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		weights, n := rapid.SliceOf(rapid.IntRange(1, 9)).Draw(t, "weights"), rapid.IntRange(1, 12).Draw(t, "n")
		guesses := make([]Guess, len(weights))
		for word, weight := range weights {
			guesses[word] = Guess{int32(word), float32(weight)}
		}
		merged := newTally(len(weights)).merge(guesses, n)
		require.Equal(t, Best(guesses, n), merged)
	})
}

func TestContextsFindTheWordInTheSameCompany(t *testing.T) {
	filler := "a b c d e f;a b c d e;b c d e f"
	german := language(t, "öffne lies rot grün neu alt datei farbe a b c d e f", "öffne datei;lies datei;datei neu;rot farbe;grün farbe;farbe alt;"+filler)
	english := language(t, "open read red green new old colour file a b c d e f", "open file;read file;file new;red colour;green colour;colour old;"+filler)
	c := newContexts(german, english, translateStems(german, english, inOrder(6, 14)))
	assert.Equal(t, []int32{7}, c.find(nil, 6))
	right, wrong := c.clues(nil, 7), c.clues(nil, 6)
	assert.InDeltaSlice(t, []float32{3, 3, 3, 2}, right, 0.05)
	assert.Equal(t, make([]float32, contextClues), wrong)
}

func TestInflectionsFollowAnalogies(t *testing.T) {
	russian := language(t, "завод заводы билет билеты вагон вагоны закон законы")
	english := language(t, "plant plants ticket tickets carriage carriages pact pacts pacted")
	assert.Equal(t, []int32{6}, russian.forms[7])
	f := newInflections(russian, english, inOrder(7, 8))
	assert.Empty(t, f.precedents(nil, 6), "a word's own translation is no precedent")
	precedents := f.precedents(nil, 7)
	assert.Equal(t, []int32{6, 7, 8}, f.suggest(nil, precedents))
	const analogous = 2
	assert.Positive(t, f.clues(nil, precedents, 7)[analogous])
	assert.Zero(t, f.clues(nil, precedents, 6)[analogous])
	assert.Zero(t, f.clues(nil, precedents, 8)[analogous])
	assert.Equal(t, make([]float32, inflectionClues), f.clues(nil, precedents, 0))
}
