package safetensors

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryHalfIsWidenedExactly(t *testing.T) {
	for h := range 1 << 15 {
		exponent, fraction := h>>10, float64(h&0x3ff)/1024
		want := math.Ldexp(1+fraction, exponent-15)
		switch {
		case exponent == 0:
			want = math.Ldexp(fraction, -14)
		case exponent == 31 && fraction == 0:
			want = math.Inf(1)
		case exponent == 31:
			assert.True(t, math.IsNaN(float64(widenF16(uint16(h)))))
			continue
		}
		assert.Equal(t, [2]float32{float32(want), float32(-want)}, [2]float32{widenF16(uint16(h)), widenF16(uint16(h) | 0x8000)})
	}
}
