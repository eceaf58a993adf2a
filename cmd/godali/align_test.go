package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAlign(t *testing.T) {
	pairs := tempFile(t, "a.de", "Das Haus.\n\nDas Buch.\n") + "," + tempFile(t, "a.en", "The house.\nAlone\nThe book.\n")
	seedPath := filepath.Join(t.TempDir(), "seed.tsv")
	assert.Equal(t, "0-0 1-1 2-2\n\n0-0 1-1 2-2\n", succeed(t, "", "align", "--langs", "de-en", pairs, "--lexicon-out", seedPath))
	seed, err := os.ReadFile(seedPath)
	require.NoError(t, err)
	assert.Equal(t, "das\tthe\t2\n.\t.\t2\nhaus\thouse\t1\nbuch\tbook\t1\n", string(seed))

	assert.Equal(t, "0-0 1-1\n\n0-0 1-1\n", succeed(t, "", "align", "--langs", "de-en", "--tokenized", pairs))
	assert.Equal(t, exitBadInput, execute(t, "", "align", "--langs", "de-en", pairs, "--out", seedPath, "--lexicon-out", seedPath).status)
}

func TestAlignRefusesSidesOfUnequalLength(t *testing.T) {
	got := execute(t, "", "align", "--langs", "de-en", tempFile(t, "a.de", "a\nb\n")+","+tempFile(t, "a.en", "a\n"))
	assert.Equal(t, exitBadInput, got.status)
	assert.Empty(t, got.stdout)
}

func TestAlignCutsUnspacedText(t *testing.T) {
	const pairs = "红花\tRed flower\n红车\tRed car\n"
	tokens := filepath.Join(t.TempDir(), "tokens.tsv")
	assert.Equal(t, "0-0 1-1\n0-0 1-1\n", succeed(t, pairs, "align", "--langs", "zh-en", "-", "--tokens-out", tokens))
	data, err := os.ReadFile(tokens)
	require.NoError(t, err)
	assert.Equal(t, "红 花\tred flower\n红 车\tred car\n", string(data))
	assert.NotContains(t, succeed(t, pairs, "align", "--langs", "zh-en", "-", "--tokenized"), "1-")
}
