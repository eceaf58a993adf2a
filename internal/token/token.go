// Package token splits text into words, numbers and punctuation without losing
// a byte, and paragraphs into sentences. It knows no particular language.
package token

import (
	"iter"
	"math/bits"
	"unicode/utf8"
)

// Token is a word, a number, or one punctuation mark or symbol.
type Token struct {
	Text  string
	Space string // the white space before Text
}

// maxClitic is the most letters that an apostrophe joins to the word before it.
const maxClitic = 2

// Split yields the tokens of a line. Their Space and Text, concatenated, are the
// line, so a line that ends in white space ends in a token with an empty Text.
//
// A hyphen is a token. A point or comma between digits belongs to the number. An
// apostrophe stays in a word if one or two letters follow it (we'll, geht's) and
// is a token otherwise (l'homme).
func Split(line string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for i := 0; i < len(line); {
			start, end := next(line, i)
			if !yield(Token{Text: line[start:end], Space: line[i:start]}) {
				return
			}
			i = end
		}
	}
}

// Folded yields the case-folded tokens of a line. They may share the
// line's memory, or that of one copy of it, so clone those that are kept.
func Folded(line string) iter.Seq[string] {
	return func(yield func(string) bool) {
		// No character changes its class with its case, so most lines can be folded whole.
		text, folded := lower(line)
		for start, end := next(text, 0); start < end; start, end = next(text, end) {
			word := text[start:end]
			if !folded {
				word = Fold(word)
			}
			if !yield(word) {
				return
			}
		}
	}
}

// Words appends to dst what [Folded] yields.
func Words(dst []string, line string) []string {
	for word := range Folded(line) {
		dst = append(dst, word)
	}
	return dst
}

// IsPunct reports whether a token is punctuation or a symbol: it is not empty
// and holds no letter or digit.
func IsPunct(token string) bool {
	return token != "" && !isASCIILetter(token[0]) && !hasLetterOrDigit(token)
}

func hasLetterOrDigit(token string) bool {
	for _, r := range token {
		if c := classOf(r); c == letter || c == unspaced || c == digit {
			return true
		}
	}
	return false
}

// IsNumber reports whether a token of Split is a number.
func IsNumber(token string) bool {
	c, _ := classAt(token, 0)
	return c == digit
}

// HasUnspaced reports whether a line holds a script that puts no spaces between words.
func HasUnspaced(line string) bool {
	for i := 0; i < len(line); i += 8 {
		x := eight(line, i)
		for starts := x & (x << 1) & (x << 2) & topBits; starts != 0; starts &= starts - 1 { // of characters of three bytes or more
			if IsUnspaced(line[i+bits.TrailingZeros64(starts)/8:]) {
				return true
			}
		}
	}
	return false
}

// IsUnspaced reports whether a token of Split is in a script that puts no spaces between words.
func IsUnspaced(token string) bool {
	c, _ := classAt(token, 0)
	return c == unspaced
}

// next returns the bounds of the first token at or after s[i], which are both
// len(s) if only white space is left.
func next(s string, i int) (start, end int) {
	for i < len(s) {
		if s[i] == ' ' {
			i++
			continue
		}
		if isASCIILetter(s[i]) {
			for end = i; ; {
				n := leading(between(eight(s, end)|caseBits, 'a', 'z'))
				if end += n; n < 8 {
					break
				}
			}
			if end < len(s) && (s[end] >= utf8.RuneSelf || s[end] == '\'') {
				end = tokenEnd(s, end, letter)
			}
			return i, end
		}
		c, size := classAt(s, i)
		if c == symbol && (i+size == len(s) || s[i+size] < utf8.RuneSelf) { // no mark follows
			return i, i + size
		}
		if c != space {
			return i, tokenEnd(s, i+size, c)
		}
		i += size
	}
	return i, i
}

// tokenEnd returns the end of a token of the given kind that has reached s[i].
func tokenEnd(s string, i int, kind class) int {
	for {
		i = runEnd(s, i, kind)
		joined := joinerEnd(s, i, kind)
		if joined == i {
			return i
		}
		i = joined
	}
}

// runEnd skips marks and, unless kind is symbol, more characters of that kind.
func runEnd(s string, i int, kind class) int {
	if kind == symbol {
		kind = mark
	}
	for i < len(s) {
		if b := s[i]; b < utf8.RuneSelf {
			if latin1[b] != kind {
				break
			}
			i++
			continue
		}
		if kind == unspaced && startsWithHan(s[i:]) {
			i += 3
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if c := classOf(r); c != kind && c != mark {
			break
		}
		i += size
	}
	return i
}

// joinerEnd skips a separator at s[i] that lies inside a number or a word.
func joinerEnd(s string, i int, kind class) int {
	if kind != digit && kind != letter || i == len(s) || s[i] == ' ' {
		return i
	}
	r, size := utf8.DecodeRuneInString(s[i:])
	after := i + size
	if c, _ := classAt(s, after); c != kind {
		return i
	}
	switch {
	case kind == digit && (r == '.' || r == ','):
		return after
	case kind == letter && (r == '\'' || r == '’'):
		if utf8.RuneCountInString(s[after:runEnd(s, after, letter)]) <= maxClitic {
			return after
		}
	}
	return i
}
