// Package byteset lists where certain bytes, or short runs of them, lie in a text: 64 places at a time where the processor has AVX2.
// For bytes that come every few dozen, as line ends do, that is several times as fast as a search for each.
package byteset

import "strings"

const longest = 3 // pattern

// A Set is up to eight patterns.
type Set struct {
	allowed [longest][2][16]byte // by place in the run, half of the byte and its value: a bit for each pattern
	single  bool                 // no pattern is longer than a byte
}

// Of makes a set. A pattern is up to three bytes in hexadecimal, in which ? stands for any digit
// and brackets for any of those inside: "0a", or "e3 8? a[abc]".
func Of(patterns ...string) *Set {
	const hexadecimal = "0123456789abcdef"
	if len(patterns) > 8 {
		panic("byteset: more than eight patterns")
	}
	s := &Set{single: !strings.Contains(strings.Join(patterns, ""), " ")}
	for bit, pattern := range patterns {
		rest := strings.ReplaceAll(pattern, " ", "")
		for half := range 2 * longest {
			digits := hexadecimal
			switch {
			case rest == "":
			case rest[0] == '?':
				rest = rest[1:]
			case rest[0] == '[':
				digits, rest, _ = strings.Cut(rest[1:], "]")
			default:
				digits, rest = rest[:1], rest[1:]
			}
			for i := range len(digits) {
				s.allowed[half/2][half%2][strings.IndexByte(hexadecimal, digits[i])] |= 1 << bit
			}
		}
	}
	return s
}

// AppendPlaces appends each index at which a pattern starts. The text is shorter than 2 GiB, and counts as followed by zeros.
func (s *Set) AppendPlaces(places []int32, text string) []int32 {
	places, done := s.appendWide(places, text)
	for i := done; i < len(text); i++ {
		matching := byte(0xff)
		for k := 0; k < longest && matching != 0; k++ {
			var b byte
			if i+k < len(text) {
				b = text[i+k]
			}
			matching &= s.allowed[k][0][b>>4] & s.allowed[k][1][b&15]
		}
		if matching != 0 {
			places = append(places, int32(i))
		}
	}
	return places
}
