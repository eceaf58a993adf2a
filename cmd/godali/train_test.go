package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/gonmt"
)

func TestTrainThenTranslate(t *testing.T) {
	pairs := tempFile(t, "pairs.tsv", "de\ten\n"+strings.Repeat("ein Hund\ta dog\nzwei Katzen\ttwo cats\n", 4))
	base, tuned := filepath.Join(t.TempDir(), "base"), filepath.Join(t.TempDir(), "tuned")
	train := func(flags ...string) []string {
		return append([]string{"train", "--langs", "de-en", "--train", pairs, "--threads", "1", "--json"}, flags...)
	}
	var summary gonmt.Summary
	printed := succeed(t, "", train("--preset", "tiny", "--width", "32", "--heads", "2", "--train-tokens", "2400", "--dropout", "0", "--out", base)...)
	require.NoError(t, json.Unmarshal([]byte(printed), &summary))
	assert.Equal(t, 32, summary.Recipe.Width)
	assert.Zero(t, summary.Recipe.Dropout)
	assert.InDelta(t, 2400, summary.Tokens, 30)
	assert.Equal(t, "two cats\n\na dog\n", succeed(t, "zwei Katzen\r\n\r\nein Hund", "translate", base, "--threads", "1"))

	require.NoError(t, json.Unmarshal([]byte(succeed(t, "", train("--base", base, "--out", tuned)...)), &summary))
	assert.Equal(t, 32, summary.Recipe.Width)
	assert.Equal(t, 8, summary.Steps, "a small corpus cuts the preset's budget")

	log := filepath.Join(t.TempDir(), "log.jsonl")
	more := tempFile(t, "more.tsv", "de\ten\nein Hund\ta hound\n")
	mixed := train("--base", base, "--train", more, "--weights", "1,8", "--dev", more, "--dev", pairs, "--log", log, "--out", tuned)
	require.NoError(t, json.Unmarshal([]byte(succeed(t, "", mixed...)), &summary))
	assert.Equal(t, 9, summary.Pairs)
	assert.Contains(t, summary.Validations[0].Watched, pairs)
	assert.FileExists(t, log)

	succeed(t, "", train("--base", base, "--train", more, "--domains", "pets,hunt", "--weights", "1,4", "--train-tokens", "6000", "--dropout", "0", "--out", tuned)...)
	assert.Equal(t, "a dog\n", succeed(t, "ein Hund", "translate", tuned, "--threads", "1"))
	assert.Equal(t, "a hound\n", succeed(t, "ein Hund", "translate", tuned, "--threads", "1", "--domain", "hunt"))

	for message, args := range map[string][]string{
		"cannot change the size":  train("--base", base, "--width", "64", "--out", tuned),
		"--patience needs --dev":  train("--patience", "3", "--out", tuned),
		"2 numbers for 1":         train("--weights", "1,2", "--out", tuned),
		"belong to a Transformer": train("--preset", "lstm", "--heads", "2", "--train-tokens", "9", "--out", tuned),
		"--copy-share needs":      train("--separate-vocab", "--copy-share", "0.1", "--out", tuned),
		"--warmup-steps must":     train("--schedule", "inverse-sqrt", "--warmup-steps", "0", "--out", tuned),
		"2 names for 1 --train":   train("--domains", "a,b", "--out", tuned),
		"only for pets, hunt":     {"translate", tuned, "--domain", "law"},
		"not a model folder":      {"translate", t.TempDir()},
		"the beam must be":        {"translate", base, "--beam", "9999"},
	} {
		got := execute(t, "", args...)
		assert.Equal(t, exitBadInput, got.status, message)
		assert.Contains(t, got.stderr, message)
	}
}

func TestTrainLearnsItsSubwordsFromAPipe(t *testing.T) {
	pairs := "de\ten\n" + strings.Repeat("ein Hund\ta dog\nzwei Katzen\ttwo cats\n", 4)
	model := func(corpus string) map[string]string {
		out := t.TempDir()
		succeed(t, pairs, "train", "--langs", "de-en", "--train", corpus, "--preset", "tiny", "--separate-vocab", "--train-tokens", "50", "--threads", "1", "--out", out)
		return tree(t, out)
	}
	assert.Equal(t, model(tempFile(t, "pairs.tsv", pairs)), model("-"))
}
