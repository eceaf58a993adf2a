package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/lexind/vectors"
)

func TestEmbed(t *testing.T) {
	text := strings.Repeat("Die Tür, die Türen\ndie Tür\n", 20)
	name := "de.vec"
	train := func(stdin string, args ...string) *vectors.Vectors {
		out := filepath.Join(t.TempDir(), name)
		succeed(t, stdin, append([]string{"embed", "--dim", "5", "--epochs", "2", "--subsample", "0.1", "--threads", "1", "--out", out}, args...)...)
		v, err := vectors.Read(t.Context(), out, 0)
		require.NoError(t, err)
		return v
	}
	want := train(text, "-")
	assert.Equal(t, []string{"die", "tür", ",", "türen"}, want.Words)
	assert.Equal(t, 5, want.Dim)
	assert.Equal(t, want, train("", tempFile(t, "text", "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))))
	for _, flag := range strings.Fields("--window=1 --negatives=1 --epochs=1 --min-count=21 --min-n=4 --max-n=0 --subsample=1 --learning-rate=0.01 --seed=2") {
		assert.NotEqual(t, want.Data, train(text, "-", flag).Data, flag)
	}
	name = "de.npy"
	assert.Equal(t, want, train(text, "-"))
}

func TestEmbedChecksTheWordListFirst(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "de.words"), 0o700))
	got := execute(t, "", "embed", "-", "--out", filepath.Join(dir, "de.npy"))
	assert.Equal(t, exitBadInput, got.status)
	assert.Contains(t, got.stderr, "de.words: it is a folder")
}

func TestEmbedBadInput(t *testing.T) {
	out := filepath.Join(t.TempDir(), "de.vec")
	for args, cause := range map[string]string{
		"- --dim 0":             "--dim must be above 0",
		"- --window 9999":       "window: 9999 is not between",
		"- --max-n 0 --min-n 2": "--min-n has no effect",
		"- --min-count 3":       "too little text",
		"- missing.de":          "missing.de",
	} {
		got := execute(t, "a b a b\n", append([]string{"embed", "--out", out}, strings.Fields(args)...)...)
		assert.Equal(t, exitBadInput, got.status, args)
		assert.Contains(t, got.stderr, cause)
		assert.NoFileExists(t, out)
	}
}

func TestEmbedCutsUnspacedText(t *testing.T) {
	for flag, want := range map[string][]string{"--tokenized=false": {"红", "花", "车"}, "--tokenized": {"红花", "红车"}} {
		out := filepath.Join(t.TempDir(), "zh.vec")
		succeed(t, strings.Repeat("红花 红车\n", 9), "embed", "-", "--dim", "5", "--epochs", "1", "--subsample", "1", "--threads", "1", "--out", out, flag)
		v, err := vectors.Read(t.Context(), out, 0)
		require.NoError(t, err)
		assert.Equal(t, want, v.Words)
	}
}
