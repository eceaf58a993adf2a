package wordid

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAgreesWithGoMap(t *testing.T) {
	var c Counts
	var one Vocabulary
	ids, counts, random := map[string]int32{}, []int64{}, rand.New(rand.NewPCG(1, 2))
	for range 200 {
		words := make([]string, random.IntN(3*together))
		var found []int32
		for i := range words { // which differ in their length or in a byte or two
			word := make([]byte, random.IntN(longWord+4))
			for range min(len(word), 2) {
				word[random.IntN(len(word))] = byte(random.IntN(3) * 127)
			}
			words[i] = string(word)
			found = append(found, ids[words[i]]-1)
			require.Equal(t, found[i], c.Find(words[i]))
		}
		require.Equal(t, found, append([]int32(nil), c.AppendFound(nil, words)...))
		c.Add(words)
		for _, word := range words {
			if ids[word] == 0 {
				counts = append(counts, 0)
				ids[word] = int32(len(counts))
			}
			counts[ids[word]-1]++
			require.Equal(t, ids[word]-1, one.ID(word))
			require.Equal(t, word, c.Words[ids[word]-1])
		}
	}
	require.Equal(t, counts, c.Counts)
}
