package token

import (
	"sync/atomic"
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

// A page holds the classes of consecutive characters.
type page [256]class

var (
	latin1 = newPage(0)
	pages  [(unicode.MaxRune + 1) / len(page{})]atomic.Pointer[page] // each filled when it is first needed
)

func newPage(first rune) (p page) {
	for i := range p {
		p[i] = classify(first + rune(i))
	}
	return p
}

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
	if 0x4e00 <= r && r <= 0x9fff { // most Han, whose many pages are not worth filling
		return unspaced
	}
	p := pages[r>>8].Load()
	if p == nil {
		p = new(newPage(r &^ 0xff))
		pages[r>>8].Store(p)
	}
	return p[byte(r)]
}

// startsWithHan tells most Han characters, U+4E00 to U+9FFF, from their three bytes.
func startsWithHan(s string) bool {
	return len(s) >= 3 && (uint16(s[0])<<8|uint16(s[1]))-0xe4b8 <= 0xe9bf-0xe4b8 && s[1]&0xc0 == 0x80 && s[2]&0xc0 == 0x80
}

// classAt returns the class and length of the character at s[i]. The end of s,
// like a byte that is not UTF-8, counts as a symbol.
func classAt(s string, i int) (class, int) {
	if i < len(s) && s[i] < utf8.RuneSelf {
		return latin1[s[i]], 1
	}
	r, size := utf8.DecodeRuneInString(s[i:])
	return classOf(r), size
}
