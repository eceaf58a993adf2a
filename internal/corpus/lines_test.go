package corpus

import (
	"bytes"
	"context"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/unicode/norm"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

const clean = "Grüße aus Köln\n\n„Café“ 中文 🙂\n"

var cleanLines = []string{"Grüße aus Köln", "", "„Café“ 中文 🙂"}

func save(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func collect[T any](seq iter.Seq2[T, error]) (all []T, err error) {
	for v, err := range seq {
		if err != nil {
			return all, err
		}
		all = append(all, v)
	}
	return all, nil
}

func all[T any](t *testing.T, seq iter.Seq2[T, error]) []T {
	t.Helper()
	values, err := collect(seq)
	require.NoError(t, err)
	return values
}

func refused[T any](t *testing.T, seq iter.Seq2[T, error], parts ...string) {
	t.Helper()
	_, err := collect(seq)
	require.ErrorIs(t, err, fault.ErrInput)
	for _, part := range parts {
		require.ErrorContains(t, err, part)
	}
}

func encoded(t *testing.T, enc encoding.Encoding, s string) string {
	t.Helper()
	s, err := enc.NewEncoder().String(s)
	require.NoError(t, err)
	return s
}

func gzipped(t testing.TB, s string) string {
	t.Helper()
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	_, err := io.WriteString(z, s)
	require.NoError(t, err)
	require.NoError(t, z.Close())
	return b.String()
}

func zstded(s string) string { return string(zstd.EncodeTo(nil, []byte(s))) }

func TestSavedFormsReadAsTheCleanFile(t *testing.T) {
	utf16 := encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), strings.ReplaceAll(clean, "\n", "\r\n"))
	for name, content := range map[string]string{
		"clean":            clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"mark":             byteOrderMark + clean,
		"inner marks":      strings.Replace(clean, "\n", "\n"+byteOrderMark, 2),
		"UTF-16LE":         utf16,
		"UTF-16BE":         encoded(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), clean),
		"UTF-32":           encoded(t, utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), clean),
		"no final newline": strings.TrimSuffix(clean, "\n"),
		"decomposed":       norm.NFD.String(clean),
		"gzip":             gzipped(t, clean[:9]) + gzipped(t, clean[9:]),
		"zstd of UTF-16":   zstded(utf16),
	} {
		t.Run(name, func(t *testing.T) {
			lines := ReadLines(t.Context(), Options{}, save(t, "text", content))
			assert.Equal(t, cleanLines, all(t, lines))
			assert.Equal(t, cleanLines, all(t, lines), "second pass")
			assert.Equal(t, cleanLines, all(t, ReadLines(WithStdin(t.Context(), strings.NewReader(content)), Options{}, "-")))
		})
	}
}

func TestOnlyLFEndsALineAndNothingIsMarkup(t *testing.T) {
	want := []string{
		"a\rb\vc\fd\x00e\u0085f\u2028g\u2029h", " @@ ||| \t<s> <2it> %s ", "\ufffd", strings.Repeat("wörd ", 300_000),
	}
	assert.Equal(t, want, all(t, ReadLines(t.Context(), Options{}, save(t, "text", strings.Join(want, "\n")))))
}

func TestInvalidBytes(t *testing.T) {
	path := save(t, "latin", "one\nK\xf6ln\nthree\n")
	refused(t, ReadLines(t.Context(), Options{}, path), "latin:2", "--encoding", "--skip-invalid")
	refused(t, ReadLines(t.Context(), Options{Encoding: "shift_jis"}, path), "latin:2", "shift_jis")
	refused(t, ReadLines(t.Context(), Options{Encoding: "klingon"}, path), "unknown encoding")
	assert.Equal(t, []string{"one", "Köln", "three"}, all(t, ReadLines(t.Context(), Options{Encoding: "latin-1"}, path)))

	var log strings.Builder
	skipping := ReadLines(progress.With(t.Context(), &log), Options{SkipInvalid: true}, path)
	for range 2 {
		assert.Equal(t, []string{"one", "", "three"}, all(t, skipping))
	}
	assert.Equal(t, 1, strings.Count(log.String(), "1 line(s) invalid"))

	all(t, ReadLines(progress.With(t.Context(), &log), Options{Encoding: "latin1"}, path, save(t, "sound", clean)))
	assert.Equal(t, 1, strings.Count(log.String(), "looks like UTF-8"))
	assert.Contains(t, log.String(), "sound looks like UTF-8")
}

func TestUnreadableFiles(t *testing.T) {
	for want, path := range map[string]string{
		"no such file":   filepath.Join(t.TempDir(), "absent"),
		"is a directory": t.TempDir(),
		"cut short":      save(t, "cut.gz", gzipped(t, clean)[:30]),
		"cut.zst":        save(t, "cut.zst", zstded(clean)[:20]),
		"xz":             save(t, "text", "\xfd7zXZ\x00..."),
		"long:2":         save(t, "long", "short\n"+strings.Repeat("x", MaxLineBytes+1)),
	} {
		refused(t, ReadLines(t.Context(), Options{SkipInvalid: true}, path), path, want)
	}
}

func TestPipeIsReadOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fifo")
	require.NoError(t, unix.Mkfifo(path, 0o600))
	go func() { assert.NoError(t, os.WriteFile(path, []byte(clean), 0o600)) }()
	lines := ReadLines(t.Context(), Options{}, path)
	assert.Equal(t, cleanLines, all(t, lines))
	refused(t, lines, "is a pipe")
}

func TestKeptPipeIsReadAgain(t *testing.T) {
	lines := ReadLines(WithStdin(t.Context(), strings.NewReader(clean)), Options{KeepPipes: true}, "-")
	for range 3 {
		assert.Equal(t, cleanLines, all(t, lines))
	}
	lines = ReadLines(WithStdin(t.Context(), strings.NewReader(strings.Repeat("a\n", 2*bufferSize))), Options{KeepPipes: true}, "-")
	for _, err := range lines {
		require.NoError(t, err)
		break
	}
	refused(t, lines, "is a pipe")
}

func TestStdinIsInteractiveAndCancellable(t *testing.T) {
	for _, typed := range []string{"", "(", "P"} {
		r, w := io.Pipe()
		ctx, cancel := context.WithCancel(WithStdin(t.Context(), r))
		go func() { _, _ = io.WriteString(w, typed+"\n") }()
		next, stop := iter.Pull2(ReadLines(ctx, Options{}, "-"))
		line, err, _ := next()
		require.NoError(t, err)
		assert.Equal(t, typed, line)
		go cancel()
		_, err, _ = next()
		require.ErrorIs(t, err, context.Canceled)
		stop()
		require.NoError(t, w.Close())
	}
}

func TestPlainCharactersNeverCombine(t *testing.T) {
	for r := range rune(utf8.MaxRune) {
		if s := string(r); len(findDoubts(nil, s)) == 0 {
			require.True(t, norm.NFC.IsNormalString(s) && norm.NFC.PropertiesString(s).BoundaryBefore(), "%U", r)
		}
	}
}

func BenchmarkReadLines(b *testing.B) {
	content := strings.Repeat("Die Straße führt über den Fluss, und dahinter liegt das alte Dorf.\n", 100_000)
	lines := ReadLines(b.Context(), Options{}, save(b, "text", content))
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		for _, err := range lines {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}
