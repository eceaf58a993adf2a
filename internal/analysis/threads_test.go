package analysis

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/internal/token"
)

// babble makes lines of so few words that many are nearly alike. The longer texts fill several batches.
func babble(seed uint64, n int) []string {
	random, words := rand.New(rand.NewPCG(seed, 1)), strings.Fields("der Der tür TÜR , Niere")
	lines := make([]string, n)
	for i := range lines {
		for range random.IntN(18) {
			word := words[random.IntN(len(words))]
			if random.IntN(6) == 0 {
				word = strconv.Itoa(random.IntN(3000))
			}
			lines[i] += word + " "
		}
	}
	return lines
}

// plainForms returns a line's words as they are and with their numbers masked, and its distinct 8-grams.
func plainForms(line string) (whole, masked string, grams []string) {
	words := wordsOf(nil, line)
	whole = strings.Join(words, " ")
	for i, word := range words {
		if token.IsNumber(word) {
			words[i] = "0"
		}
		if i+1 >= gramWords {
			grams = append(grams, strings.Join(words[i+1-gramWords:i+1], " "))
		}
	}
	slices.Sort(grams)
	return whole, strings.Join(words, " "), slices.Compact(grams)
}

func plainOverlap(tests, text []string) TestOverlap {
	wholes, maskeds, holders := map[string]bool{}, map[string]bool{}, map[string][]int{}
	for i, line := range text {
		whole, masked, grams := plainForms(line)
		wholes[whole], maskeds[masked] = whole != "", whole != ""
		for _, gram := range grams {
			holders[gram] = append(holders[gram], i)
		}
	}
	o := TestOverlap{Sentences: len(tests)}
	for i, line := range tests {
		whole, masked, grams := plainForms(line)
		shared, isNear := map[int]int{}, maskeds[masked]
		for _, gram := range grams {
			for _, other := range holders[gram] {
				shared[other]++
				isNear = isNear || 2*shared[other] >= len(grams)
			}
		}
		if wholes[whole] {
			o.Exact = append(o.Exact, i+1)
		} else if isNear {
			o.Near = append(o.Near, i+1)
		}
	}
	return o
}

func TestThreadsChangeNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	text, tests := babble(1, 12_000), babble(2, 300)
	words, overlap := map[string]int64{}, plainOverlap(tests, text)
	pairs, holders := make([][2]string, len(text)), map[[2]string]int{}
	for i, line := range text {
		for _, word := range wordsOf(nil, line) {
			words[word]++
		}
		pairs[i] = [2]string{line, strconv.Itoa(i % 11_000)}
	}
	lexicon := make([][2]string, len(text))
	for i, line := range text {
		lexicon[i] = [2]string{line[:min(len(line), 20)], "x"}
		holders[foldPair(lexicon[i])] |= 1 << (2 * i / len(text))
	}
	var held [4]int64
	for _, h := range holders {
		held[h]++
	}
	source, target, _ := split(t, 1, pairs...)
	for _, threads := range []int{1, 2, 5} {
		runtime.GOMAXPROCS(threads)
		counted, err := CountWords(t.Context(), seq.Of(text...))
		require.NoError(t, err)
		assert.Equal(t, words, countsOf(counted))

		found, err := FindTestOverlap(t.Context(), [2]corpus.Lines{seq.Of(tests...), seq.Of[string]()}, [2]corpus.Lines{seq.Of(text...), seq.Of[string]()})
		require.NoError(t, err)
		assert.Equal(t, overlap, found)

		o, err := CompareLexicons(t.Context(), seq.Of(lexicon[:len(text)/2]...), seq.Of(lexicon[len(text)/2:]...), nil)
		require.NoError(t, err)
		got := [4]int64{o.Neither.Count, o.OnlyFirst.Count, o.OnlySecond.Count, o.Both.Count}
		assert.Equal(t, held, got)

		sameSource, sameTarget, _ := split(t, 1, pairs...)
		assert.True(t, source == sameSource && target == sameTarget)
	}
}
