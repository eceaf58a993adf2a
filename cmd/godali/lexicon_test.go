package main

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func ringWord(letters string, word int) string {
	return string([]byte{letters[word/8], letters[word%8]})
}

// ringText is lines of words that are neighbours on a ring, spelled in the given letters. It leaves out every skip-th word.
func ringText(seed uint64, letters string, skip int) string {
	const words = 40
	random := rand.New(rand.NewPCG(seed, 0))
	var text strings.Builder
	for range 1500 {
		centre := random.IntN(words)
		for _, step := range random.Perm(6) {
			if word := (centre + step) % words; word%skip != skip-1 {
				text.WriteString(ringWord(letters, word) + " ")
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}

func TestLexiconPairsWordsThatOnlyMonolingualTextHas(t *testing.T) {
	const german, english = "abcdefgh", "stuvwxyz"
	corpus := func(germanSeed, englishSeed uint64, skip int) string {
		return tempFile(t, "text.de", ringText(germanSeed, german, skip)) + "," + tempFile(t, "text.en", ringText(englishSeed, english, skip))
	}
	args := []string{"lexicon", "--langs", "de-en", "--train", corpus(1, 1, 8), "--mono", corpus(2, 3, 99), corpus(4, 5, 99)}
	out, scratch := filepath.Join(t.TempDir(), "lexicon.tsv"), t.TempDir()
	t.Setenv("TMPDIR", scratch)
	succeed(t, "", append(args, "--out", out)...)
	lexicon, err := os.ReadFile(out)
	require.NoError(t, err)
	var right, unseen int
	for word := range 40 {
		if strings.Contains(string(lexicon), ringWord(german, word)+"\t"+ringWord(english, word)+"\t") {
			right++
			unseen += word % 8 / 7
		}
	}
	assert.Greater(t, right, 20, "of 40; the default subsampling leaves little of so small a vocabulary")
	assert.Positive(t, unseen, "of the five words that the pairs lack")
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)

	assert.Equal(t, exitBadInput, execute(t, "", append(args, "--out", out, "--method", "copy")...).status)
}
