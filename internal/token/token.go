// Package token splits text into words, numbers and punctuation without losing
// a byte, and paragraphs into sentences. It knows no particular language.
package token

import (
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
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

// Words appends the case-folded tokens of a line to dst. They may share the
// line's memory, so clone those that are kept.
func Words(dst []string, line string) []string {
	for t := range Split(line) {
		if t.Text != "" {
			dst = append(dst, Fold(t.Text))
		}
	}
	return dst
}

// Fold lower-cases a word. Unlike Unicode case folding it keeps the spelling:
// "ß" stays, and a Greek word ends in "ς".
func Fold(word string) string {
	lower := strings.ToLower(word)
	if lower != word && strings.Contains(word, "Σ") {
		return cases.Lower(language.Und).String(word)
	}
	return lower
}

// IsPunct reports whether a token is punctuation or a symbol: it is not empty
// and holds no letter or digit.
func IsPunct(token string) bool {
	for _, r := range token {
		if c := classOf(r); c == letter || c == unspaced || c == digit {
			return false
		}
	}
	return token != ""
}

// IsNumber reports whether a token of Split is a number.
func IsNumber(token string) bool {
	c, _ := classAt(token, 0)
	return c == digit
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
		c, size := classAt(s, i)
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
			if smallClass[b] != kind {
				break
			}
			i++
			continue
		}
		c, size := classAt(s, i)
		if c != kind && c != mark {
			break
		}
		i += size
	}
	return i
}

// joinerEnd skips a separator at s[i] that lies inside a number or a word.
func joinerEnd(s string, i int, kind class) int {
	if i == len(s) || s[i] == ' ' {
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
