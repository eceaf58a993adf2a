// Package ngram is an interpolated modified Kneser-Ney language model (Chen and Goodman 1998),
// estimated as KenLM's lmplz does with --discount_fallback.
//
// A model is an automaton. Its states are the contexts that occur in the training text, and each is
// a block of one array: a head, then a hash table of the words that follow the context. Most
// blocks fit a cache line, so a query costs about one memory access for each time it backs off.
package ngram

import (
	"github.com/godali/godali/internal/raw"
	"github.com/godali/godali/internal/wordid"
)

const (
	// DefaultOrder is the usual length of the longest n-grams.
	DefaultOrder = 5
	// MaxOrder is the highest order.
	MaxOrder = 6
	// Unknown is the id of every word that the training text lacks.
	Unknown int32 = 0

	boundary  int32 = 1 // ends a sentence, and in the training text also begins the next
	firstWord int32 = 2
)

// State is the longest end of a history that the model knows as a context. Histories with equal
// states score all that follows equally. The zero State is the empty context.
type State struct{ head uint32 }

// A cell is a word that follows a context, or the head of a context's block.
type cell struct {
	word  int32   // Unknown marks a free slot. In a head, the number of slots after it
	log10 float32 // of the word's probability. In a head, of the back-off weight
	next  uint32  // the state after the word. In a head, the context less its first word
}

// Model gives the probability of a word after those before it. It is safe for concurrent use.
type Model struct {
	words wordid.Vocabulary // from firstWord on
	cells []cell            // blocks by the length of their context. The first is indexed by id, not hashed
	begin State
}

// ID returns a word's id, or Unknown. Words such as "<s>" and "<unk>" have no special meaning.
func (m *Model) ID(word string) int32 { return idOf(m.words.Find(word)) }

// idOf turns a word's number, or -1, into its id.
func idOf(number int32) int32 {
	if number < 0 {
		return Unknown
	}
	return firstWord + number
}

// Begin returns the state at the start of a sentence.
func (m *Model) Begin() State { return m.begin }

// End returns the id of the end of a sentence. The state after it is the zero State.
func (m *Model) End() int32 { return boundary }

// Score returns log10 p(id | s) and the state after the word. Both arguments must come from m.
func (m *Model) Score(s State, id int32) (log10 float32, next State) {
	for {
		c, found := m.step(s.head, id)
		if log10, s = log10+c.log10, (State{c.next}); found {
			return log10, s
		}
	}
}

// step looks for id in one block. It returns the word's cell, or else the head, which says how to back off.
func (m *Model) step(head uint32, id int32) (_ *cell, found bool) {
	if head == 0 {
		return &m.cells[1+id], true
	}
	if c := probe(m.cells[head+1:][:m.cells[head].word], id); c != nil && c.word != Unknown {
		return c, true
	}
	return &m.cells[head], false
}

// A query is a word to be looked for in a block.
type query struct {
	head uint32
	id   int32
}

// fetch brings the cells that the queries start with into the cache.
func (m *Model) fetch(queries []query) {
	var sum int32
	for _, q := range queries {
		sum += m.cells[q.head].word
	}
	for _, q := range queries {
		slot := home(q.id, int(m.cells[q.head].word))
		if q.head == 0 {
			slot = int(q.id)
		}
		sum += m.cells[int(q.head)+1+slot].word
	}
	raw.Keep(sum)
}

// home is the first slot that is tried for id.
func home(id int32, slots int) int { return int(uint64(uint32(id)*0x9e3779b1) * uint64(slots) >> 32) }

// probe returns the slot that holds id, or else the free one where it would go, or else nil.
func probe(slots []cell, id int32) *cell {
	i := home(id, len(slots))
	for range slots {
		if c := &slots[i]; c.word == id || c.word == Unknown {
			return c
		}
		if i++; i == len(slots) {
			i = 0
		}
	}
	return nil
}

// slotsFor sizes a table. A small one is read whole and needs no free slot to end a search.
func slotsFor(words int) int {
	if words <= 4 {
		return words
	}
	return words + words/2
}
