// Package fakecard builds stand-ins for the CUDA library and for NVML, for tests of the code that loads them.
package fakecard

import (
	"embed"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/csrc"
	"github.com/godali/godali/csrc/ranks"
)

// UUID is that of the first card of both stand-ins.
const UUID = "GPU-00000000-0000-0000-0000-000000000000"

//go:embed testdata/*.c
var sources embed.FS

// A Card is a CUDA library with two cards whose operators compute nothing. See testdata/card.c.
type Card struct {
	Path  string
	Cache string // the user's cache folder, for this test
	log   string
}

// Install builds the library with the given NAME=VALUE macros, and has the test's process find it.
func Install(t *testing.T, macros ...string) Card {
	t.Helper()
	c := Card{Path: build(t, "card.c", macros), Cache: t.TempDir(), log: filepath.Join(t.TempDir(), "calls")}
	t.Setenv("GODALI_CUDA_LIBRARY", c.Path)
	t.Setenv("GODALI_NCCL_LIBRARY", c.Path)
	t.Setenv("FAKE_CARD_LOG", c.log)
	t.Setenv("XDG_CACHE_HOME", c.Cache)
	return c
}

// Calls takes the names of the operator, graph and range calls since it was last asked.
func (c Card) Calls(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(c.log)
	if !os.IsNotExist(err) {
		require.NoError(t, err)
		require.NoError(t, os.Remove(c.log))
	}
	return strings.TrimSpace(string(text))
}

// NVML builds a libnvidia-ml and returns its path. See testdata/nvml.c.
func NVML(t *testing.T) string {
	t.Helper()
	return build(t, "nvml.c", nil)
}

func build(t *testing.T, source string, macros []string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, csrc.Headers))
	require.NoError(t, os.CopyFS(dir, ranks.Headers))
	require.NoError(t, os.CopyFS(dir, sources))
	compiler, err := exec.CommandContext(t.Context(), "go", "env", "CC").Output()
	require.NoError(t, err)
	path := filepath.Join(dir, "libfake.so")
	args := append(strings.Fields(string(compiler)), "-shared", "-fPIC", "-I"+dir, "-o", path, filepath.Join(dir, "testdata", source))
	for _, macro := range macros {
		args = append(args, "-D"+macro)
	}
	output, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}
