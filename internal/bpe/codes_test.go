package bpe

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
)

func openCodes(t *testing.T, contents string) (Segmenter, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "codes")
	require.NoError(t, os.WriteFile(path, []byte(contents), 0o600))
	return Open(path)
}

// Each result is what subword-nmt 0.3.8 gives.
func TestCodesSegmentAsSubwordNMT(t *testing.T) {
	const v2 = "#version: 0.2\n"
	for name, c := range map[string]struct{ codes, line, want string }{
		"0.2 marks the last character": {v2 + "e n</w>\nt e\n", "ten tent", "t@@ en te@@ n@@ t"},
		"0.1 has a symbol for the end": {"n </w>\ne n</w>\nt e\n", "ten tent te", "t@@ en te@@ n@@ t te"},
		"0.1 with a header":            {"#version: 0.1\na b\n", "ab", "ab"},
		"CRLF":                         {"#version: 0.2\r\nü b\r\n", "übe", "üb@@ e"},
		"overlaps go to the left":      {v2 + "a a\n", "aaaaaa", "aa@@ aa@@ a@@ a"},
		"the first repeat counts":      {"a b\nb c\na b\n", "abc", "ab@@ c"},
		"all places merge at once":     {"ab a\na b\n", "abab aba", "ab@@ ab aba"},
		"two ways to one symbol":       {"b c\na b\nab c\nabc d\na bc\n", "abcd", "abcd"},
		"only line 1 is a header":      {v2 + "# a\n#version: x\n", "#ab", "#a@@ b"},
		"a start like JSON":            {"{ \"\n", `{"a`, `{"@@ a`},
		"margins stay":                 {"a b\n", "  ab   c ", "  ab c "},
		"only spaces":                  {"a b\n", "   ", "   "},
		"other space is in a word":     {"\t \u00a0\n", "a\t\u00a0", "a@@ \t\u00a0"},
		"a literal end mark":           {"< /\n</ w\n</w >\na </w>\n", "a</w>b", "a</w>@@ b"},
		"a long word":                  {"a b\n", strings.Repeat("ab", 50), strings.Repeat("ab@@ ", 49) + "ab"},
	} {
		s, err := openCodes(t, c.codes)
		require.NoError(t, err, name)
		for range 2 { // the second time from the cache
			got, err := s.Split(nil, c.line)
			require.NoError(t, err)
			assert.Equal(t, c.want, string(got), name)
		}
	}
}

func TestCodesJoin(t *testing.T) {
	s, err := openCodes(t, "a b\n")
	require.NoError(t, err)
	got, err := s.Join(nil, "Tür@@ en a@@b @@@ @@@ x cut@@")
	require.NoError(t, err)
	assert.Equal(t, "Türen a@@b @@x cut", string(got))
}

func TestBadCodes(t *testing.T) {
	for contents, message := range map[string]string{
		"#version: 0.2\n":           "codes holds no merges",
		"#version: 0.2 byte\na b\n": `codes:1: subword-nmt codes of version "0.2 byte"`,
		"#version: 0.2\na b 12\n":   "codes:2: neither",
		"a b\n\nc d\n":              "codes:2: neither",
		"a b\nc \xff\n":             "codes:2: neither",
	} {
		_, err := openCodes(t, contents)
		require.ErrorIs(t, err, fault.ErrInput, contents)
		assert.Contains(t, err.Error(), message)
	}
}
