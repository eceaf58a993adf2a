package bpe

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	spaceSign = '▁'
	titleSign = '↑'
	upperSign = '⇑'
	// longSolidus would fuse with the ">" of an escape when the text is normalised.
	longSolidus = '\u0338'
)

// Names returns a distinct, printable name without white space for each id. A space
// is written "▁", and the marks of a folded vocabulary "↑" and "⇑"; a lone byte, and each byte of
// a real such sign or of an invisible character, is written as in "<0x09>".
// No learnt piece looks like such an escape
// or like a reserved name, because "<" is a token by itself.
func (m *Model) Names() []string {
	names := []string{Pad: "<pad>", BOS: "<s>", EOS: "</s>"}
	for _, piece := range m.pieces[firstByte:] {
		names = append(names, name(piece, m.spec.Folded))
	}
	return names
}

func name(piece string, folded bool) string {
	var b strings.Builder
	for piece != "" {
		r, size := utf8.DecodeRuneInString(piece)
		switch {
		case r == ' ':
			b.WriteRune(spaceSign)
		case folded && r == titleMark:
			b.WriteRune(titleSign)
		case folded && r == upperMark:
			b.WriteRune(upperSign)
		case folded && (r == titleSign || r == upperSign), r == spaceSign, r == longSolidus, r == utf8.RuneError, !unicode.IsPrint(r):
			for i := range size {
				fmt.Fprintf(&b, "<0x%02X>", piece[i])
			}
		default:
			b.WriteRune(r)
		}
		piece = piece[size:]
	}
	return b.String()
}
