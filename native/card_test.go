package native_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fakecard"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/native"
)

func openNamed(t *testing.T, name string) *native.Device {
	t.Helper()
	device, err := native.Open(native.Options{Device: name, Unchecked: true})
	require.NoError(t, err)
	t.Cleanup(device.Close)
	return device
}

// assertUnusable checks that cuda is refused for a reason that auto gives too.
func assertUnusable(t *testing.T, reason string) {
	t.Helper()
	_, err := native.Open(native.Options{Device: "cuda"})
	require.ErrorIs(t, err, fault.ErrInput)
	require.ErrorContains(t, err, reason)
	info := openNamed(t, "auto").Info()
	assert.Equal(t, "cpu", info.Device)
	assert.Contains(t, info.Fallback, reason)
}

func TestDeviceNamesChooseCards(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "MIG-5c89852c,GPU-8932f937,7") // only CUDA reads it
	card := fakecard.Install(t)
	for name, want := range map[string]string{"": "cuda:0", "auto": "cuda:0", "cuda": "cuda:0", "cuda:1": "cuda:1", "cpu": "cpu"} {
		assert.Equal(t, want, openNamed(t, name).Info().Device)
	}
	got := openNamed(t, "cuda").Info().Card
	assert.Equal(t, native.Card{UUID: fakecard.UUID, CUDA: "13.0", Driver: got.Driver, Visible: 2, Path: card.Path}, *got)
	for name, reason := range map[string]string{"cuda:2": "there are 2 cards", "cuda:": "unknown", "cuda:-1": "unknown", "cuda:4294967296": "unknown", "0": "unknown"} {
		_, err := native.Open(native.Options{Device: name})
		require.ErrorIs(t, err, fault.ErrInput)
		require.ErrorContains(t, err, reason)
	}
	t.Setenv("FAKE_CARD_FAILS", "open")
	assertUnusable(t, "the driver is too old")
}

func TestUnusableLibraries(t *testing.T) {
	fakecard.Install(t, "ABI=1")
	assertUnusable(t, "has ABI version 1")
	fakecard.Install(t, "gd_cuda_backend=other")
	assertUnusable(t, "gd_cuda_backend")
	path := filepath.Join(t.TempDir(), "library.so")
	t.Setenv("GODALI_CUDA_LIBRARY", path)
	assertUnusable(t, "no CUDA library at "+path)
	require.NoError(t, os.WriteFile(path, []byte("text"), 0o600))
	assertUnusable(t, "cannot load "+path)
}

func TestLibraryIsNeverTakenFromTheWorkingFolder(t *testing.T) {
	card := fakecard.Install(t)
	t.Chdir(filepath.Dir(card.Path))
	require.NoError(t, os.Rename(card.Path, "libgodali_cuda.so"))
	t.Setenv("GODALI_CUDA_LIBRARY", "libgodali_cuda.so")
	assertUnusable(t, "not an absolute path")

	t.Setenv("GODALI_CUDA_LIBRARY", "")
	program, err := os.Executable()
	require.NoError(t, err)
	_, err = native.Open(native.Options{Device: "cuda"})
	require.ErrorContains(t, err, "no CUDA library at "+filepath.Join(filepath.Dir(program), "libgodali_cuda.so"))
}

func TestReplayRecordsEachKeyOnce(t *testing.T) {
	card := fakecard.Install(t)
	require.NoError(t, run(openNamed(t, "cuda"), func(s *native.Stream) {
		x := zeros(s, native.F32, 1, 1)
		replay := func(keys ...int) string {
			for _, key := range keys {
				s.Replay(key, func() { s.Zero(x) })
			}
			return card.Calls(t)
		}
		assert.Equal(t, "zero begin zero end run zero run", replay(0, 0, 1, 0))

		for key := 2; key < 1000; key++ {
			s.Replay(key, func() {})
			s.Replay(key, func() {})
			s.Replay(0, func() { t.Error("the key in constant use was dropped") })
		}
		calls := card.Calls(t)
		assert.Equal(t, 255, strings.Count(calls, "end")-strings.Count(calls, "release"))

		var other native.Buffer
		s.Alloc(&other)
		s.Free(&other)
		assert.Equal(t, strings.Repeat("release ", 256)+"zero", replay(0))

		s.Range("named")()
		assert.Equal(t, "named pop", card.Calls(t))
	}))
}

func TestFailedRecordingIsDiscarded(t *testing.T) {
	card, device := fakecard.Install(t), openNamed(t, "cuda")
	var x native.Matrix
	step := func(s *native.Stream) { s.Replay(0, func() { s.Zero(x) }) }
	require.NoError(t, run(device, func(s *native.Stream) { x = zeros(s, native.F32, 1, 1); step(s) }))

	t.Setenv("FAKE_CARD_FAILS", "zero")
	require.EqualError(t, run(device, step), "zero: unspecified launch failure")
	assert.Panics(t, func() { _ = run(device, func(s *native.Stream) { s.Replay(0, func() { panic("oops") }) }) })
	t.Setenv("FAKE_CARD_FAILS", "")
	require.NoError(t, run(device, step))
	device.Close()
	assert.Equal(t, "zero begin zero discard begin discard begin zero end run release", card.Calls(t))
}

func TestReplayOnTheCPUCallsAndRefusesWhatACardWould(t *testing.T) {
	device, calls := open(t), 0
	var plan native.Buffer
	x := plan.Matrix(native.F32, 1, 1)
	require.NoError(t, run(device, func(s *native.Stream) {
		s.Alloc(&plan)
		for range 3 {
			s.Replay(0, func() { calls++ })
		}
	}))
	assert.Equal(t, 3, calls)
	for name, f := range map[string]func(*native.Stream){
		"upload":   func(s *native.Stream) { s.SetFloats(x, []float32{1}) },
		"download": func(s *native.Stream) { floats(s, x) },
		"alloc":    func(s *native.Stream) { zeros(s, native.F32, 1, 1) },
		"free":     func(s *native.Stream) { s.Free(&plan) },
		"sync":     func(s *native.Stream) { _ = s.Sync() },
		"svd":      func(s *native.Stream) { s.SVD(native.SVD{}) },
		"replay":   func(s *native.Stream) { s.Replay(1, func() {}) },
	} {
		err := run(device, func(s *native.Stream) { s.Replay(0, func() { f(s) }) })
		require.EqualError(t, err, name+": not allowed inside Replay")
	}
}
