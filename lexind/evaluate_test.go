package lexind

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/lexind/vectors"
)

// entries reads pairs such as "hund:dog haus:house".
func entries(text string) (l Lexicon) {
	for pair := range strings.FieldsSeq(text) {
		source, target, _ := strings.Cut(pair, ":")
		l = append(l, Entry{Source: source, Target: target})
	}
	return l
}

func TestEvaluateManyWordsOnAnyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	const words = 3000
	var gold, lexicon Lexicon
	for rank := 1; rank <= 12; rank++ { // so a word's entries lie far apart
		for word := range words {
			lexicon = append(lexicon, Entry{Source: fmt.Sprint("W", word), Target: fmt.Sprint(word*100 + rank)})
			if rank == 1+word%15 {
				gold = append(gold, lexicon[len(lexicon)-1])
			}
		}
	}
	for _, threads := range []int{1, 3} {
		runtime.GOMAXPROCS(threads)
		got, err := Evaluate(lexicon, gold, nil)
		require.NoError(t, err)
		assert.Equal(t, Figures{Words: 2400, Covered: 2400, Coverage: 100, P1: 100.0 / 12, P5: 500.0 / 12, P10: 1000.0 / 12, Accuracy: 100.0 / 12}, got.All)
	}
}

func TestEvaluateLexicon(t *testing.T) {
	gold := entries("Hund:dog hund:cur haus:house baum:tree tür:door vogel:bird fisch:fish katze:cat pferd:horse")
	lexicon := entries("hund:Cur Haus:house fremd:foreign")
	for word, rank := range map[string]int{"baum:tree": 5, "TÜR:door": 10, "vogel:bird": 11} {
		source, _, _ := strings.Cut(word, ":")
		for i := 1; i < rank; i++ {
			lexicon = append(lexicon, entries(fmt.Sprintf("%s:wrong%d %[1]s:WRONG%[2]d", source, i))...)
		}
		lexicon = append(lexicon, entries(word)...)
	}
	got, err := Evaluate(lexicon, gold, entries("HAUS:home katze:cat dog:hund"))
	require.NoError(t, err)
	assert.Equal(t, Figures{Words: 8, InSeed: new(2), Covered: 5, Coverage: 62.5, P1: 40, P5: 60, P10: 80, Accuracy: 25}, got.All)
	assert.Equal(t, Figures{Words: 6, InSeed: new(1), Covered: 4, Coverage: 400.0 / 6, P1: 25, P5: 50, P10: 75, Accuracy: 100.0 / 6}, got.Unlike)

	got, err = Evaluate(lexicon, entries("haus:building haus:house"), nil)
	require.NoError(t, err)
	assert.Equal(t, Evaluation{All: Figures{Words: 1, Covered: 1, Coverage: 100, P1: 100, P5: 100, P10: 100, Accuracy: 100}}, got)
}

func TestEvaluateSpaces(t *testing.T) {
	source := &vectors.Vectors{Words: strings.Fields("Hund hund baum leer vogel"), Dim: 2, Data: []float32{1, 0, 0, 1, 0, 1, 0, 0, -1, 0}}
	target := &vectors.Vectors{Words: strings.Fields("dog Bush bush tree empty"), Dim: 2, Data: []float32{1, 0, 0, 1, 1, 0, 0.5, 1, -1, 0}}
	// Leer has no vector, nor has the translation of vogel; baum finds bush before tree.
	got, err := EvaluateSpaces(t.Context(), openDevice(t, 1), source, target, entries("hund:hound hund:dog baum:tree leer:empty vogel:bird"), nil)
	require.NoError(t, err)
	assert.Equal(t, Figures{Words: 4, Covered: 2, Coverage: 50, P1: 50, P5: 100, P10: 100, Accuracy: 25}, got.All)
	assert.Equal(t, "Hund", source.Words[0])

	_, err = EvaluateSpaces(t.Context(), openDevice(t, 1), source, target, entries("dog:hund"), nil)
	require.ErrorIs(t, err, fault.ErrInput)
	assert.Contains(t, err.Error(), "1 would if the columns were swapped")
}

func TestSpelledAlike(t *testing.T) {
	for pair, distance := range map[[2]string]int{{"kitten", "sitting"}: 3, {"", "ab"}: 2, {"tür", "tur"}: 1, {"ab", "ba"}: 2} {
		assert.Equal(t, distance, levenshtein([]rune(pair[0]), []rune(pair[1])), pair)
		assert.Equal(t, distance, levenshtein([]rune(pair[1]), []rune(pair[0])), pair)
	}
	assert.True(t, spelledAlike("äöcd", "abcd"))
	assert.False(t, spelledAlike("katze", "cat"))
}
