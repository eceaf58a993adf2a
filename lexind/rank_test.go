package lexind

import (
	"context"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/seq"
)

// cognates has vectors too noisy for CSLS alone, words that are spelled much like their translations,
// and links for the first two thirds of them.
func cognates() (e Evidence, truth Lexicon) {
	e.Source, e.Target, truth = rotatedPair(900, 16, 1.2)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range truth {
		letters := make([]rune, 8)
		for j := range letters {
			letters[j] = 'α' + random.Int32N(17)
		}
		truth[i] = Entry{string(letters), string(letters[:3]) + "я" + string(letters[4:]), 5}
		e.Source.Words[i], e.Target.Words[i] = truth[i].Source, truth[i].Target
	}
	e.Links = slices.Clone(truth[:600])
	return e, truth
}

func firstRows(lexicon Lexicon) map[string]Entry {
	first := map[string]Entry{}
	for _, e := range slices.Backward(lexicon) {
		first[e.Source] = e
	}
	return first
}

func TestRankLearnsWhichCluesCount(t *testing.T) {
	e, truth := cognates()
	e.Links[0].Target, e.Links[0].Score = "unlike", 30 // a word without a vector
	lexicon, err := Rank(t.Context(), openDevice(t, 2), e)
	require.NoError(t, err)
	paper, err := Induce(t.Context(), openDevice(t, 1), e.Source, e.Target, MapOptions{Seed: e.Links})
	require.NoError(t, err)
	right := func(lexicon Lexicon) (n int) {
		first := firstRows(lexicon)
		for _, pair := range truth[600:] {
			if first[pair.Source].Target == pair.Target {
				n++
			}
		}
		return n
	}
	assert.Less(t, right(paper), 100)
	assert.Greater(t, right(lexicon), 290)

	first, named := firstRows(lexicon), map[string]bool{}
	assert.Equal(t, "unlike", first[truth[0].Source].Target, "the aligner's knowledge stays")
	for _, row := range lexicon {
		require.True(t, row.Score > 0 && row.Score <= first[row.Source].Score && row.Score <= 1, "%v", row)
		named[row.Target] = true
	}
	assert.Len(t, first, 900)
	assert.Len(t, named, 901)

	again, err := Rank(t.Context(), openDevice(t, 2), e)
	require.NoError(t, err)
	assert.Equal(t, lexicon, again)
}

func TestUsesInTheDomainOutweighAFewLinks(t *testing.T) {
	e, truth := cognates()
	stray := Entry{truth[700].Source, truth[5].Target, 2}
	e.Links = append(e.Links, stray)
	translation := func() string {
		lexicon, err := Rank(t.Context(), openDevice(t, 1), e)
		require.NoError(t, err)
		return firstRows(lexicon)[stray.Source].Target
	}
	assert.Equal(t, stray.Target, translation())
	e.Texts = [][2]iter.Seq2[string, error]{{seq.Of(slices.Repeat([]string{stray.Source}, 20)...), nil}}
	assert.Equal(t, truth[700].Target, translation())
}

func TestRankFailsClearly(t *testing.T) {
	e, _ := cognates()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Rank(ctx, openDevice(t, 1), e)
	require.ErrorIs(t, err, context.Canceled)
	e.Links = Lexicon{{"no", "vector", 9}}
	_, err = Rank(t.Context(), openDevice(t, 1), e)
	require.ErrorContains(t, err, "more parallel text")
}
