package main

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/lexind/vectors"
)

// quarterTurn writes German vectors, and English ones that are the same after a quarter turn.
func quarterTurn(t *testing.T) (german, english string) {
	t.Helper()
	return tempFile(t, "de.vec", "5 2\nhotel 1 0\ntaxi 0 1\nleer 0 0\nhund -1 0\nhaus 0 -1\n"),
		tempFile(t, "en.vec", "4 2\nhouse 1 0\nhotel 0 1\ntaxi -1 0\ndog 0 -1\n")
}

func withoutScores(tsv string) string {
	return regexp.MustCompile("\t[^\t]*\n").ReplaceAllString(tsv, "\n")
}

func TestMapThenCSLS(t *testing.T) {
	german, english := quarterTurn(t)
	for _, seed := range [][]string{nil, {"--format", "npy", "--refinements", "0"}, {"--seed-lexicon", tempFile(t, "seed.txt", "Hund dog\r\nHaus\thouse\t0.5\r\n")}} {
		dir := filepath.Join(t.TempDir(), "mapped")
		succeed(t, "", append([]string{"map", german, english, "--out", dir}, seed...)...)
		w, err := vectors.Read(t.Context(), filepath.Join(dir, "mapping.npy"), 0)
		require.NoError(t, err)
		assert.InDeltaSlice(t, []float32{0, -1, 1, 0}, w.Data, 1e-6)
		assert.Equal(t, "hotel\thotel\ntaxi\ttaxi\nhund\tdog\nhaus\thouse\n", withoutScores(succeed(t, "", "csls", dir)))
	}
}

func TestMapKeepsItsInputs(t *testing.T) {
	german, english := quarterTurn(t)
	dir := filepath.Join(t.TempDir(), "mapped")
	succeed(t, "", "map", german, english, "--out", dir)
	succeed(t, "", "map", german, english, "--out", dir)
	assert.Contains(t, execute(t, "", "map", filepath.Join(dir, "src.vec"), english, "--out", dir).stderr, "is an input")
}

func TestCSLSFlags(t *testing.T) {
	german, english := quarterTurn(t)
	assert.Equal(t, "hotel\thouse\t0\nhotel\thotel\t-2\ntaxi\thotel\t0\ntaxi\thouse\t-2\n",
		succeed(t, "", "csls", german, english, "--direction", "forward", "--k", "1", "--top", "9", "--max-vocab", "2"))
	words := tempFile(t, "words.txt", "Taxi cab\r\n\r\nunknown\r\n")
	assert.Equal(t, "taxi\thotel\t0\n", succeed(t, "", "csls", german, english, "--k", "1", "--words", words))
}

func TestMapAndCSLSRefuseBadInput(t *testing.T) {
	german, english := quarterTurn(t)
	wide, other, dir := tempFile(t, "wide.vec", "a 1 2 3\n"), tempFile(t, "other.vec", "a 1 2\nb 2 1\n"), filepath.Join(t.TempDir(), "out")
	for message, args := range map[string][]string{
		"wide.vec has 3":       {"csls", german, wide},
		"is not a folder":      {"csls", german},
		"unknown direction":    {"csls", german, english, "--direction", "up"},
		"from 1 up":            {"csls", german, english, "--k", "0"},
		"unknown method":       {"map", german, english, "--out", dir, "--method", "guess"},
		"takes no seed":        {"map", german, english, "--out", dir, "--method", "adversarial", "--seed-lexicon", tempFile(t, "seed.txt", "hund dog\n")},
		"several attempts":     {"map", german, english, "--out", dir, "--attempts", "2"},
		"none of the 1 chosen": {"csls", german, english, "--words", tempFile(t, "words.txt", "dog\n")},
		"no word in common":    {"map", german, other, "--out", dir},
		"columns were swapped": {"map", german, english, "--out", dir, "--seed-lexicon", tempFile(t, "seed.txt", "dog hund\n")},
		"apply only to":        {"map", german, english, "--out", dir, "--skip-invalid"},
		"de.vec":               {"map", german, english, "--out", filepath.Dir(german)},
	} {
		got := execute(t, "", args...)
		assert.Equal(t, exitBadInput, got.status, args)
		assert.Contains(t, got.stderr, message)
		assert.NoDirExists(t, dir)
	}
}
