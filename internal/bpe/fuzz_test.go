package bpe

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/seq"
)

// FuzzVocabulary checks that every line survives whatever is taken for a vocabulary.
func FuzzVocabulary(f *testing.F) {
	for _, learn := range []func(text string) (*Model, error){
		func(text string) (*Model, error) { return Learn(f.Context(), seq.Of(text), MinSize+6) },
		func(text string) (*Model, error) { return LearnFolded(f.Context(), seq.Of(text), MinSize+8) },
	} {
		m, err := learn("Aber abä ABÄ aber abä aber")
		require.NoError(f, err)
		var file bytes.Buffer
		require.NoError(f, m.Save(&file))
		f.Add(file.Bytes(), "Aber ABÄ  @@ <s> 中\t")
	}
	f.Fuzz(func(t *testing.T, file []byte, line string) {
		m, err := parseModel("file", file)
		if err != nil {
			require.ErrorIs(t, err, fault.ErrInput)
			return
		}
		require.Len(t, m.Names(), m.Size())
		if text := m.Decode(m.NewEncoder().Encode(nil, line)); utf8.ValidString(line) && !strings.Contains(line, "\n") {
			require.Equal(t, line, text)
		}
	})
}

// FuzzCodes checks that any codes only cut words, and lose nothing of them.
func FuzzCodes(f *testing.F) {
	f.Add("#version: 0.2\na b\nab c</w>\n", "abc äb")
	f.Add("c </w>\nb c</w>\n", " abc  \xff ")
	f.Fuzz(func(t *testing.T, contents, line string) {
		s, err := parseCodes("codes", contents)
		if err != nil {
			require.ErrorIs(t, err, fault.ErrInput)
			return
		}
		line = strings.ReplaceAll(line, "@", "")
		pieces, err := s.Split(nil, line)
		require.NoError(t, err)
		joined, err := s.Join(nil, string(pieces))
		require.NoError(t, err)
		require.Equal(t, strings.Fields(line), strings.Fields(string(joined)))
	})
}
