// Package emulator_test runs the CUDA back end under the emulator. See docs/architecture.md.
package emulator_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/native"
)

// scratch holds a copy of csrc, which tests may patch, and its build.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "godali-emulator"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

func cmake(arguments ...string) error {
	command := exec.Command("cmake", arguments...)
	command.Dir = scratch
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("cmake %v: %w\n%s", arguments, err, output)
	}
	return nil
}

// build compiles the copy as it is now. Each library gets a path of its own, as a process never unloads one.
func build() (string, error) {
	folder, err := os.MkdirTemp(scratch, "library")
	if err = errors.Join(err, cmake("--build", "build", "--parallel", strconv.Itoa(runtime.GOMAXPROCS(0)))); err != nil {
		return "", err
	}
	const name = "libgodali_emulator.so"
	path := filepath.Join(folder, name)
	return path, os.Rename(filepath.Join(scratch, "build", name), path)
}

var buildOriginal = sync.OnceValues(func() (string, error) {
	if err := os.CopyFS(filepath.Join(scratch, "csrc"), os.DirFS("..")); err != nil {
		return "", err
	}
	if err := cmake("-S", "csrc/emulator", "-B", "build"); err != nil {
		return "", err
	}
	return build()
})

// original returns the library built from the sources as they are.
func original(t *testing.T) string {
	t.Helper()
	if _, err := exec.LookPath("cmake"); err != nil || runtime.GOARCH != "amd64" {
		t.Skip("the emulator needs CMake and an x86-64 processor")
	}
	path, err := buildOriginal()
	require.NoError(t, err)
	return path
}

func open(t *testing.T, o native.Options) *native.Device {
	t.Helper()
	device, err := native.Open(o)
	require.NoError(t, err)
	t.Cleanup(device.Close)
	return device
}

var orders = []string{"forward", "reverse"}

// openCard opens a library's emulated card. The order holds until the library's next card is opened.
func openCard(t *testing.T, library, order string) *native.Device {
	t.Helper()
	t.Setenv("GODALI_CUDA_LIBRARY", library)
	t.Setenv("GODALI_EMULATOR_ORDER", order)
	device := open(t, native.Options{Device: "cuda", Unchecked: true})
	require.Contains(t, device.Info().Name, order)
	return device
}

func inBothOrders(t *testing.T, test func(*testing.T, *native.Device)) {
	t.Helper()
	library := original(t)
	for _, order := range orders {
		t.Run(order, func(t *testing.T) { test(t, openCard(t, library, order)) })
	}
}
