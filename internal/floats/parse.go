package floats

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// Padding must follow the text that Scan reads, as it loads eight bytes at a time.
const Padding = "        "

const (
	maxDigits = 18 // fit an int64
	// Any maxDigits digits times a power of ten between these give a float32 that is neither subnormal nor infinite.
	minExponent, maxExponent = -37, 20
)

var wholePowers, realPowers = func() (whole [maxDigits + 1]uint64, scales [maxExponent - minExponent + 1]float64) {
	for i := range whole {
		whole[i] = uint64(math.Pow10(i))
	}
	for i := range scales {
		scales[i] = math.Pow10(minExponent + i)
	}
	return whole, scales
}()

// Parse is strconv.ParseFloat for a finite float32.
func Parse(field string) (x float32, ok bool) {
	const longest = 24
	if len(field) <= longest {
		text := [longest + len(Padding)]byte([]byte(Padding + Padding + Padding + Padding))
		copy(text[:], field)
		if x, end, ok := Scan(text[:], 0); ok && end == len(field) {
			return x, true
		}
	}
	wide, err := strconv.ParseFloat(field, 32)
	return float32(wide), err == nil && wide-wide == 0
}

// Scan reads a number such as -0.0123 or 4.5e-05 that starts at text[i] and is followed by a space.
// It returns the nearest float32, as strconv.ParseFloat would, and the position of that space.
// It declines every other form, and the rare number that it cannot be sure to round rightly.
func Scan(text []byte, i int) (x float32, end int, ok bool) {
	negative := 0
	if text[i] == '-' { // compiled without a branch, which would be a coin toss
		negative = 1
	}
	i += negative
	var mantissa uint64
	start := i
	for ; text[i]-'0' < 10; i++ {
		mantissa = 10*mantissa + uint64(text[i]-'0')
	}
	if i == start || i-start > maxDigits {
		return 0, 0, false
	}
	exponent := 0
	if text[i] == '.' {
		i++
		for n := 8; n == 8; i += n {
			var value uint64
			if value, n = leadingDigits(binary.LittleEndian.Uint64(text[i:])); mantissa >= wholePowers[maxDigits-n] {
				return 0, 0, false
			}
			mantissa, exponent = mantissa*wholePowers[n]+value, exponent-n
		}
	}
	if text[i] != ' ' {
		var shift int
		if shift, i, ok = parseExponent(text, i); !ok {
			return 0, 0, false
		}
		exponent += shift
	}
	if exponent < minExponent || exponent > maxExponent {
		return 0, 0, false
	}
	// The product is off by a few units in its last place at most. That changes the float32 only if the
	// 29 bits which rounding drops are within so many units of one half.
	const dropped, half, doubt = 1<<29 - 1, 1 << 28, 16
	product := float64(int64(mantissa)) * realPowers[exponent-minExponent]
	if math.Float64bits(product)&dropped-(half-doubt) <= 2*doubt {
		return 0, 0, false
	}
	return math.Float32frombits(math.Float32bits(float32(product)) | uint32(negative)<<31), i, true
}

// parseExponent reads a suffix such as e-05, and returns the position of the space that must follow it.
func parseExponent(text []byte, i int) (exponent, end int, ok bool) {
	if text[i] != 'e' && text[i] != 'E' {
		return 0, 0, false
	}
	sign := text[i+1]
	if i++; sign == '-' || sign == '+' {
		i++
	}
	value, n := leadingDigits(binary.LittleEndian.Uint64(text[i:]))
	if exponent = int(value); sign == '-' {
		exponent = -exponent
	}
	return exponent, i + n, n > 0 && text[i+n] == ' '
}

// leadingDigits returns the value and the number of the digits that start eight bytes, the first being the lowest.
func leadingDigits(word uint64) (value uint64, n int) {
	const each = 0x0101010101010101
	word ^= '0' * each
	n = bits.TrailingZeros64((word+(0x80-10)*each|word)&(0x80*each)) / 8
	word <<= uint(64 - 8*n)
	// Each product joins neighbours: digits into pairs, pairs into fours, and fours into the whole.
	word = (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	word = (word * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32, n
}
