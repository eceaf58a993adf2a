package intmap

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAgreesWithGoMap(t *testing.T) {
	var m Map[int]
	want, random := map[uint64]int{}, rand.New(rand.NewPCG(1, 2))
	for i := range 20_000 {
		key := (1 + random.Uint64N(3000)) << (16 * random.IntN(4))
		require.Equal(t, want[key], m.Get(key))
		*m.At(key) += i
		want[key] += i
		if i == 500 {
			m.Grow(2000)
		}
	}
	require.Zero(t, m.Get(0))
}
