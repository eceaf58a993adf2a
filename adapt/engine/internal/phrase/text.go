package phrase

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/godali/godali/internal/token"
)

type kind uint8

const (
	plain     kind = iota // letters and digits
	mark                  // punctuation or a symbol
	character             // one of a script without spaces
)

// A word is the unit of translation.
type word struct {
	text        string
	given       string // its translation, if it is a glossary's term
	end         int    // the byte after it in its line
	kind        kind
	left, right bool // a mark that touches the word on that side
	closes      bool // it ends a sentence, and another follows
}

// These stand in a word's form. They are control characters, which no word holds.
const (
	touch = "\x01" // on the side where a mark touches its neighbour
	gap   = "\x02" // a space between two characters, as a word of its own
)

// wide is where the marks of Chinese and Japanese start, which take no spaces.
const wide = "\u3000"

func kindOf(text string) kind {
	switch {
	case token.IsPunct(text):
		return mark
	case token.IsUnspaced(text):
		return character
	}
	return plain
}

// split appends the words of line[from:to] to those before them.
func split(words []word, line string, from, to int) []word {
	for t := range token.Split(line[from:to]) {
		from += len(t.Space) + len(t.Text)
		k := kindOf(t.Text)
		for rest := t.Text; rest != ""; {
			size := len(rest)
			if k == character {
				_, size = utf8.DecodeRuneInString(rest)
				size = len(rest) - len(strings.TrimLeftFunc(rest[size:], isAccent))
			}
			words = add(words, word{text: rest[:size], end: from - len(rest) + size, kind: k}, line)
			rest = rest[size:]
		}
	}
	return words
}

func splitLine(line string) []word { return split(nil, line, 0, len(line)) }

func isAccent(r rune) bool { return !unicode.IsLetter(r) }

// add appends a word of the line. Where two touch, a mark records it, and letters and digits become one word: CYP3A4.
func add(words []word, w word, line string) []word {
	if r, _ := utf8.DecodeRuneInString(w.text); w.kind == mark && w.text >= wide && unicode.IsPunct(r) {
		w.left, w.right = true, true
	}
	if len(words) == 0 || words[len(words)-1].end != w.end-len(w.text) {
		return append(words, w)
	}
	switch last := &words[len(words)-1]; {
	case w.kind == mark:
		w.left = true
	case last.kind == mark:
		last.right = true
	case last.kind == plain && w.kind == plain && last.given == "" && w.given == "":
		last.text, last.end = line[last.end-len(last.text):w.end], w.end
		return words
	}
	return append(words, w)
}

// splitTarget is split for a whole line that must come out again with its spaces.
func splitTarget(words []word, line string) []word {
	words = split(words, line, 0, len(line))
	parted := func(i int) bool {
		return words[i-1].kind == character && words[i].kind == character && words[i-1].end < words[i].end-len(words[i].text)
	}
	gaps, n := 0, len(words)
	for i := 1; i < n; i++ {
		if parted(i) {
			gaps++
		}
	}
	words = slices.Grow(words, gaps)[:n+gaps]
	for i := n - 1; gaps > 0; i-- {
		if words[i+gaps] = words[i]; parted(i) {
			gaps--
			words[i+gaps] = parseForm(touch + gap + touch)
		}
	}
	return words
}

// form is a target word as the models know it: with its case, and with how it touches its neighbours.
func (w *word) form() string {
	form := w.text
	if w.left {
		form = touch + form
	}
	if w.right {
		form += touch
	}
	return form
}

func parseForm(form string) (w word) {
	w.text, w.left = strings.CutPrefix(form, touch)
	w.text, w.right = strings.CutSuffix(w.text, touch)
	w.kind = kindOf(w.text)
	return w
}

// key is a source word as the table knows it. What follows a mark tells a hyphen from a dash, and an opening quote from a closing one.
func (w *word) key() string {
	if w.right {
		return w.text + touch
	}
	return token.Fold(w.text)
}

// firstWord is the index of the first word that is not a mark, or -1.
func firstWord(words []word) int {
	return slices.IndexFunc(words, func(w word) bool { return w.kind != mark })
}

func startsWith(text string, is func(rune) bool) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return is(r)
}

// inCapitals reports whether a line is all in capitals, and longer than an abbreviation.
func inCapitals(line string) bool {
	const longestAbbreviation = 5
	capitals := 0
	for _, r := range line {
		if unicode.IsUpper(r) {
			capitals++
		} else if unicode.IsLetter(r) && r != 'ß' {
			return false
		}
	}
	return capitals > longestAbbreviation
}

func capitalise(text string) string {
	if r, size := utf8.DecodeRuneInString(text); unicode.IsLower(r) && !strings.ContainsFunc(text, unicode.IsUpper) {
		return string(unicode.ToTitle(r)) + text[size:]
	}
	return text
}
