package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/adapt/engine"
	"github.com/godali/godali/internal/toy"
)

func TestPhraseBasedModels(t *testing.T) {
	dir := t.TempDir()
	c, err := toy.Write(filepath.Join(dir, "toy"), 600, 1)
	require.NoError(t, err)
	path := func(name string) string { return filepath.Join(dir, name) }
	read := func(name string) string {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		return string(text)
	}
	train := func(args ...string) []string {
		return slices.Concat([]string{"train", "--preset", "phrase", "--langs", "de-en", "--train", c.Train, "--out", path("forward")}, args)
	}
	adapt := func(args ...string) []string {
		return slices.Concat([]string{"adapt", "--langs", "de-en", "--train", c.Train, "--out", path("run")}, args)
	}
	model := path("forward")

	var summary struct {
		Pairs      int       `json:"pairs"`
		TuningBLEU []float64 `json:"tuning_bleu"`
	}
	require.NoError(t, json.Unmarshal([]byte(succeed(t, "", train("--dev", c.Dev, "--beam", "3", "--json")...)), &summary))
	assert.Equal(t, 600, summary.Pairs)
	assert.Greater(t, slices.Max(summary.TuningBLEU), 80.0)

	source, _, _ := strings.Cut(read(c.Train+".de"), "\n")
	target, _, _ := strings.Cut(read(c.Train+".en"), "\n")
	assert.Equal(t, target+"\n\nQuux\n", succeed(t, source+"\n \nQuux", "translate", model, "--window-lines", "2"))
	words := tempFile(t, "words.tsv", "quux\tthing\n")
	assert.Equal(t, "Thing\n", succeed(t, "Quux", "translate", model, "--lexicon", words))
	assert.Equal(t, "thing\n", succeed(t, "Quux", "translate", model, "--glossary", words))
	assert.Equal(t, 3, strings.Count(succeed(t, source, "translate", model, "--n-best", "3"), `"text"`))

	succeed(t, "", adapt("--preset", "phrase", "--method", "unadapted", "--test", c.Dev)...)
	assert.False(t, engine.NeuralModel(path("run/model")))
	assert.NotContains(t, read(path("run/report.json")), "subwords")
	succeed(t, "", adapt("--preset", "phrase", "--method", "in-domain", "--in-domain", c.Test, "--test", c.Dev)...)

	succeed(t, "", "train", "--preset", "phrase", "--langs", "en-de", "--train", c.Train, "--out", path("reverse"))
	succeed(t, "", adapt("--method", "bt", "--mono", c.Mono, "--reverse", path("reverse"), "--preset", "tiny", "--train-tokens", "800", "--tune-tokens", "400", "--until", "pseudo")...)
	assert.Equal(t, succeed(t, read(c.Mono+".en"), "translate", path("reverse"), "--beam", "1"), read(path("run/pseudo.de")))

	study := tempFile(t, "study.toml", `langs = "de-en"
preset = "phrase"
method = ["unadapted", "in-domain"]
train-tokens = 1000
tune-tokens = 1000
vocab-size = 400
[general]
train = "general.train"
dev = "general.dev"
[domains.medical]
train = "medical.test"
test = "medical.test"
`)
	assert.Regexp(t, `in-domain. \| (9\d|100)\.`, succeed(t, "", "experiment", study, "--data", path("toy"), "--out", path("study")))

	for reason, args := range map[string][]string{
		"--train-tokens is for a neural":  train("--train-tokens", "0"),
		"--base is for a neural":          train("--base", model),
		"no domain tags":                  train("--domains", "it"),
		"takes no weights":                train("--weights", "2"),
		"one dev set":                     train("--dev", c.Dev, "--dev", c.Test),
		"no choice of precision":          {"translate", model, "--precision", "int8"},
		"no length penalty":               {"translate", model, "--length-penalty", "1"},
		"runs on the CPU":                 {"translate", model, "--device", "cuda"},
		"an ensemble needs a neural":      {"translate", model, model},
		"exporting needs a neural":        {"export", model, "--format", "ctranslate2", "--out", path("export")},
		"fine-tuning needs a neural":      {"train", "--langs", "de-en", "--train", c.Train, "--base", model, "--out", path("tuned")},
		"not a phrase-based model":        train("--out", path("toy")),
		"needs a neural model":            adapt("--preset", "phrase", "--mono", c.Mono),
		"method copy needs a neural":      adapt("--base", model, "--method", "copy", "--mono", c.Mono),
		"iterated-bt needs a neural":      adapt("--reverse", path("reverse"), "--method", "iterated-bt", "--mono", c.Mono),
		"which is for neural models, not": adapt("--preset", "phrase", "--method", "unadapted", "--train-tokens", "9"),
	} {
		got := execute(t, "Quux", args...)
		assert.Equal(t, 2, got.status, reason)
		assert.Contains(t, got.stderr, reason)
	}
}
