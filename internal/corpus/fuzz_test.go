package corpus

import (
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"github.com/godali/godali/internal/fault"
)

// fuzzFile gives check a file of any contents, and any options.
func fuzzFile(f *testing.F, seeds []string, check func(t *testing.T, path, contents string, opts Options)) {
	for i, seed := range seeds {
		f.Add(seed, uint8(0), i%2 == 1)
	}
	path, encodings := save(f, "file", ""), []string{"", "latin1", "utf-16le", "shift_jis"}
	f.Fuzz(func(t *testing.T, contents string, encoding uint8, skip bool) {
		require.NoError(t, os.WriteFile(path, []byte(contents), 0o600))
		check(t, path, contents, Options{Encoding: encodings[int(encoding)%len(encodings)], SkipInvalid: skip})
	})
}

func requireLine(t *testing.T, line string) {
	require.True(t, utf8.ValidString(line) && !strings.Contains(line, "\n"), "%q", line)
}

// FuzzLines checks that a file gives clean lines, one for each LF, or an error that blames it.
func FuzzLines(f *testing.F) {
	seeds := []string{clean, byteOrderMark + "u\u0308\r\n\xff\n", "\xff\xfea\x00\n\x00", "\x00\x00\xfe\xff\x00\x00\x00a", gzipped(f, clean), zstded(clean)}
	fuzzFile(f, seeds, func(t *testing.T, path, contents string, opts Options) {
		lines, err := collect(ReadLines(t.Context(), opts, path))
		for _, line := range lines {
			requireLine(t, line)
			require.Equal(t, norm.NFC.String(line), line)
		}
		if err != nil {
			require.ErrorIs(t, err, fault.ErrInput)
		} else if opts.Encoding == "" && utf8.ValidString(contents) && strings.HasSuffix(contents, "\n") && !strings.HasPrefix(contents, "P*M") {
			require.Len(t, lines, strings.Count(contents, "\n"))
		}
	})
}

func checkPairs(t *testing.T, path, _ string, opts Options) {
	pairs, err := collect(ReadPairs(t.Context(), opts, path, deEn))
	for _, pair := range pairs {
		requireLine(t, pair[0])
		requireLine(t, pair[1])
	}
	if err != nil {
		require.ErrorIs(t, err, fault.ErrInput)
	} else {
		require.NotEmpty(t, pairs)
	}
}

func FuzzTSV(f *testing.F) {
	fuzzFile(f, []string{
		"ja\tyes\n\nnein\tno\n", "id\t\"en-US\"\tDeutsch\r\n1\t\"a\tb\"\t\"c \"\"d\"\"\"\r\n", "0,5\t\"a, b\"\tc\t\t\n\t\t\n", "a;b\n", "a\t\"b\nc\"\n",
	}, checkPairs)
}

func FuzzTMX(f *testing.F) {
	fuzzFile(f, []string{
		memory, strings.Replace(memory, "UTF-8", "latin1", 1),
		`<tmx><tu><tuv lang="de"><seg>a&#10;<ph>x<sub>y</sub></ph></seg></tuv><tuv lang="en"><seg>&nbsp;b</seg></tuv></tu></tmx>`,
	}, checkPairs)
}
