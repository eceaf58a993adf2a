// Package byteset lists where certain bytes lie in a text, 64 bytes at a time where the processor has AVX2.
// For bytes that come every few dozen, as line ends do, that is several times as fast as a search for each.
package byteset

import "slices"

// A Set holds the byte b if low[b&15] and high[b>>4] share a bit.
type Set struct{ low, high [16]byte }

// Of returns the set of the bytes that member is true of. Laid out 16 to a row, they may form at most 8 different rows.
func Of(member func(b byte) bool) *Set {
	var s Set
	var rows []uint16
	for high := range 16 {
		var row uint16
		for low := range 16 {
			if member(byte(high<<4 | low)) {
				row |= 1 << low
			}
		}
		if !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
		if len(rows) > 8 {
			panic("byteset: more than 8 different rows")
		}
		s.high[high] = 1 << slices.Index(rows, row)
		for low := range 16 {
			s.low[low] |= s.high[high] * byte(row>>low&1)
		}
	}
	return &s
}

// AppendPlaces appends the index of each byte of text that is in the set. The text is shorter than 2 GiB.
func (s *Set) AppendPlaces(places []int32, text string) []int32 {
	places, done := s.appendWide(places, text)
	for i := done; i < len(text); i++ {
		if s.low[text[i]&15]&s.high[text[i]>>4] != 0 {
			places = append(places, int32(i))
		}
	}
	return places
}
