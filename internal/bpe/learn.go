package bpe

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/godali/godali/internal/fault"
)

// minSaving is the fewest ids that a new piece must save on the text.
const minSaving = 2

// Learn builds a vocabulary of at most size ids from one pass over text; a small
// text gives fewer. Each step adds the piece that shortens the encoded text most:
// a merge saves one id an occurrence, and a character of n bytes saves n-1. So a
// character always enters the alphabet before a merge needs it.
func Learn(ctx context.Context, text iter.Seq2[string, error], size int) (*Model, error) {
	return learnFrom(ctx, text, size, false)
}

// LearnFolded is Learn for a vocabulary whose pieces are in lower case, with marks for capitals.
func LearnFolded(ctx context.Context, text iter.Seq2[string, error], size int) (*Model, error) {
	return learnFrom(ctx, text, size, true)
}

func learnFrom(ctx context.Context, text iter.Seq2[string, error], size int, folded bool) (*Model, error) {
	if size < MinSize {
		return nil, fault.Input("a vocabulary of %d subwords is too small: the bytes and reserved ids alone take %d", size, MinSize)
	}
	counts, err := countWords(ctx, text, maxWordBytes)
	if err != nil {
		return nil, err
	}
	if folded {
		counts = foldAll(counts)
	}
	if len(counts) == 0 {
		return nil, fault.Input("there is no text to learn subwords from")
	}
	chars := rankCharacters(counts)
	l := newLearner(counts, chars)
	var alphabet []rune
	merges := [][2]string{}
	for range size - MinSize {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		best, saving := l.best()
		if len(chars) > 0 && chars[0].saving >= max(saving, minSaving) {
			alphabet, chars = append(alphabet, chars[0].char), chars[1:]
			continue
		}
		if saving < minSaving {
			break
		}
		merges = append(merges, l.merge(best))
	}
	return newModel(spec{Folded: folded, Alphabet: string(alphabet), Merges: merges})
}

type character struct {
	char   rune
	saving int64
}

// rankCharacters lists the characters beyond ASCII, those that save most ids first.
func rankCharacters(counts []wordCount) []character {
	savings := map[rune]int64{}
	for _, w := range counts {
		for _, r := range w.word {
			if r >= utf8.RuneSelf {
				savings[r] += w.count * int64(utf8.RuneLen(r)-1)
			}
		}
	}
	var chars []character
	for _, r := range slices.Sorted(maps.Keys(savings)) {
		chars = append(chars, character{r, savings[r]})
	}
	slices.SortStableFunc(chars, func(a, b character) int { return cmp.Compare(b.saving, a.saving) })
	return chars
}

// occurrences says how often a pair occurs in the text, and where in the chain.
// Positions ascend, and include some that other merges have since changed.
type occurrences struct {
	count     int64
	positions []int32
}

// learner keeps pair counts up to date, so that a merge costs only its own occurrences.
// Its ids are provisional: every character has one, in the alphabet or not.
type learner struct {
	pieces []string
	chain  chain
	pairs  map[pair]*occurrences
	fresh  []pair // pairs not yet in the queue
	queue  queue  // by falling count, as it was when queued: counts only fall after that
}

func newLearner(counts []wordCount, chars []character) *learner {
	n := 0
	for _, w := range counts {
		n += utf8.RuneCountInString(w.word)
	}
	l := &learner{pieces: basePieces(), chain: make(chain, 0, n), pairs: map[pair]*occurrences{}}
	ids := map[rune]int32{}
	for _, c := range chars {
		ids[c.char] = int32(len(l.pieces))
		l.pieces = append(l.pieces, string(c.char))
	}
	for _, w := range counts {
		start := len(l.chain)
		for _, r := range w.word {
			id := firstByte + r
			if r >= utf8.RuneSelf {
				id = ids[r]
			}
			l.chain.add(id, uint32(min(w.count, math.MaxUint32)), start)
		}
	}
	for i := range l.chain {
		l.count(int32(i))
	}
	return l
}

// count adds the pair at position i to the counts.
func (l *learner) count(i int32) {
	p, ok := l.chain.pairAt(i)
	if !ok {
		return
	}
	o := l.pairs[p]
	if o == nil {
		o = &occurrences{}
		l.pairs[p] = o
		l.fresh = append(l.fresh, p)
	}
	o.count += int64(l.chain[i].weight)
	o.positions = append(o.positions, i)
}

// discount takes the pair at position i out of the counts.
func (l *learner) discount(i int32) {
	if p, ok := l.chain.pairAt(i); ok {
		if o := l.pairs[p]; o != nil {
			o.count -= int64(l.chain[i].weight)
		}
	}
}

// enqueue queues a pair under its present count, or forgets it if that is too low ever to merge.
func (l *learner) enqueue(p pair) {
	if count := l.pairs[p].count; count >= minSaving {
		l.queue.push(entry{key: -count, tie: uint64(p)})
	} else {
		delete(l.pairs, p)
	}
}

// best returns the most frequent pair and its count, or 0 if none is left. Lower ids win ties.
func (l *learner) best() (pair, int64) {
	for _, p := range l.fresh {
		l.enqueue(p)
	}
	l.fresh = l.fresh[:0]
	for len(l.queue) > 0 {
		p, queued := pair(l.queue[0].tie), -l.queue[0].key
		if l.pairs[p].count == queued {
			return p, queued
		}
		l.queue.pop()
		l.enqueue(p)
	}
	return 0, 0
}

// merge replaces p by a new piece everywhere, and returns the text of its two parts.
func (l *learner) merge(p pair) [2]string {
	left, right := p.split()
	id := int32(len(l.pieces))
	l.pieces = append(l.pieces, l.pieces[left]+l.pieces[right])
	o := l.pairs[p]
	// This tight first pass lets the cache misses of many positions overlap.
	live := slices.DeleteFunc(o.positions, func(i int32) bool { return l.chain[i].id != left })
	for _, i := range live {
		if now, ok := l.chain.pairAt(i); !ok || now != p {
			continue
		}
		at := l.chain[i]
		l.discount(at.prev)
		l.discount(at.next)
		l.chain.merge(i, id)
		l.count(at.prev)
		l.count(i)
	}
	*o = occurrences{}
	return [2]string{l.pieces[left], l.pieces[right]}
}
