package token

import (
	"unicode"
	"unicode/utf8"
)

// class is the part that a character plays in a token.
type class uint8

const (
	symbol   class = iota // a token by itself
	space                 // white space, zero-width space and control characters
	letter                // of a script that puts spaces between words
	unspaced              // a letter of a script that does not; never in one token with a letter
	digit
	mark // accents, joiners and variation selectors: they continue any token
)

const zeroWidthSpace = '\u200b'

var unspacedScripts = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
	// Kana length and voicing signs, which Unicode assigns to no one script.
	{R16: []unicode.Range16{{Lo: 0x30fc, Hi: 0x30fc, Stride: 1}, {Lo: 0xff70, Hi: 0xff70, Stride: 1}, {Lo: 0xff9e, Hi: 0xff9f, Stride: 1}}},
}

// smallClass holds the class of every character of one or two bytes.
var smallClass = func() (table [0x800]class) {
	for r := range table {
		table[r] = classify(rune(r))
	}
	return table
}()

func classify(r rune) class {
	switch {
	case unicode.IsLetter(r):
		if unicode.In(r, unspacedScripts...) {
			return unspaced
		}
		return letter
	case unicode.IsDigit(r):
		return digit
	case unicode.IsSpace(r), unicode.IsControl(r), r == zeroWidthSpace:
		return space
	case unicode.In(r, unicode.M, unicode.Cf):
		return mark
	}
	return symbol
}

func classOf(r rune) class {
	switch {
	case int(r) < len(smallClass):
		return smallClass[r]
	case 0x4e00 <= r && r <= 0x9fff, 0x3041 <= r && r <= 0x3096, 0x30a1 <= r && r <= 0x30fa: // most Han and kana
		return unspaced
	}
	return classify(r)
}

// classAt returns the class and length of the character at s[i]. The end of s,
// like a byte that is not UTF-8, counts as a symbol.
func classAt(s string, i int) (class, int) {
	r, size := utf8.DecodeRuneInString(s[i:])
	return classOf(r), size
}
