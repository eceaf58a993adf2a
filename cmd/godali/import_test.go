package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestImportTranslateTrainAndExport(t *testing.T) {
	model, exported := filepath.Join(t.TempDir(), "model"), filepath.Join(t.TempDir(), "exported")
	succeed(t, "", "import", "../../gonmt/testdata/marian/joint", "--out", model)
	assert.Equal(t, "five one\n\n", succeed(t, "fünf eins\n\n", "translate", model, "--threads", "1"))
	pairs := tempFile(t, "pairs.tsv", "de\ten\neins\tone\n")
	summary := succeed(t, "", "train", "--langs", "de-en", "--base", model, "--train", pairs, "--threads", "1", "--json", "--out", model)
	assert.Contains(t, summary, `"rate": 0.00005`)
	succeed(t, "", "export", model, "--format", "ctranslate2", "--out", exported)
	assert.FileExists(t, filepath.Join(exported, "model.bin"))
	assert.Equal(t, exitBadInput, execute(t, "", "import", exported, "--out", model).status)
}
