package gonmt

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/godali/godali/internal/token"
)

// A splitter turns a line into source sentences that a model can take.
type splitter struct {
	encoder   textEncoder
	eos       int32
	maxLength int    // in subwords, with the EOS
	tag       string // that starts the line, and so each of its parts
}

// split appends the line's parts to sources: the whole line if it fits, or else its sentences.
func (s splitter) split(sources [][]int32, line string) [][]int32 {
	if tagged, ok := s.encoder.(interface{ Tag(string) string }); ok {
		line = strings.TrimSpace(line)
		s.tag = tagged.Tag(line)
		line = line[len(s.tag):]
	}
	if whole := s.halve(nil, line, false); whole != nil {
		return append(sources, whole...)
	}
	for sentence := range token.Sentences(line) {
		sources = s.halve(sources, sentence, true)
	}
	return sources
}

// halve appends text to sources unless it is blank. If it is too long, it is left out or else cut in two.
func (s splitter) halve(sources [][]int32, text string, cut bool) [][]int32 {
	if text = strings.TrimSpace(text); text == "" {
		return sources
	}
	ids := s.encoder.Encode(nil, s.tag+text)
	switch {
	case len(ids) < s.maxLength:
	case !cut:
		return sources
	case utf8.RuneCountInString(text) > 1:
		at := cutPoint(text)
		return s.halve(s.halve(sources, text[:at], cut), text[at:], cut)
	default: // one character of many bytes, and a model of hardly any length
		for part := range slices.Chunk(ids, s.maxLength-1) {
			sources = append(sources, append(part, s.eos))
		}
		return sources
	}
	return append(sources, append(ids, s.eos))
}

// cutPoint finds where to cut a text of two or more characters: near the middle, and best after
// punctuation or at a space.
func cutPoint(text string) int {
	best, bestCost := 0, 0
	var previous rune
	for i, r := range text {
		cost := max(i-len(text)/2, len(text)/2-i)
		switch {
		case unicode.Is(unicode.Terminal_Punctuation, previous) && (unicode.IsSpace(r) || previous >= '\u3000'):
		case unicode.IsSpace(r):
			cost += len(text) / 4
		default:
			cost += len(text) / 2
		}
		if i > 0 && (best == 0 || cost < bestCost) {
			best, bestCost = i, cost
		}
		previous = r
	}
	return best
}

// A window is the lines that are translated together.
type window struct {
	splitter
	sources [][]int32
	parts   []int // how many sources each line has
	tokens  int
}

func (w *window) add(line string) {
	before := len(w.sources)
	w.sources = w.split(w.sources, line)
	w.parts = append(w.parts, len(w.sources)-before)
	for _, ids := range w.sources[before:] {
		w.tokens += len(ids)
	}
}

// join yields each line's translation, given those of the sources.
func (w *window) join(subwords tokenizer, translations [][]int32) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, n := range w.parts {
			// Every sentence starts with a space, which Decode drops only from the first.
			if !yield(strings.TrimSpace(subwords.decode(targetSide, slices.Concat(translations[:n]...)))) {
				return
			}
			translations = translations[n:]
		}
	}
}
