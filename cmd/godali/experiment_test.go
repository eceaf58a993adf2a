package main

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/adapt"
	"github.com/godali/godali/internal/toy"
)

func TestExperimentCommand(t *testing.T) {
	data := t.TempDir()
	_, err := toy.Write(data, 120, 1)
	require.NoError(t, err)
	file := tempFile(t, "study.toml", `
		langs = "de-en"
		method = ["unadapted", "copy", "dali-s"]
		preset = "tiny"
		train-tokens = 500
		beam = 1
		general = { train = "`+tempFile(t, "two.tsv", "!\t!\n?\t?\n")+`" } # gives dali-s no seed
		domains.medical = { mono = "medical.mono", test = "medical.test" }`)
	t.Chdir(t.TempDir())
	args := []string{"experiment", file, "--data", data, "--threads", "1"}
	assert.Equal(t, "medical/copy\nmedical/dali-s\n", succeed(t, "", append(args, "--dry-run", "--only", "*/copy", "--only", "*-s")...))
	assert.NoDirExists(t, "runs")

	assert.Contains(t, succeed(t, "", append(args, "--only", "*/copy")...), "| `unadapted` | not run |")
	got := execute(t, "", append(args, "--json", "--baseline", "copy")...)
	assert.Equal(t, exitFailed, got.status)
	var c adapt.Comparison
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &c))
	assert.Equal(t, "medical/copy", c.Rows[0].Entries[0].Against)
	assert.Equal(t, "failed", c.Rows[2].Entries[0].Missing)
	assert.FileExists(t, filepath.Join("runs", "study", "report.html"))

	for _, flags := range [][]string{{"--only=law/*"}, {"--on-dev"}, {"--baseline=bt"}, {"--out="}, {"--data=absent"}, {"--report-only", "--only=*"}} {
		assert.Equal(t, exitBadInput, execute(t, "", append(args, flags...)...).status, flags)
	}
}
