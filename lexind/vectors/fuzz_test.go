package vectors_test

import (
	"math"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/lexind"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
)

// FuzzRead checks that any bytes give an error that blames the input, or else sound vectors that can be searched.
func FuzzRead(f *testing.F) {
	device, err := native.Open(native.Options{Device: "cpu", Threads: 1})
	require.NoError(f, err)
	f.Cleanup(device.Close)
	path := save(f, "")
	f.Add("a 3e38 -3e38\nb 1e-45 0\nc 0 0\n", uint8(0))
	for _, contents := range layouts(f, random(3, 2)) {
		f.Add(contents, uint8(0))
		f.Add(contents[:len(contents)-3], uint8(2))
	}
	f.Add(realModel(f), uint8(0))
	f.Fuzz(func(t *testing.T, contents string, maxWords uint8) {
		require.NoError(t, os.WriteFile(path, []byte(contents), 0o600))
		v, err := vectors.Read(t.Context(), path, int(maxWords))
		if err != nil {
			require.ErrorIs(t, err, fault.ErrInput)
			return
		}
		require.NotEmpty(t, v.Data)
		require.Len(t, v.Data, len(v.Words)*v.Dim)
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(v.Words))), len(v.Words))
		if maxWords > 0 {
			require.LessOrEqual(t, len(v.Words), int(maxWords))
		}
		for _, x := range v.Data {
			require.LessOrEqual(t, math.Abs(float64(x)), math.MaxFloat32)
		}
		lexicon, err := lexind.CSLS(t.Context(), device, v, v, lexind.CSLSOptions{Direction: lexind.Forward, Top: 2})
		if err != nil {
			require.ErrorContains(t, err, "all zero")
		}
		for _, e := range lexicon {
			require.LessOrEqual(t, math.Abs(float64(e.Score)), 4.01)
		}
	})
}
