package vectors_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/lexind/vectors"
)

// FuzzRead checks that any bytes give either sound vectors or an error that blames the input.
func FuzzRead(f *testing.F) {
	for _, contents := range layouts(f, random(3, 2)) {
		f.Add(contents, uint8(0))
		f.Add(contents[:len(contents)-3], uint8(2))
	}
	f.Add(realModel(f), uint8(0))
	f.Fuzz(func(t *testing.T, contents string, maxWords uint8) {
		v, err := vectors.Read(t.Context(), save(t, contents), int(maxWords))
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
	})
}
