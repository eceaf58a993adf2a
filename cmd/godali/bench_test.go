package main

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/bench/speed"
)

func TestBenchSavesAndCompares(t *testing.T) {
	old := tempFile(t, "old.json", `{"bench_version": 1, "device": {"name": "Abacus"},
		"results": [{"name": "csls/300x300x300", "precision": "fp32", "unit": "words/s", "rate": 1},
		            {"name": "csls/300x300x300", "precision": "bf16", "unit": "words/s", "rate": 1}]}`)
	saved := filepath.Join(t.TempDir(), "new.json")
	table := succeed(t, "", "bench", "csls", "--device=cpu", "--max-vocab=300", "--samples=1", "--compare", old, "--out", saved)
	assert.Contains(t, table, "Abacus")
	assert.Regexp(t, `csls/300x300x300 .* words/s +0.0% +[\d.]+% +\d+\.\d\d\n`, table)

	report, err := speed.ReadReport(saved)
	require.NoError(t, err)
	csls := report.Results[len(report.Results)-1]
	assert.InEpsilon(t, 300, csls.Rate*csls.Seconds, 1e-9)
	assert.Equal(t, 1.0, csls.OldRate)
	assert.Zero(t, report.Results[0].OldRate)
}

func TestBenchRefusesBadInput(t *testing.T) {
	newer, err := json.Marshal(speed.Report{Version: 99})
	require.NoError(t, err)
	for message, args := range map[string][]string{
		"unknown benchmark": {"sort"},
		"unknown model":     {"--preset=huge"},
		"unknown precision": {"--precision=fp8"},
		"above 0":           {"--samples=0"},
		"only to csls":      {"train", "--max-vocab=5"},
		"only to train":     {"csls", "--preset=tiny"},
		"is not the output": {"--compare", tempFile(t, "other.json", `{"version": 1}`)},
		"needs a newer":     {"--compare", tempFile(t, "newer.json", string(newer))},
	} {
		got := execute(t, "", append([]string{"bench"}, args...)...)
		assert.Equal(t, exitBadInput, got.status, message)
		assert.Contains(t, got.stderr, message)
	}
}
