package bench

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/ngram"
)

func TestPerplexityEqualsKenLM(t *testing.T) {
	lmplz, err := exec.LookPath("lmplz")
	if err != nil {
		t.Skip("KenLM's lmplz is not on PATH; its query must lie beside it")
	}
	run := func(input string, command ...string) string {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Stdin, cmd.Stderr = strings.NewReader(input), t.Output()
		output, err := cmd.Output()
		require.NoError(t, err)
		return string(output)
	}
	rng := rand.New(rand.NewPCG(1, 1))
	words := rand.NewZipf(rng, 1.3, 2, 20000)
	random := func(lines int) string {
		var text strings.Builder
		for range lines {
			for range 1 + rng.IntN(20) {
				fmt.Fprint(&text, words.Uint64(), " ")
			}
			text.WriteByte('\n')
		}
		return text.String()
	}
	for _, lines := range []int{3, 5000} {
		// lmplz tallies the newest word's n-grams by their raw counts, so the text ends in a word that occurs once.
		train := random(lines) + "last\n"
		test := random(200) + train
		for order := 2; order <= ngram.MaxOrder; order++ {
			arpa := filepath.Join(t.TempDir(), "model.arpa")
			run(train, lmplz, "--order", strconv.Itoa(order), "--discount_fallback", "--memory", "100M", "--arpa", arpa)
			var want ngram.Perplexity
			_, err := fmt.Sscanf(run(test, filepath.Join(filepath.Dir(lmplz), "query"), "-v", "summary", arpa),
				"Perplexity including OOVs: %g\nPerplexity excluding OOVs: %g\nOOVs: %d\nTokens: %d", &want.All, &want.Known, &want.Unknown, &want.Tokens)
			require.NoError(t, err)

			model, err := ngram.Train(t.Context(), fieldsOf(train), order)
			require.NoError(t, err)
			got, err := model.Perplexity(t.Context(), fieldsOf(test))
			require.NoError(t, err)
			assert.InEpsilonSlice(t, []float64{want.All, want.Known}, []float64{got.All, got.Known}, 1e-5, "order %d, %d lines", order, lines)
			assert.Equal(t, [2]int64{want.Tokens, want.Unknown}, [2]int64{got.Tokens, got.Unknown})
		}
	}
}

func fieldsOf(text string) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		for line := range strings.Lines(text) {
			if !yield(strings.Fields(line), nil) {
				return
			}
		}
	}
}
