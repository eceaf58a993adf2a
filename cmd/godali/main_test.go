package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/corpus"
)

// An outcome is what a command line left behind.
type outcome struct {
	status         int
	stdout, stderr string
}

// execute runs a command line in this process.
func execute(t *testing.T, stdin string, args ...string) outcome {
	t.Helper()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0)) // undoes --threads
	var stdout, stderr strings.Builder
	status := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// succeed runs a command line that must work, and returns its standard output.
func succeed(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	got := execute(t, stdin, args...)
	require.Zero(t, got.status, got.stderr)
	return got.stdout
}

// tempFile saves content under name in a new folder, and returns its path.
func tempFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// The probe command echoes its flags and its input.
func init() {
	register(func() *cobra.Command {
		cmd := &cobra.Command{Use: "probe", Args: cobra.NoArgs}
		langs, text, threads, seed := addLangs(cmd, true), addText(cmd), addThreads(cmd), addSeed(cmd)
		out := addOut(cmd, toStdout)
		tests := cmd.Flags().StringArray("test", nil, "")
		cmd.RunE = func(cmd *cobra.Command, _ []string) error {
			return out.write(func(w io.Writer) error {
				_, _ = fmt.Fprintln(w, *langs, *threads == runtime.GOMAXPROCS(0), *seed, *tests)
				for line, err := range corpus.ReadLines(cmd.Context(), *text, "-") {
					if err != nil {
						return err
					}
					if line == "fail" {
						return errors.New("failed")
					}
					_, _ = fmt.Fprintln(w, line)
				}
				return nil
			})
		}
		return cmd
	})
}

func TestExitStatus(t *testing.T) {
	for _, c := range []struct {
		stdin, args string
		status      int
		stderr      string
	}{
		{"fine", "probe --langs de-en --threads 1", 0, ""},
		{"fail", "probe --langs de-en", exitFailed, "godali probe: failed"},
		{"\xff", "probe --langs de-en", exitBadInput, "standard input:1"},
		{"", "probe", exitBadInput, "langs"},
		{"", "probe --langs german", exitBadInput, "de-en"},
		{"", "probe --langs de-en --threads 0", exitBadInput, "--threads"},
		{"", "probe --langs de-en --encoding x", exitBadInput, "unknown encoding"},
		{"", "probe --langs de-en --out .", exitBadInput, "folder"},
		{"", "probe --langs de-en extra", exitBadInput, "extra"},
		{"", "prob", exitBadInput, "probe"},
	} {
		got := execute(t, c.stdin, strings.Fields(c.args)...)
		assert.Equal(t, c.status, got.status, c.args)
		assert.Contains(t, got.stderr, c.stderr, c.args)
	}
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestSignalStopsACommandThatWaitsForInput(t *testing.T) {
	silent, w := io.Pipe()
	defer func() { _ = w.Close() }()
	ctx, stop := untilSignal()
	defer stop()
	signalSelf := writerFunc(func() { assert.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGUSR1)) })
	assert.Equal(t, exitStopped, run(ctx, []string{"probe", "--langs", "de-en"}, silent, signalSelf, io.Discard))
	require.ErrorIs(t, ctx.Err(), context.Canceled)
}

func TestFailureKeepsTheOldOutput(t *testing.T) {
	path := tempFile(t, "out", "old")
	assert.Equal(t, exitFailed, execute(t, "fail", "probe", "--langs", "de-en", "--out", path).status)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "old", string(data))
}

func TestConfig(t *testing.T) {
	config := tempFile(t, "run.toml", "\ufefflangs = 'de-en'\r\nseed = 14e6\r\nthreads = 1\r\ntest = ['a,b', 'c']\r\n")
	assert.Equal(t, "[de en] true 14000000 [a,b c]\n", succeed(t, "", "probe", "--config", config))
	assert.Equal(t, "[de en] true 3 [d]\n", succeed(t, "", "probe", "--config", config, "--seed", "3", "--test", "d"))

	for content, want := range map[string]string{
		"sead = 1": "no such flag", "seed = [1]": "not a list", "seed = 'x'": "--seed", "\nseed 1": "run.toml:2", "[seed]": "give a string",
	} {
		got := execute(t, "", "probe", "--langs", "de-en", "--config", tempFile(t, "run.toml", content))
		assert.Equal(t, exitBadInput, got.status, content)
		assert.Contains(t, got.stderr, want)
	}
}
