package byteset

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPlacesAreThoseOfThePatterns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for set, starts := range map[*Set]func(b []byte) bool{
		Of():     func([]byte) bool { return false },
		Of("??"): func([]byte) bool { return true },
		Of("0a"): func(b []byte) bool { return b[0] == '\n' },
		Of("f[01]", "[01234567]? ?[02468ace] [0123]?", "e? [89ab]?"): func(b []byte) bool {
			return b[0]>>1 == 0x78 || b[0] < 0x80 && b[1]%2 == 0 && b[2] < 0x40 || b[0]>>4 == 0xe && b[1]>>6 == 2
		},
	} {
		for n := range 400 {
			text, want := make([]byte, n+n%2*random.IntN(5000)), []int32{-1}
			for i := range text {
				text[i] = byte(random.Uint32())
			}
			padded := append(text, 0, 0) //nolint:gocritic // both are wanted
			for i := range text {
				if starts(padded[i:]) {
					want = append(want, int32(i))
				}
			}
			require.Equal(t, want, set.AppendPlaces([]int32{-1}, string(text)))
		}
	}
}
