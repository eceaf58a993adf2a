package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/adapt"
	"github.com/godali/godali/internal/toy"
)

func TestAdaptCommand(t *testing.T) {
	c, err := toy.Write(t.TempDir(), 200, 1)
	require.NoError(t, err)
	out := t.TempDir()
	args := []string{
		"adapt", "--langs", "de-en", "--train", c.Train, "--dev", c.Dev, "--mono", c.Mono, "--out", out, "--threads", "1",
		"--test", c.Test + ".de," + c.Test + ".en", "--test", c.Train, "--preset", "tiny", "--train-tokens", "1000", "--beam", "1",
	}
	assert.Contains(t, succeed(t, "", args...), "200 sentences, of which 200 occur exactly")

	var report adapt.Report
	require.NoError(t, json.Unmarshal([]byte(succeed(t, "", append(args, "--json")...)), &report))
	assert.Len(t, report.Tests, 2)
	assert.Equal(t, 1, strings.Count(succeed(t, "Die Ärzte sehen die Hunde.", "translate", filepath.Join(out, "model")), "\n"))

	var demo strings.Builder
	require.NoError(t, printDemo(&demo, &report, ""))
	assert.Contains(t, demo.String(), "is generated")
	assert.Contains(t, demo.String(), "source     "+report.Tests[0].Samples[0].Source)

	for _, flag := range []string{"--base=", "--tune-tokens=0", "--glossary=terms", "--device=cuda", "--beam=-1"} {
		assert.Equal(t, exitBadInput, execute(t, "", append(args, flag)...).status, flag)
	}
}
