package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/lexind"
)

const goldDictionary = "Hund dog\r\nhaus\tHouse\n\ntaxi cab\nkatze cat\n"

func TestAnalyzeLexiconFile(t *testing.T) {
	var gold bytes.Buffer
	z := gzip.NewWriter(&gold)
	_, err := z.Write([]byte(goldDictionary))
	require.NoError(t, err)
	require.NoError(t, z.Close())
	assert.Equal(t, ""+
		"                  Words In seed Covered Coverage    P@1    P@5   P@10 Accuracy\n"+
		"All                   4     n/a       2    50.0%  50.0% 100.0% 100.0%    25.0%\n"+
		"Unlike spelling       3     n/a       1    33.3%   0.0% 100.0% 100.0%     0.0%\n",
		succeed(t, "hund\tcat\t2\nhund\tdog\t1\nhaus\thouse\t1\n", "analyze", "lexicon", "-", "--gold", tempFile(t, "gold.gz", gold.String())))
}

func TestAnalyzeMapping(t *testing.T) {
	german, english := quarterTurn(t)
	dir, gold := filepath.Join(t.TempDir(), "mapped"), tempFile(t, "gold", goldDictionary)
	succeed(t, "", "map", german, english, "--out", dir)
	analyze := func(flags ...string) lexind.Figures {
		var e lexind.Evaluation
		require.NoError(t, json.Unmarshal([]byte(succeed(t, "", append([]string{"analyze", "lexicon", dir, "--gold", gold, "--json"}, flags...)...)), &e))
		return e.All
	}
	assert.Equal(t, lexind.Figures{Words: 4, InSeed: new(1), Covered: 2, Coverage: 50, P1: 100, P5: 100, P10: 100, Accuracy: 50}, analyze())
	assert.Equal(t, new(4), analyze("--seed-lexicon", gold).InSeed)
	assert.Equal(t, 1, analyze("--max-vocab", "4").Covered)
	require.NoError(t, os.Remove(filepath.Join(dir, mappedSeed)))
	assert.Nil(t, analyze().InSeed)
}

func TestAnalyzeLexiconRefusesBadInput(t *testing.T) {
	gold, reversed := tempFile(t, "gold", goldDictionary), tempFile(t, "en-de.tsv", "dog\thund\n")
	for message, args := range map[string][]string{
		`"gold" not set`:                 {reversed},
		"columns were swapped":           {reversed, "--gold", gold},
		"other.tsv: none of the 4":       {tempFile(t, "other.tsv", "chien\tperro\n"), "--gold", gold},
		"--max-vocab and --device apply": {gold, "--gold", gold, "--max-vocab", "9"},
		"words:1: no line gives a pair":  {gold, "--gold", tempFile(t, "words", "hund\n")},
		"missing.tsv":                    {gold, "--gold", gold, "--seed-lexicon", "missing.tsv"},
		mappedSource:                     {t.TempDir(), "--gold", gold},
	} {
		got := execute(t, "", append([]string{"analyze", "lexicon"}, args...)...)
		assert.Equal(t, exitBadInput, got.status, args)
		assert.Contains(t, got.stderr, message)
	}
}
