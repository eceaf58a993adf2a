package sentencepiece

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzModel checks that whatever is taken for a model cuts any line into pieces, and joins them.
func FuzzModel(f *testing.F) {
	for _, name := range []string{"joint/source.spm", "separate/source.spm", "separate/target.spm"} {
		file, err := os.ReadFile("../../gonmt/testdata/marian/" + name)
		require.NoError(f, err)
		f.Add(file, "fu\u0308nf \x00\xff<b>ﬁve 中")
	}
	f.Fuzz(func(t *testing.T, file []byte, line string) {
		m, err := Parse(file)
		if err != nil {
			return
		}
		pieces := m.Encode(line)
		require.NotContains(t, pieces, "")
		m.Decode(pieces)
	})
}
