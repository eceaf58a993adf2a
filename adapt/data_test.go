package adapt

import (
	"iter"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/glossary"
	"github.com/godali/godali/lexind"
)

func stream[T any](values ...T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, v := range values {
			if !yield(v, nil) {
				return
			}
		}
	}
}

func numbered(label string, n int) (pairs [][2]string) {
	for i := range n {
		pairs = append(pairs, [2]string{label, strconv.Itoa(i)})
	}
	return pairs
}

func collect(t *testing.T, pairs corpus.Pairs) (all [][2]string) {
	t.Helper()
	for pair, err := range pairs {
		require.NoError(t, err)
		all = append(all, pair)
	}
	return all
}

func TestWordForWord(t *testing.T) {
	lexicon, err := lexind.ReadLexicon(t.Context(), "lexicon", stream(
		"der the 0.2", "die the 0.9", "das the 0.9", "ärzte doctors", "ich i", "über over", "dns dna",
		"2005 2004", "0,5 0.5", "! .", ", and"))
	require.NoError(t, err)
	words, err := usualWords(lexicon, stream("Die Ärzte. Die DNS. Die ÄRZTE", "Ich rufe die Ärzte, sage ich"))
	require.NoError(t, err)
	d := dictionary{words: words, terms: glossary.New([][2]string{{"Ärzte ohne Grenzen", "doctors without borders"}, {"ohne", "without"}}, glossary.Target)}
	for target, source := range map[string]string{
		"The Doctors Without Borders, without the doctors": "Die Ärzte ohne Grenzen, ohne die Ärzte",
		"The doctors and I test the  DNA.":                 "Die Ärzte and ich test die  DNS.",
		`1. "Over the dna"`:                                `1. "Über die DNS"`,
		"THE DOCTORS of mRNA-1273":                         "DIE ÄRZTE of mRNA-1273",
		"the 0.5 mg in 2004.":                              "die 0,5 mg in 2004.",
	} {
		got, _, _ := d.wordForWord(target)
		assert.Equal(t, source, got)
	}
	_, all, translated := d.wordForWord("The 3 nurses.")
	assert.Equal(t, []int{2, 1}, []int{all, translated})
}

func TestMixOneToOne(t *testing.T) {
	const total = 50
	general := stream(numbered("general", total)...)
	for _, n := range []int{1, 20, total, 120} {
		pseudo := numbered("pseudo", n)
		mix := mixOneToOne(stream(pseudo...), general, total, 1)
		got := collect(t, mix)
		require.Len(t, got, 2*n)
		assert.Equal(t, pseudo, got[:n])
		assert.Equal(t, got, collect(t, mix), "the sample is fixed")
		uses := map[[2]string]int{}
		for _, pair := range got[n:] {
			uses[pair]++
			assert.LessOrEqual(t, uses[pair], n/total+1)
		}
		assert.Len(t, uses, min(n, total))
	}
	pseudo := stream(numbered("pseudo", 20)...)
	assert.NotEqual(t, collect(t, mixOneToOne(pseudo, general, total, 1)), collect(t, mixOneToOne(pseudo, general, total, 2)))
}

func TestHeldOutSentencesAreNotTrainedOn(t *testing.T) {
	train, dev, err := holdOut(stream(slices.Repeat(numbered("pseudo", 10*heldOutShare), 2)...))
	require.NoError(t, err)
	trained, held := collect(t, train), collect(t, dev)
	assert.Len(t, held, 20)
	assert.Len(t, trained, 20*heldOutShare-20)
	for _, pair := range held {
		assert.NotContains(t, trained, pair)
	}

	_, dev, err = holdOut(stream(numbered("pseudo", 3)...))
	require.NoError(t, err)
	assert.Nil(t, dev)
}
