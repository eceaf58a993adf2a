package analysis

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/seq"
)

func split(t *testing.T, seed uint64, pairs ...[2]string) (source, target string, h Halves) {
	t.Helper()
	var out [2]strings.Builder
	h, err := Split(t.Context(), seq.Of(pairs...), seed, &out[0], &out[1])
	require.NoError(t, err)
	return out[0].String(), out[1].String(), h
}

func TestSplitKeepsLinkedPairsTogether(t *testing.T) {
	// The last pair links the first two, which makes one half.
	pairs := [][2]string{{"Ja", "Yes"}, {"Doch", "Indeed"}, {"eins", "one"}, {"", "alone"}, {"zwei", "two"}, {"drei", "three"}, {"DOCH!", "yes."}}
	outcomes := map[[2]string]bool{}
	for seed := range uint64(10) {
		source, target, h := split(t, seed, pairs...)
		assert.Equal(t, Halves{SourceLines: 3, TargetLines: 3, Skipped: 1, Groups: 4, LargestGroup: 3}, h)
		outcomes[[2]string{source, target}] = true
	}
	assert.Equal(t, map[[2]string]bool{{"Ja\nDoch\nDOCH!\n", "one\ntwo\nthree\n"}: true, {"eins\nzwei\ndrei\n", "Yes\nIndeed\nyes.\n"}: true}, outcomes)

	_, err := Split(t.Context(), seq.Of(pairs[0], pairs[6]), 1, io.Discard, io.Discard)
	require.ErrorIs(t, err, fault.ErrInput)
}

func TestSplitLeaksNoTranslation(t *testing.T) {
	for seed := range uint64(20) {
		rng, pairs := rand.New(rand.NewPCG(seed, 1)), make([][2]string, 200)
		for i := range pairs {
			pairs[i] = [2]string{fmt.Sprintf("(s%d)", rng.IntN(300)), fmt.Sprintf("(t%d)", rng.IntN(300))}
		}
		source, target, h := split(t, seed, pairs...)
		for _, pair := range pairs {
			assert.NotEqual(t, strings.Contains(source, pair[0]), strings.Contains(target, pair[1]), "exactly one side of %v", pair)
		}
		assert.Equal(t, []int{100, 100}, []int{h.SourceLines, strings.Count(target, "\n")})
		same, _, _ := split(t, seed, pairs...)
		other, _, _ := split(t, seed+1, pairs...)
		assert.Equal(t, source, same)
		assert.NotEqual(t, source, other)
	}
}
