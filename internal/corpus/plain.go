package corpus

import (
	"unicode/utf8"

	"github.com/godali/godali/internal/byteset"
)

// plainRunes has a bit for each character of the commonest scripts that never combines. Text of these alone is in NFC.
var plainRunes = func() (bits [1 << 16 / 64]uint64) {
	for _, span := range [][2]int{
		{0, 0x2ff},                                           // Latin
		{0x388, 0x482},                                       // Greek and Cyrillic
		{0x2002, 0x20bf},                                     // dashes, curly quotes and the like
		{0x3000, 0x3029}, {0x3030, 0x3098}, {0x309b, 0x9fff}, // kana, their punctuation, and Han
		{0xac00, 0xd7a3}, // Hangul
		{0xff00, 0xffee}, // full and half width
	} {
		for r := span[0]; r <= span[1]; r = r | 63 + 1 {
			bits[r/64] |= (2<<(min(r|63, span[1])-r) - 1) << (r % 64)
		}
	}
	return bits
}()

// mixedLeads are the first bytes of UTF-8 that not only plain characters have.
var mixedLeads = byteset.Of(func(b byte) bool {
	return b >= 0xcc && b != 0xd0 && b != 0xd1 && (b < 0xe4 || b > 0xe9) && b != 0xeb && b != 0xec
})

// findDoubts gives the place of each character of valid text that is not plain, in the memory of places.
func findDoubts(places []int32, text string) []int32 {
	places = mixedLeads.AppendPlaces(places[:0], text)
	doubts := places[:0]
	for _, at := range places {
		var r rune
		if c := text[at:]; c[0]>>4 == 0xe { // of three bytes, as nearly all are
			r = rune(c[0]&0xf)<<12 | rune(c[1]&0x3f)<<6 | rune(c[2]&0x3f)
		} else {
			r, _ = utf8.DecodeRuneInString(c)
		}
		if r > 0xffff || plainRunes[r>>6]>>(r&63)&1 == 0 {
			doubts = append(doubts, at)
		}
	}
	return doubts
}
