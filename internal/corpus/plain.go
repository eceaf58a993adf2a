package corpus

import (
	"slices"
	"unicode/utf8"

	"github.com/godali/godali/internal/byteset"
)

// neverCombines is true of most characters of the commonest scripts. Text of these alone is in NFC.
func neverCombines(r rune) bool {
	return r < 0x300 || // Latin
		0x388 <= r && r <= 0x482 || // Greek and Cyrillic
		0x2002 <= r && r <= 0x20bf || // dashes, curly quotes and the like
		0x3000 <= r && r <= 0x3029 || 0x3030 <= r && r <= 0x3098 || 0x309b <= r && r <= 0x9fff || // kana, their punctuation, and Han
		0xac00 <= r && r <= 0xd7a3 || // Hangul
		0xff00 <= r && r <= 0xffee // full and half width
}

// unusual starts the UTF-8 of every other character, and of few of those.
var unusual = byteset.Of(
	"c[cdef]", "d[23456789abcdef]", "e[012ad]", "e3 80 a[abcdef]", "e3 82 9[9a]", "ef [89a]?", "ef b[0123456789abf]", "f?",
)

// findDoubts gives the place of each character of valid text that may combine, in the memory of places.
func findDoubts(places []int32, text string) []int32 {
	return slices.DeleteFunc(unusual.AppendPlaces(places[:0], text), func(at int32) bool {
		r, _ := utf8.DecodeRuneInString(text[at:])
		return neverCombines(r)
	})
}
