package floats

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// The binary exponents of the numbers that Append writes itself, which lie between 0.0001 and 8 and need at most 11 decimals.
const leastQuick, mostQuick, decimals = -13, 2, 11

// Append is strconv.AppendFloat(text, x, format, -1, 32) for the format 'f' or 'g', and several times as fast on the sizes that vectors and scores have.
func Append(text []byte, x float32, format byte) []byte {
	const one = 1 << 23
	stored := math.Float32bits(x)
	exponent, m := int(stored>>23&0xff)-127, uint64(stored%one+one)
	if exponent < leastQuick || exponent > mostQuick || m == one { // a power of two has a nearer neighbour below than above
		return strconv.AppendFloat(text, float64(x), format, -1, 32)
	}
	// As in Schubfach, count in the units of 10⁻ᵏ of which 1 to 10 lie between x and its neighbour. The numbers that round to x
	// then include at most one multiple of 10, which is the shortest; without one, the nearest whole number is. All of it is exact.
	k := (23-exponent)*1233>>12 + 1 // log₁₀ 2 is 1233 / 2¹²
	five, shift := wholePowers[k]>>(k&63), (24-exponent-k)&63
	middle := 2 * m * five
	units := (middle + 1<<shift>>1 - 1 + middle>>shift&1) >> shift // a tie goes to the even one
	if ten := (middle + five) >> shift / 10 * 10; ten > (middle-five)>>shift {
		units = ten
	}
	units *= wholePowers[decimals-k]
	first, last := eightDigits(units/1e8)>>32, eightDigits(units%1e8)
	length := len("0.") + decimals - bits.LeadingZeros64(last)/8
	if last == 0 {
		if length = len("0.000") - bits.LeadingZeros32(uint32(first))/8; length == len("0.") {
			length--
		}
	}
	text = slices.Grow(text, len("-0.")+decimals)
	room, negative := text[len(text):cap(text)], int(stored>>31)
	room[0] = '-'
	binary.LittleEndian.PutUint64(room[negative:], first&0xff|first>>8<<16|0x3030302e30)
	binary.LittleEndian.PutUint64(room[negative+len("0.000"):], last|0x3030303030303030)
	return text[:len(text)+negative+length]
}

// eightDigits gives each decimal digit of n < 10⁸ a byte, the first being the lowest.
func eightDigits(n uint64) uint64 {
	// Each step halves every group, dividing by a product and a shift.
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f0000007f
	pairs := hundreds | (fours-100*hundreds)<<16
	tens := pairs * 103 >> 10 & 0x000f000f000f000f
	return tens | (pairs-10*tens)<<8
}
