package byteset

import (
	"slices"

	"golang.org/x/sys/cpu"
)

// appendWide is AppendPlaces for as many whole steps of 64 bytes as there are, and returns the number of bytes done.
func (s *Set) appendWide(places []int32, text string) (_ []int32, done int) {
	const step, piece, overrun = 64, 2048, 4
	starts := len(text) - (longest - 1)
	for cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && starts-done >= step {
		n := min(starts-done, piece) &^ (step - 1)
		places = slices.Grow(places, n+overrun)
		found := findAVX2(&s.allowed, s.single, places[len(places):cap(places)], text[done:done+n], done)
		places, done = places[:len(places)+found], done+n
	}
	return places, done
}

// findAVX2 writes base + i for each pattern that starts at text[i], and up to four more numbers, which mean nothing.
// It may read two bytes past the text.
//
//go:noescape
func findAVX2(allowed *[longest][2][16]byte, single bool, places []int32, text string, base int) (found int)
