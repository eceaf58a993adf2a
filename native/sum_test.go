package native_test

import (
	"errors"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fakecard"
	"github.com/godali/godali/internal/fakeranks"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/native"
)

// onRanks opens the named devices, one a rank, and calls f with each.
func onRanks(names []string, f func(rank int, d *native.Device) error) []error {
	return fakeranks.Run(len(names), func(g *native.Ranks) error {
		rank := g.Place().Rank
		d, err := native.Open(native.Options{Device: names[rank], Unchecked: true, Ranks: g})
		if err != nil {
			return err
		}
		defer d.Close()
		return g.Agree(f(rank, d))
	})
}

func TestRanksShareOutTheMachine(t *testing.T) {
	fakecard.Install(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	var got [2]native.Info
	note := func(rank int, d *native.Device) error { got[rank] = d.Info(); return nil }
	require.NoError(t, errors.Join(onRanks([]string{"auto", "cuda"}, note)...))
	assert.Equal(t, []string{"cuda:0", "cuda:1"}, []string{got[0].Device, got[1].Device})
	require.NoError(t, errors.Join(onRanks([]string{"cpu", "cpu"}, note)...))
	assert.Equal(t, 2, got[1].Threads)
	assert.Equal(t, openNamed(t, "cpu").Info().Memory/2, got[1].Memory)

	t.Setenv("GODALI_NCCL_LIBRARY", filepath.Join(t.TempDir(), "absent.so"))
	for reason, names := range map[string][]string{
		"ranks 0 and 2 would share the card": {"cuda", "cuda", "cuda"},
		"only one of ranks 0 and 1":          {"cpu", "auto"},
		"picks its own card":                 {"cuda", "cuda:1"},
		"there is no NCCL library":           {"auto", "auto"},
	} {
		for _, err := range onRanks(names, note) {
			require.ErrorIs(t, err, fault.ErrInput)
			require.ErrorContains(t, err, reason)
		}
	}
}

func TestSumsCutARecordedStepIntoGraphs(t *testing.T) {
	card := fakecard.Install(t)
	require.NoError(t, onRanks([]string{"cuda"}, func(_ int, d *native.Device) error {
		var plan native.Buffer
		a, b := plan.Matrix(native.F32, 1, 4), plan.Matrix(native.F32, 1, 8)
		return d.Run(func(s *native.Stream) error {
			s.Alloc(&plan)
			for _, want := range []string{"zero sum zero", "begin zero end begin zero end run sum run", "run sum run"} {
				s.Replay("step", func() { s.Zero(a); s.StartSums(a); s.Zero(b) })
				assert.True(t, s.Sum(b, true))
				assert.Equal(t, want+" sum await", card.Calls(t))
			}
			return nil
		})
	})[0])
	assert.Equal(t, "leave release release", card.Calls(t))
}

func TestAFailedCardReleasesTheOthers(t *testing.T) {
	card := fakecard.Install(t)
	t.Setenv("FAKE_CARD_FAILS", "zero")
	errs := onRanks([]string{"cuda", "cuda"}, func(rank int, d *native.Device) error {
		var plan native.Buffer
		row := plan.Matrix(native.F32, 1, 4)
		err := d.Run(func(s *native.Stream) error {
			if s.Alloc(&plan); rank == 1 {
				s.Zero(row)
			}
			s.Sum(row, false)
			return nil
		})
		if rank == 0 {
			assert.Regexp(t, `^zero( leave)+$`, card.Calls(t), "no sum starts, and the earlier ones are given up")
		}
		return err
	})
	for _, err := range errs {
		require.EqualError(t, err, "rank 1: zero: unspecified launch failure")
	}
}
