package token

import (
	"encoding/binary"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// Fold lower-cases a word. Unlike Unicode case folding it keeps the spelling:
// "ß" stays, and a Greek word ends in "ς".
func Fold(word string) string {
	if folded, ok := lower(word); ok {
		return folded
	}
	return cases.Lower(language.Und).String(word)
}

// lower is strings.ToLower, but leaves s as it is if it holds a "Σ", whose small form depends on its place in a word.
func lower(s string) (_ string, ok bool) {
	var out []byte // nil while nothing has changed
	for i := 0; i < len(s); {
		x := eight(s, i)
		n, capitals := min(leading(^x), len(s)-i), between(x, 'A', 'Z')
		if out == nil && capitals != 0 {
			out = append(make([]byte, 0, len(s)+8), s[:i]...)
		}
		if out != nil {
			out = binary.LittleEndian.AppendUint64(out, x|capitals>>2)[:len(out)+n]
		}
		for i += n; i < len(s) && s[i] >= utf8.RuneSelf; {
			r, size := utf8.DecodeRuneInString(s[i:])
			if r == 'Σ' {
				return s, false
			}
			small := lowerRune(r)
			if out == nil && (small != r || size == 1) {
				out = append(make([]byte, 0, len(s)+8), s[:i]...)
			}
			if i += size; out != nil {
				out = utf8.AppendRune(out, small)
			}
		}
	}
	if out == nil {
		return s, true
	}
	return unsafe.String(unsafe.SliceData(out), len(out)), true
}

// lowerRune spares the commonest characters a search of Unicode's table.
func lowerRune(r rune) rune {
	if 'ß' <= r && r <= 'ÿ' || 'а' <= r && r <= 'џ' || '⺀' <= r && r <= 0x9fff {
		return r
	}
	return unicode.ToLower(r)
}
