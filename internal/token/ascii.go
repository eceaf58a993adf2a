package token

import (
	"encoding/binary"
	"math/bits"
)

// ASCII is read eight bytes at a time, in one number whose lowest byte is the first. A test on them sets the top bit of each byte that passes.
const (
	eachByte = 0x0101010101010101
	topBits  = 0x80 * eachByte
	caseBits = 0x20 * eachByte
)

func isASCIILetter(b byte) bool { return (b|0x20)-'a' < 26 }

// eight returns the bytes from s[i] on, with zeros past the end.
func eight(s string, i int) (x uint64) {
	if len(s) >= 8 {
		at := min(i, len(s)-8)
		return binary.LittleEndian.Uint64([]byte(s[at:])) >> (8 * uint(i-at))
	}
	for j := len(s) - 1; j >= i; j-- {
		x = x<<8 | uint64(s[j])
	}
	return x
}

// between tests for the ASCII characters from first to last.
func between(x, first, last uint64) uint64 {
	low := x &^ topBits
	return (low + (0x80-first)*eachByte) &^ (low + (0x7f-last)*eachByte) &^ x & topBits
}

// leading counts the bytes before the first that failed a test.
func leading(passed uint64) int { return bits.TrailingZeros64(^passed&topBits) / 8 }
