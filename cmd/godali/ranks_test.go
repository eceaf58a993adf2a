package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSeveralRanksAreNeverSeveralCopies(t *testing.T) {
	out := filepath.Join(t.TempDir(), "model")
	train := []string{"train", "--langs", "de-en", "--train", tempFile(t, "pairs.tsv", "de\ten\nja\tyes\n"), "--preset", "tiny", "--train-tokens", "2", "--threads", "1", "--out", out}
	t.Setenv("GODALI_MPI_LIBRARY", filepath.Join(t.TempDir(), "absent.so"))
	t.Setenv("SLURM_STEP_NUM_TASKS", "2")
	for message, args := range map[string][]string{"there is no MPI library": train, "only 'godali train' can": {"demo", "--out", out}} {
		got := execute(t, "", args...)
		assert.Equal(t, exitBadInput, got.status)
		assert.Contains(t, got.stderr, "2 ranks were launched (SLURM_STEP_NUM_TASKS)")
		assert.Contains(t, got.stderr, message)
		assert.NoDirExists(t, out)
	}
	t.Setenv("SLURM_STEP_NUM_TASKS", "1")
	t.Setenv("SLURM_NTASKS", "8")
	succeed(t, "", train...)
}

const pidFolder = "GODALI_TEST_PIDS"

// TestAsOneRank is the program that an mpiJob starts.
func TestAsOneRank(t *testing.T) {
	if os.Getenv(pidFolder) == "" {
		return
	}
	path := filepath.Join(os.Getenv(pidFolder), os.Getenv("OMPI_COMM_WORLD_RANK"))
	require.NoError(t, os.WriteFile(path, fmt.Append(nil, os.Getpid()), 0o600))
	ctx, _ := untilSignal()
	os.Exit(run(ctx, flag.Args(), os.Stdin, os.Stdout, os.Stderr))
}

// An mpiJob is two ranks under Open MPI, on this machine's shared memory.
type mpiJob struct {
	*exec.Cmd
	pids           string
	stdout, stderr strings.Builder
}

func startRanks(t *testing.T, args ...string) *mpiJob {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	j := &mpiJob{pids: t.TempDir()}
	j.Cmd = exec.CommandContext(ctx, "mpirun", append([]string{
		"-n", "2", "--host", "localhost:2", "--allow-run-as-root", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1",
		"--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo", "--mca", "odls_base_sigkill_timeout", "0",
		os.Args[0], "-test.run=^TestAsOneRank$", "--",
	}, args...)...)
	j.Cancel = func() error { return j.Process.Signal(syscall.SIGTERM) }
	j.Env, j.Stdout, j.Stderr = append(os.Environ(), pidFolder+"="+j.pids), &j.stdout, &j.stderr
	require.NoError(t, j.Start())
	return j
}

func (j *mpiJob) outcome() outcome {
	_ = j.Wait() // the status says more
	return outcome{j.ProcessState.ExitCode(), j.stdout.String(), j.stderr.String()}
}

// loggedLosses lists those of a training log's steps.
func loggedLosses(path string) (losses []float64) {
	text, _ := os.ReadFile(path) // it may not have been started
	for line := range strings.Lines(string(text)) {
		var e struct {
			Event string
			Loss  float64
		}
		if json.Unmarshal([]byte(line), &e) == nil && e.Event == "step" {
			losses = append(losses, e.Loss)
		}
	}
	return losses
}

func TestTrainingUnderMPI(t *testing.T) {
	if _, err := exec.LookPath("mpirun"); err != nil || os.Getenv("GODALI_MPI_LIBRARY") == "" {
		t.Skip("needs Open MPI's mpirun, and GODALI_MPI_LIBRARY naming the library that 'make mpi' builds")
	}
	text, dir := "de\ten\n", t.TempDir()
	for i := range 200 {
		text += fmt.Sprintf("%d und %d\t%[2]d and %[1]d\n", i%17, i%13)
	}
	pairs := tempFile(t, "pairs.tsv", text)
	train := func(name string, flags ...string) []string {
		return append(strings.Fields("train --langs de-en --preset tiny --width 16 --feed-forward 32 --heads 2 --encoder-layers 1 --decoder-layers 1 "+
			"--batch-tokens 64 --train-tokens 25600 --learning-rate 0.002 --dropout 0.1 --precision fp32 --threads 1 --device cpu --json"),
			append([]string{"--train", pairs, "--out", filepath.Join(dir, name), "--log", filepath.Join(dir, name+".log")}, flags...)...)
	}
	losses := func(name string) []float64 { return loggedLosses(filepath.Join(dir, name+".log")) }
	weights := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(dir, name, "model.safetensors"))
		require.NoError(t, err)
		return data
	}
	succeed(t, "", train("one")...)
	got := startRanks(t, train("two")...).outcome()
	require.Zero(t, got.status, got.stderr)
	assert.True(t, json.Valid([]byte(got.stdout)), "one rank prints")
	assert.Equal(t, 1, strings.Count(got.stderr, "device: cpu"), "one rank logs")
	assert.InEpsilonSlice(t, losses("one")[:10], losses("two")[:10], 1e-3)
	assert.Len(t, losses("two"), len(losses("one")))

	// The signal goes to rank 1 alone, once training has moved.
	interrupt := func(signal syscall.Signal) outcome {
		before, job := len(losses("broken")), startRanks(t, train("broken")...)
		require.Eventually(t, func() bool { return len(losses("broken")) > before }, time.Minute, 2*time.Millisecond)
		text, err := os.ReadFile(filepath.Join(job.pids, "1"))
		require.NoError(t, err)
		pid, err := strconv.Atoi(string(text))
		require.NoError(t, err)
		require.NoError(t, syscall.Kill(pid, signal))
		return job.outcome()
	}
	got = interrupt(syscall.SIGTERM)
	assert.Equal(t, exitStopped, got.status, got.stderr)
	assert.Equal(t, 1, strings.Count(got.stderr, "run the same command again"))
	assert.Positive(t, interrupt(syscall.SIGKILL).status)
	got = startRanks(t, train("broken")...).outcome()
	require.Zero(t, got.status, got.stderr)
	assert.Contains(t, got.stderr, "resuming after step")
	assert.Equal(t, weights("two"), weights("broken"))

	got = startRanks(t, train("refused", "--log", dir)...).outcome() // only rank 0 opens it
	assert.Equal(t, exitBadInput, got.status)
	assert.Equal(t, 1, strings.Count(got.stderr, "godali train: --log"), got.stderr)
}
