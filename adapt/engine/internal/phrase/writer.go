package phrase

import (
	"strings"
	"unicode"
)

// A style is what most of the target's training text does.
type style struct {
	Capitals     bool `json:"capitals"`      // a sentence starts with one
	PartsScripts bool `json:"parts_scripts"` // a space stands between a character and letters or digits
}

// A writer joins target words into a line.
type writer struct {
	style
	text     []byte
	last     word
	opening  bool // the next word starts a sentence
	capitals bool // the whole line is in capitals
}

// writerFor starts the translation of a line, whose case it follows.
func (s style) writerFor(line string, source []word) writer {
	first := firstWord(source)
	return writer{style: s, capitals: inCapitals(line), opening: first >= 0 && !startsWith(source[first].text, unicode.IsLower)}
}

func (w *writer) write(next *word) {
	text := next.text
	switch {
	case text == gap:
		text = " "
	case w.capitals:
		text = strings.ToUpper(text)
	case w.opening && w.Capitals:
		text = capitalise(text)
	}
	w.put(text, next, next)
	w.opening = w.opening && next.kind == mark
}

// writeTerm writes a glossary's translation as it is given. Its words decide only the spaces around it.
func (w *writer) writeTerm(text string, words []word) {
	w.put(text, &words[0], &words[len(words)-1])
	w.opening = w.opening && firstWord(words) < 0
}

func (w *writer) put(text string, first, last *word) {
	if len(w.text) > 0 && w.spaced(first) {
		w.text = append(w.text, ' ')
	}
	w.text, w.last = append(w.text, text...), *last
}

func (w *writer) spaced(next *word) bool {
	switch a, b := w.last.kind, next.kind; {
	case w.last.right || next.left || a == character && b == character:
		return false
	case a != b && a != mark && b != mark:
		return w.PartsScripts
	}
	return true
}

func (w *writer) String() string { return strings.TrimSpace(string(w.text)) }
