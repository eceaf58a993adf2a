package tomlfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
)

// FuzzRead checks that any text is refused, or gives keys that each know a line of it.
func FuzzRead(f *testing.F) {
	f.Add("langs = 'de-en' # note\r\nseed = 14e6\r\ntest = [\"a\\tb\", 1979-05-27, [true]]\r\n")
	f.Add("a.\"b\" = { c = 1 }\n[d.e]\nf = \"\"\"\nx\"\"\"\n[[g]]\n[[g.h]]\ni = 0x1\n[[g]]\n")
	f.Add("a = “b”\nc = 0,5")
	f.Fuzz(func(t *testing.T, text string) {
		table, err := Read(corpus.WithStdin(t.Context(), strings.NewReader("\ufeff"+text)), "-")
		if err != nil {
			require.ErrorIs(t, err, fault.ErrInput)
			return
		}
		for len(table) > 0 {
			key := table[0]
			require.True(t, key.line >= 1 && key.line <= 1+strings.Count(text, "\n"), "%q is on line %d", key.Name, key.line)
			table = table[1:]
			for _, item := range key.Items() {
				inner, _ := item.(Table)
				table = append(table, inner...)
			}
		}
	})
}
