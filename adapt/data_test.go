package adapt

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/analysis"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/glossary"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/lexind"
)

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
	lexicon, err := lexind.ReadLexicon(t.Context(), "lexicon", seq.Of(
		"der the 0.2", "die the 0.9", "das the 0.9", "ärzte doctors", "ich i", "über over", "dns dna",
		"2005 2004", "0,5 0.5", "! .", ", and"))
	require.NoError(t, err)
	words := sourceChoices(lexicon, bestByTarget(lexicon), analysis.Vocabulary{})
	require.NoError(t, respell(seq.Of("Die Ärzte. Die DNS. Die ÄRZTE", "Ich rufe die Ärzte, sage ich"), words))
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

func TestChoicesFollowTheDomainsSourceText(t *testing.T) {
	lexicon, err := lexind.ReadLexicon(t.Context(), "lexicon", seq.Of(
		"droge drug 1", "arznei drug 1", "mittel means 1", "mittel drug 0.9", "pille drug 0.5", "rauschgift drug 0.9"))
	require.NoError(t, err)
	uses, err := analysis.CountWords(t.Context(), seq.Of(strings.Repeat("Arznei Mittel Pille ", 16)))
	require.NoError(t, err)
	d, drawn := dictionary{words: sourceChoices(lexicon, bestByTarget(lexicon), uses), random: rand.New(rand.NewPCG(1, 0))}, map[string]float64{}
	for range 10_500 {
		source, _ := d.words.draw("Drug", d.random)
		drawn[source]++
	}
	assert.InDeltaMapValues(t, map[string]float64{"droge": 500, "arznei": 8000, "pille": 2000}, drawn, 120)
}

func TestCompoundsAndDoubtfulRows(t *testing.T) {
	lexicon, err := lexind.ReadLexicon(t.Context(), "lexicon", seq.Of(
		"niere kidney 0.5", "niere renal 0.2", "funktion function 0.5", "leber liver 0.5", "azopt evra 0.02"))
	require.NoError(t, err)
	text := seq.Of("Die Nierenfunktion, die Niere, die Leber und die Funktion von AZOPT")
	uses, err := analysis.CountWords(t.Context(), text)
	require.NoError(t, err)
	d := dictionary{
		words: sourceChoices(lexicon, bestByTarget(lexicon), uses), compounds: compoundChoices(lexicon, uses),
		terms: glossary.New(nil, glossary.Target), random: rand.New(rand.NewPCG(1, 0)),
	}
	d.words.dropDoubtful(bestByTarget(lexicon))
	require.NoError(t, respell(text, d.words, d.compounds))
	drawn := map[string]float64{}
	for range 1000 {
		source, words, translated := d.wordForWord("Evra: renal function, liver function")
		drawn[source]++
		require.Equal(t, []int{5, 4}, []int{words, translated})
	}
	assert.InDeltaMapValues(t, map[string]float64{"Evra: Nierenfunktion, Leber Funktion": 800, "Evra: Niere Funktion, Leber Funktion": 200}, drawn, 40)
}

func numberedPart(name string, n int) part {
	return part{name: name, pairs: seq.Of(numbered(name, n)...), size: int64(n)}
}

// dealt gives each corpus's distinct pairs, and the pairs that it shows in a pass.
func dealt(t *testing.T, corpora []gonmt.Corpus) (counts [][2]int) {
	t.Helper()
	for _, c := range corpora {
		pairs := collect(t, c.Pairs)
		assert.Equal(t, pairs, collect(t, c.Pairs), "the sample is fixed")
		counts = append(counts, [2]int{len(slices.Compact(pairs)), int(math.Round(c.Weight * float64(len(pairs))))})
	}
	return counts
}

func TestMixOneToOne(t *testing.T) {
	general, pseudo := numberedPart("general", 500), []part{numberedPart("a", 20), numberedPart("b", 30)}
	assert.Equal(t, [][2]int{{20, 20}, {160, 20}}, dealt(t, mixOneToOne(pseudo[:1], nil, &general, 1, 1)))
	assert.Equal(t, [][2]int{{20, 20}, {30, 20}, {10, 10}, {200, 25}},
		dealt(t, mixOneToOne(pseudo, []part{numberedPart("true", 10)}, &general, 0.5, 1)))
	assert.Equal(t, [][2]int{{600, 600}, {500, 500}}, dealt(t, mixOneToOne([]part{numberedPart("c", 600)}, nil, &general, 1, 1)),
		"a smaller general corpus is used whole")
	assert.NotEqual(t, collect(t, general.deal(20, 1).Pairs), collect(t, general.deal(20, 2).Pairs))
}

func TestOversample(t *testing.T) {
	assert.Equal(t, [][2]int{{7, 100}, {100, 100}}, dealt(t, oversample([]part{numberedPart("a", 7), numberedPart("b", 100)}, 100, 1)))
}

func TestHeldOutSentencesAreNotTrainedOn(t *testing.T) {
	pairs := seq.Of(slices.Repeat(numbered("pseudo", 400), 2)...)
	held, err := holdOut(pairs, 40, 500)
	require.NoError(t, err)
	trained, spared := collect(t, seq.Filter(pairs, held.lacks)), collect(t, seq.Filter(pairs, held.has))
	assert.Len(t, spared, 20)
	assert.Len(t, trained, 780)
	for _, pair := range spared {
		assert.NotContains(t, trained, pair)
	}

	held, err = holdOut(seq.Of(numbered("pseudo", 3)...), 40, 500)
	require.NoError(t, err)
	assert.Zero(t, held)
}
