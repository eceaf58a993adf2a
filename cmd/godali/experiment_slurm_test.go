package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/toy"
)

func TestSlurmFlagsWithoutSlurm(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", "")
	_, err := toy.Write("my data", 120, 1)
	require.NoError(t, err)
	args := []string{"experiment", "--data", "my data", "--on-dev", tempFile(t, "study.toml", `
		langs = "de-en"
		method = ["unadapted", "copy"]
		general = { train = "general.train" }
		domains.medical = { mono = "medical.mono", dev = "medical.test" }
		slurm.gpu.gpus = 1`)}
	scripts := succeed(t, "", append(args, "--slurm", "--dry-run", "--only", "*/unadapted")...)
	assert.Regexp(t, `(?s)subwords.*--device=cpu.*: base .*afterok:JOB1\n.*--device=cuda .* '--data=my data' --out=runs/study --on-dev .*: report`, scripts)
	assert.NotContains(t, scripts, "copy")
	assert.Regexp(t, `\nmedical/copy +not submitted`, succeed(t, "", append(args, "--status")...))

	got := execute(t, "", append(args, "--slurm")...)
	assert.Equal(t, exitFailed, got.status)
	assert.Contains(t, got.stderr, "cannot call Slurm")
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "scontrol"), []byte("#!/bin/sh\necho no controller >&2; exit 1"), 0o700))
	t.Setenv("PATH", bin)
	got = execute(t, "", append(args, "--slurm", "--dry-run")...)
	assert.Contains(t, got.stdout, "#SBATCH", "a dry run needs no controller")
	assert.Regexp(t, "warning: .*no controller", got.stderr)
	assert.Equal(t, exitFailed, execute(t, "", append(args, "--slurm")...).status)
	for _, flags := range [][]string{{"--slurm", "--device=cuda"}, {"--slurm", "--json"}, {"--status", "--dry-run"}, {"--task=1_0"}, {"--task=x"}} {
		assert.Equal(t, exitBadInput, execute(t, "", append(args, flags...)...).status, flags)
	}
}
