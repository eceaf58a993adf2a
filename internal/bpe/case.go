package bpe

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A folded vocabulary holds words in lower case, so that "Ritonavir", "ritonavir" and "RITONAVIR" share their
// pieces. A mark after a run of cased letters restores its capitals, and merges with them like any character.
const (
	titleMark = 0x0e // the run's first letter is a capital
	upperMark = 0x0f // all of them are
	// Where the text itself holds one of those two bytes, it is moved up this far, to one that UTF-8 never uses.
	markEscape = 0xf0
)

func isCased(r rune) bool { return unicode.IsLower(r) || unicode.IsUpper(r) }

// restore is the run of letters that a mark makes of a folded one.
func restore(run string, mark byte) string {
	if mark == upperMark {
		return strings.ToUpper(run)
	}
	_, size := utf8.DecodeRuneInString(run)
	return strings.ToUpper(run[:size]) + run[size:]
}

// fold rewrites each run of letters that a mark would restore exactly. Others, such as "iPhone", stay.
func fold(word string) string {
	var folded []byte
	for word != "" {
		rest := strings.TrimLeftFunc(word, isCased)
		if run := word[:len(word)-len(rest)]; run != "" {
			folded, word = appendFolded(folded, run), rest
			continue
		}
		_, size := utf8.DecodeRuneInString(word)
		folded, word = append(folded, word[:size]...), word[size:]
		if last := &folded[len(folded)-1]; *last == titleMark || *last == upperMark {
			*last += markEscape
		}
	}
	return string(folded)
}

func appendFolded(dst []byte, run string) []byte {
	if lower := strings.ToLower(run); lower != run {
		for _, mark := range []byte{titleMark, upperMark} {
			if restore(lower, mark) == run {
				return append(append(dst, lower...), mark)
			}
		}
	}
	return append(dst, run...)
}

// unfold undoes fold. A mark that follows no letter is dropped.
func unfold(text string) string {
	var out strings.Builder
	start := 0
	for i := range len(text) {
		switch b := text[i]; b {
		case titleMark, upperMark:
			before := strings.TrimRightFunc(text[start:i], isCased)
			out.WriteString(before)
			out.WriteString(restore(text[start+len(before):i], b))
		case titleMark + markEscape, upperMark + markEscape:
			out.WriteString(text[start:i])
			out.WriteByte(b - markEscape)
		default:
			continue
		}
		start = i + 1
	}
	out.WriteString(text[start:])
	return out.String()
}

// foldAll folds counted words. Those that then hold an escape are left out, as they are not UTF-8.
func foldAll(counts []wordCount) []wordCount {
	folded := counts[:0]
	for _, w := range counts {
		if w.word = fold(w.word); utf8.ValidString(w.word) {
			folded = append(folded, w)
		}
	}
	return folded
}
