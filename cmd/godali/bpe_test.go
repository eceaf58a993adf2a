package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/godali/godali/internal/bpe"
)

// learnSubwords returns a folder that holds a vocabulary learnt on text.
func learnSubwords(t *testing.T, text string) string {
	t.Helper()
	dir := t.TempDir()
	succeed(t, "", "bpe", "learn", tempFile(t, "text", text), "--vocab-size", "400", "--out", filepath.Join(dir, bpe.FileName))
	return dir
}

func TestBPEApply(t *testing.T) {
	dir := learnSubwords(t, "die Tür\ndie Tür\n")
	for _, model := range []string{dir, filepath.Join(dir, bpe.FileName)} {
		assert.Equal(t, "▁die ▁Tür e n <0x09> 4 2\n\n▁ <0xC3> <0xA9>\n", succeed(t, "\ufeffdie Türen\t42\r\n\r\ne\u0301", "bpe", "apply", model))
	}
}

func TestBPEUndoInvertsApply(t *testing.T) {
	text := "  two  spaces \n\n \n\ta@@ b ▁ ▁x ▁\u0338 <s> </s> <pad> <0x41> ||| %s\nin\rside\v\f\x00\u0085\u2028\u00a0.\n👩‍👩‍👧 ᚠᚢ \ufffd a\ufeff\n"
	for _, learnt := range []string{"other text", strings.Repeat(text, 3)} {
		dir := learnSubwords(t, learnt)
		pieces := succeed(t, text, "bpe", "apply", dir)
		assert.Equal(t, strings.Count(text, "\n"), strings.Count(pieces, "\n"))
		assert.Equal(t, text, succeed(t, pieces, "bpe", "undo", dir))
	}
}

func TestBPEKeepsTheOrderAndNumbersOfManyLines(t *testing.T) {
	var text strings.Builder
	for i := range 50_000 {
		fmt.Fprintln(&text, "line", i)
	}
	dir := learnSubwords(t, "line line")
	pieces := succeed(t, text.String(), "bpe", "apply", dir)
	got := execute(t, pieces+"raw\n"+pieces, "bpe", "undo", dir)
	assert.Equal(t, text.String(), got.stdout)
	assert.Contains(t, got.stderr, "standard input:50001:")
}

func TestBPEWithSubwordNMTCodes(t *testing.T) {
	codes := tempFile(t, "codes", "#version: 0.2\nT ü\ne n</w>\nTü r\n")
	const text, pieces = "Türen zu\n\n", "Tür@@ en z@@ u\n\n"
	assert.Equal(t, pieces, succeed(t, text, "bpe", "apply", codes))
	assert.Equal(t, text, succeed(t, pieces, "bpe", "undo", codes))
}

func TestBPEBadInput(t *testing.T) {
	dir := learnSubwords(t, "a a")
	for cause, got := range map[string]outcome{
		`standard input:2: "raw"`: execute(t, "▁a\nraw text\n", "bpe", "undo", dir),
		bpe.FileName:              execute(t, "", "bpe", "apply", t.TempDir()),
		"damaged":                 execute(t, "", "bpe", "apply", tempFile(t, "cut.json", `{"format":`)),
		"codes:2":                 execute(t, "", "bpe", "apply", tempFile(t, "codes", "a b\nc d 7\n")),
		"too small":               execute(t, "a", "bpe", "learn", "-", "--vocab-size", "100", "--out", "-"),
		"no text":                 execute(t, "\n", "bpe", "learn", "-", "--out", "-"),
	} {
		assert.Equal(t, exitBadInput, got.status, cause)
		assert.Contains(t, got.stderr, cause)
	}
}
