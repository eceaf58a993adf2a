package bpe

import (
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/godali/godali/internal/token"
)

// The bounds of an Encoder's cache, which is emptied when full.
const (
	maxCachedWords = 1 << 18
	maxCachedBytes = 64 // of one word
)

// words yields the stretches of " "+line that merges stay within: each token with
// the one space before it, and any other white space. Numbers are cut into
// characters, so that a digit is the same piece in every number and a model can
// copy numbers that it has never seen.
func words(line string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if line == "" {
			return
		}
		text := " " + line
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
	model *Model
	cache map[string][2]int32 // a word's bounds in ids
	ids   []int32
	chain chain
	queue queue
}

// NewEncoder returns an Encoder for m.
func (m *Model) NewEncoder() *Encoder {
	return &Encoder{model: m, cache: map[string][2]int32{}}
}

// Encode appends the ids of a line to dst, without BOS or EOS. A line is encoded
// as if a space preceded it, except that an empty line has no ids.
func (e *Encoder) Encode(dst []int32, line string) []int32 {
	for word := range words(line) {
		dst = e.appendWord(dst, word)
	}
	return dst
}

func (e *Encoder) appendWord(dst []int32, word string) []int32 {
	if len(word) == 1 {
		return append(dst, firstByte+int32(word[0]))
	}
	if len(word) > maxCachedBytes {
		return e.segment(dst, word)
	}
	span, ok := e.cache[word]
	if !ok {
		if len(e.cache) == maxCachedWords {
			clear(e.cache)
			e.ids = e.ids[:0]
		}
		start := len(e.ids)
		e.ids = e.segment(e.ids, word)
		span = [2]int32{int32(start), int32(len(e.ids))}
		e.cache[strings.Clone(word)] = span
	}
	return append(dst, e.ids[span[0]:span[1]]...)
}

// segment applies the merges to a word, the earliest learnt and then the leftmost
// first, in O(n log n).
func (e *Encoder) segment(dst []int32, word string) []int32 {
	e.spell(word)
	for i := range e.chain {
		e.offer(int32(i))
	}
	for len(e.queue) > 0 {
		top := e.queue.pop()
		id, i := int32(top.key), int32(top.tie)
		if p, ok := e.chain.pairAt(i); !ok || e.model.merged[p] != id {
			continue
		}
		e.chain.merge(i, id)
		e.offer(e.chain[i].prev)
		e.offer(i)
	}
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
			if char, ok := e.model.chars[r]; ok {
				id, size = char, n
			}
		}
		e.chain.add(id, 0, 0)
		i += size
	}
}

// offer queues the pair at position i if the model merges it.
func (e *Encoder) offer(i int32) {
	if p, ok := e.chain.pairAt(i); ok {
		if id, ok := e.model.merged[p]; ok {
			e.queue.push(entry{key: int64(id), tie: uint64(i)})
		}
	}
}
