package byteset

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPlacesAreThoseOfTheMembers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, member := range []func(byte) bool{
		func(byte) bool { return false },
		func(byte) bool { return true },
		func(b byte) bool { return b == '\n' },
		func(b byte) bool { return b < 9 || b == '<' || b == '&' || b >= 0xcc && b != 0xe4 },
	} {
		set := Of(member)
		for n := range 400 {
			text, want := make([]byte, n+n%2*random.IntN(5000)), []int32{-1}
			for i := range text {
				if text[i] = byte(random.Uint32()); member(text[i]) {
					want = append(want, int32(i))
				}
			}
			require.Equal(t, want, set.AppendPlaces([]int32{-1}, string(text)))
		}
	}
	require.Panics(t, func() { Of(func(b byte) bool { return b>>4 == b&15 }) })
}
