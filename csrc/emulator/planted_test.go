package emulator_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/native"
)

// plant builds the library with one piece of a file of csrc/cuda replaced.
func plant(t *testing.T, file, right, wrong string) string {
	t.Helper()
	original(t)
	path := filepath.Join(scratch, "csrc", "cuda", file)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(text), right), "%s must hold %q once", file, right)
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(text), right, wrong, 1)), 0o600))
	library, err := build()
	require.NoError(t, os.WriteFile(path, text, 0o600))
	require.NoError(t, err)
	return library
}

// casesOf returns a check that gives the first fault among an operator's small cases.
func casesOf(operator string) func(*native.Device) error {
	return func(card *native.Device) error {
		for _, c := range smallCases(card) {
			if c.Operator != operator {
				continue
			}
			if err := c.Check(context.Background(), card); err != nil {
				return err
			}
		}
		return nil
	}
}

func recordGraph(card *native.Device) error {
	var plan native.Buffer
	x := plan.Matrix(native.F32, 1, 1)
	return card.Run(func(s *native.Stream) error {
		s.Alloc(&plan)
		for range 2 {
			s.Replay(0, func() { s.Zero(x) })
		}
		return nil
	})
}

// addSideBySide replays a graph whose last operator needs two others that do not need each other.
func addSideBySide(card *native.Device) error {
	var plan native.Buffer
	x, pair, sum := plan.Matrix(native.F32, 1, 1), plan.Matrix(native.F32, 2, 1), plan.Matrix(native.F32, 1, 1)
	return card.Run(func(s *native.Stream) error {
		s.Alloc(&plan)
		for _, value := range []float32{1, 10} {
			s.SetFloats(x, []float32{value})
			s.Replay(0, func() {
				s.Convert(pair.Top(1), x)
				s.Convert(pair.RowRange(1, 2), x)
				s.ColumnSums(sum, pair)
			})
		}
		got := make([]float32, 1)
		if s.Floats(sum, got); got[0] != 22 {
			return fmt.Errorf("wrong sum %v", got[0])
		}
		return nil
	})
}

func TestPlantedFaultsAreCaught(t *testing.T) {
	const wrongValue = `\]\[\d+\] is `
	for _, c := range []struct {
		name, file, right, wrong string
		order                    string
		check                    func(*native.Device) error
		want                     string
	}{
		{"wrong index", "algebra.cu", "parts[part][column]", "parts[part][column ^ 1]", "forward", casesOf("column_sums"), wrongValue},
		{"missing barrier", "algebra.cu", "__syncthreads();", "", "forward", casesOf("column_sums"), wrongValue},
		{"index past a shared array", "algebra.cu", "part < kSumDown", "part <= kSumDown", "forward", casesOf("column_sums"), "out of bounds|illegal memory access"},
		{"index past an allocation", "algebra.cu", "row<T>(x, i) + j, Run", "row<T>(x, i + 4096) + j, Run", "forward", casesOf("zero"), "illegal memory access"},
		{"misaligned vector", "algebra.cu", "row<From>(a.from, i) + j", "row<From>(a.from, i) + j + 1", "forward", casesOf("convert"), `misaligned address at .*kernel\.cuh:\d+`},
		{"wait during capture", "algebra.cu", "const gd_zero_args& a) {", "const gd_zero_args& a) { wait(device);", "forward", recordGraph, "not permitted during capture"},
		{"transposed operand", "matmul.cu", "a.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N", "a.transpose_b ? CUBLAS_OP_N : CUBLAS_OP_T", "forward", casesOf("matmul"), "shapes do not agree|" + wrongValue},
		{"faulty split of a sum", "matmul.cu", "while (parts > 1", "while (parts > 99", "forward", casesOf("matmul"), "split of the sum"},
		{"transposed tensor-core operand", "attention_tiles.cuh", "load_matrices_transposed(", "load_matrices(", "forward", casesOf("attention_forward"), wrongValue},
		{"missing wait for a lane", "graph.cu", "if (waits[other] > 0)", "if (waits[other] < 0)", "reverse", addSideBySide, "wrong sum"},
		{"missing wait for a stream", "memory.cu", "check(cudaStreamWaitEvent(compute, arrived_.get(), 0));", "", "forward", streamUploads, "wrong upload"},
		{"pinned memory reused early", "memory.cu", "check(cudaEventSynchronize(consumed_[part_].get()));", "", "reverse", streamUploads, "wrong upload"},
	} {
		t.Run(c.name, func(t *testing.T) {
			require.NoError(t, c.check(openCard(t, original(t), c.order)), "without the fault")
			err := c.check(openCard(t, plant(t, c.file, c.right, c.wrong), c.order))
			require.Error(t, err)
			assert.Regexp(t, c.want, err.Error())
		})
	}
}

func TestGraphsRunInOneLaneWhereProductsMustRunAlone(t *testing.T) {
	library := plant(t, "matmul.cu", "capability == 10", "capability == 8") // the emulator's
	require.NoError(t, addSideBySide(openCard(t, library, "reverse")))
}

func TestFirstUseRefusesAFaultyLibrary(t *testing.T) {
	sound, faulty := original(t), plant(t, "algebra.cu", "__syncthreads();", "")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("GODALI_CUDA_LIBRARY", sound)
	assert.Equal(t, "cuda:0", open(t, native.Options{Device: "auto"}).Info().Device)
	t.Setenv("GODALI_CUDA_LIBRARY", faulty)
	_, err := native.Open(native.Options{Device: "cuda"})
	require.ErrorContains(t, err, "column_sums")
}

// As with a real card, the process dies, so a child does the reading.
func TestHostCodeCannotReadDeviceMemory(t *testing.T) {
	const variable = "GODALI_TEST_PLANTED_LIBRARY"
	if library := os.Getenv(variable); library != "" {
		require.NoError(t, recordGraph(openCard(t, library, "forward")))
		return
	}
	library := plant(t, "algebra.cu", "const gd_zero_args& a) {", "const gd_zero_args& a) { if (*row(a.x, 0) == 0) return;")
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+library, "TMPDIR="+t.TempDir())
	output, err := child.CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "host code touched device memory")
}
