package bpe

import (
	"iter"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/godali/godali/internal/token"
)

// words yields the stretches of " "+line that merges stay within: each token with
// the one space before it, and any other white space. Numbers are cut into
// characters, so that a digit is the same piece in every number and a model can
// copy numbers that it has never seen.
func words(line string) iter.Seq[string] { return wordsOfSpaced(" " + line) }

// wordsOfSpaced is words for a line that has been given its space.
func wordsOfSpaced(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if text == " " {
			return
		}
		end := 0
		for t := range token.Split(text) {
			gap := strings.TrimSuffix(t.Space, " ")
			if gap != "" && !yield(gap) {
				return
			}
			start := end + len(gap)
			end += len(t.Space) + len(t.Text)
			if token.IsNumber(t.Text) {
				number := end - len(t.Text)
				for i := range t.Text {
					if i == 0 {
						continue
					}
					if !yield(text[start : number+i]) {
						return
					}
					start = number + i
				}
			}
			if start < end && !yield(text[start:end]) {
				return
			}
		}
	}
}

// Encoder turns lines into ids. It caches words, so each goroutine needs its own.
type Encoder struct {
	merger
	model   *Model
	cache   cache
	ids     []int32
	line    []byte
	waiting [64]string // words that are looked up together
}

// NewEncoder returns an Encoder for m.
func (m *Model) NewEncoder() *Encoder { return &Encoder{model: m} }

// Encode appends the ids of a line to dst, without BOS or EOS. A line is encoded
// as if a space preceded it, except that an empty line has no ids.
func (e *Encoder) Encode(dst []int32, line string) []int32 {
	e.line = append(append(e.line[:0], ' '), line...)
	waiting := e.waiting[:0]
	for word := range wordsOfSpaced(unsafe.String(&e.line[0], len(e.line))) { // the cache copies what it keeps
		if waiting = append(waiting, word); len(waiting) == len(e.waiting) {
			dst, waiting = e.cache.appendWords(dst, waiting, e.segment), waiting[:0]
		}
	}
	return e.cache.appendWords(dst, waiting, e.segment)
}

// Units appends the parts of a word, with no space before it, cut where its pieces end, except inside a character.
// The vocabulary must not be folded.
func (e *Encoder) Units(units []string, word string) []string {
	e.ids = e.cache.appendWord(e.ids[:0], word, e.segment)
	start, end := 0, 0
	for _, id := range e.ids {
		if end += len(e.model.pieces[id]); end == len(word) || utf8.RuneStart(word[end]) {
			units, start = append(units, word[start:end]), end
		}
	}
	return units
}

// segment appends the ids of a word.
func (e *Encoder) segment(dst []int32, word string) []int32 {
	if e.model.spec.Folded {
		word = fold(word)
	}
	e.spell(word)
	e.apply(&e.model.merges)
	for i := int32(0); i != none; i = e.chain[i].next {
		dst = append(dst, e.chain[i].id)
	}
	return dst
}

// spell fills the chain with a word's characters, or their bytes where the alphabet lacks them.
func (e *Encoder) spell(word string) {
	e.chain = e.chain[:0]
	for i := 0; i < len(word); {
		id, size := firstByte+int32(word[i]), 1
		if r, n := utf8.DecodeRuneInString(word[i:]); n > 1 {
			if char := e.model.chars.Get(uint64(r)); char != 0 {
				id, size = char, n
			}
		}
		e.chain.add(id, 0, 0)
		i += size
	}
}
