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
	top, upper := units/1e8, units/1e4
	first, last := uint64(fourDigits[top]), uint64(fourDigits[upper-top*1e4])|uint64(fourDigits[units-upper*1e4])<<32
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

// fourDigits gives each decimal digit of its index a byte, the first being the lowest.
var fourDigits = func() (table [1e4]uint32) {
	for n := 1; n < len(table); n++ {
		table[n] = table[n/10]>>8 | uint32(n%10)<<24
	}
	return table
}()
