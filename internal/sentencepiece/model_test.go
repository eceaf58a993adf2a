package sentencepiece

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Package bench compares the pieces with SentencePiece's.

func TestADamagedModelIsRefusedOrStillGivesText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, name := range []string{"joint/source.spm", "separate/target.spm"} {
		file, err := os.ReadFile("../../gonmt/testdata/marian/" + name)
		require.NoError(t, err)
		for length := 0; length < len(file); length += 3 {
			_, err := Parse(file[:length])
			require.Error(t, err, "cut to %d bytes", length)
		}
		for range 500 {
			damaged := slices.Clone(file)
			for range 3 {
				damaged[random.IntN(len(file))] = byte(random.Uint32())
			}
			if m, err := Parse(damaged); err == nil {
				assert.True(t, utf8.ValidString(m.Decode(m.Encode("fu\u0308nf \x00\xff<b>ﬁve 中"))))
			}
		}
	}
}
