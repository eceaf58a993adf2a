package floats

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheFirstValueThatIsNotFiniteIsFoundAnywhere(t *testing.T) {
	sound := slices.Repeat([]float32{math.MaxFloat32, -math.MaxFloat32, 0, -math.SmallestNonzeroFloat32, 1}, 250)
	require.Equal(t, -1, FirstNotFinite(sound))
	many := make([]float32, 3<<20)
	many[len(many)-2], many[len(many)-1] = float32(math.NaN()), float32(math.NaN())
	require.Equal(t, len(many)-2, FirstNotFinite(many))
	for at := range sound {
		for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
			values := append(slices.Clone(sound), float32(bad))
			values[at] = float32(bad)
			require.Equal(t, at, FirstNotFinite(values))
		}
	}
}
