package bpe

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/godali/godali/internal/intmap"
)

// A record says how often a pair occurs in the text, and where in the chain.
type record struct {
	pair     pair
	count    int64
	from, to int32 // its positions, among those of the step that made the pair
}

// learner keeps pair counts up to date, so that a merge costs only its own occurrences.
// Its ids are provisional: every character has one, in the alphabet or not.
//
// Every pair that a merge makes holds the new piece. So all of a pair's occurrences arise in one
// step, and after that step nothing needs to look it up: the links of the chain name its record.
type learner struct {
	pieces  []string
	letters int32 // how many pieces there were before the first merge
	chain   chain
	records []record // the first stands for no pair
	// positions has, for the start and then for each merge, the places of the pairs that it made.
	// Those of one pair ascend, and include some that other merges have since changed.
	positions [][]int32
	queue     queue // by falling count, as it was when queued: counts only fall after that

	// In the current step:
	fresh         int32   // the first record that it made
	changed       []int32 // the positions that it gave a record
	before, after []int32 // by id, the record of that piece before or after the new one, if that is fresh
}

func newLearner(counts []wordCount, chars []character) *learner {
	n := 0
	for _, w := range counts {
		n += utf8.RuneCountInString(w.word)
	}
	l := &learner{pieces: basePieces(), chain: make(chain, 0, n), records: make([]record, 1), fresh: 1, changed: make([]int32, 0, n)}
	var ids, records intmap.Map[int32]
	for _, c := range chars {
		*ids.At(uint64(c.char)) = int32(len(l.pieces))
		l.pieces = append(l.pieces, string(c.char))
	}
	l.letters, l.before, l.after = int32(len(l.pieces)), make([]int32, len(l.pieces)), make([]int32, len(l.pieces))
	for _, w := range counts {
		start := len(l.chain)
		for _, r := range w.word {
			id := firstByte + r
			if r >= utf8.RuneSelf {
				id = ids.Get(uint64(r))
			}
			l.chain.add(id, uint32(min(w.count, math.MaxUint32)), start)
		}
	}
	for i := range int32(n) {
		if p, ok := l.chain.pairAt(i); ok {
			l.count(i, p, records.At(uint64(p)))
		}
	}
	l.endStep()
	l.changed = nil
	return l
}

// count adds the pair at position i to the record that known names, or to a new one if that is not fresh.
func (l *learner) count(i int32, p pair, known *int32) {
	if *known < l.fresh {
		*known = int32(len(l.records))
		if len(l.records) == cap(l.records) { // append alone would copy each about five times
			l.records = slices.Grow(l.records, len(l.records))
		}
		l.records = append(l.records, record{pair: p})
	}
	l.chain[i].record = *known
	l.records[*known].count += int64(l.chain[i].weight)
	if n := len(l.changed); n == 0 || l.changed[n-1] != i {
		l.changed = append(l.changed, i)
	}
}

// discount takes the pair at position i out of the counts.
func (l *learner) discount(i int32) {
	if i != none {
		l.records[l.chain[i].record].count -= int64(l.chain[i].weight)
	}
}

// endStep sorts the changed positions by their records, and queues those.
func (l *learner) endStep() {
	for _, i := range l.changed {
		l.records[l.chain[i].record].to++
	}
	total := int32(0)
	for at := l.fresh; int(at) < len(l.records); at++ {
		r := &l.records[at]
		r.from, r.to, total = total, total, total+r.to
		l.enqueue(at)
	}
	positions := make([]int32, total)
	for _, i := range l.changed {
		r := &l.records[l.chain[i].record]
		positions[r.to] = i
		r.to++
	}
	l.positions, l.fresh, l.changed = append(l.positions, positions), int32(len(l.records)), l.changed[:0]
}

// enqueue queues a record under its present count, unless that is too low ever to merge.
func (l *learner) enqueue(at int32) {
	if r := l.records[at]; r.count >= minSaving {
		l.queue.push(entry{key: -r.count, tie: uint64(r.pair), at: at})
	}
}

// best returns the record of the most frequent pair and its count, or 0 if none is left. Lower ids win ties.
func (l *learner) best() (at int32, count int64) {
	for len(l.queue) > 0 {
		if top := l.queue[0]; l.records[top.at].count == -top.key {
			return top.at, -top.key
		}
		l.enqueue(l.queue.pop().at)
	}
	return 0, 0
}

// merge replaces a record's pair by a new piece everywhere, and returns the text of its two parts.
func (l *learner) merge(at int32) [2]string {
	r, id := l.records[at], int32(len(l.pieces))
	left, right := r.pair.split()
	l.pieces, l.before, l.after = append(l.pieces, l.pieces[left]+l.pieces[right]), append(l.before, 0), append(l.after, 0)
	gone := func(i int32) bool { return l.chain[i].record != at }
	// This tight first pass lets the cache misses of many positions overlap.
	for _, i := range slices.DeleteFunc(l.positions[max(0, 1+max(left, right)-l.letters)][r.from:r.to], gone) {
		if gone(i) {
			continue
		}
		prev := l.chain[i].prev
		l.discount(prev)
		l.discount(l.chain[i].next)
		l.chain.merge(i, id)
		if prev != none {
			l.count(prev, makePair(l.chain[prev].id, id), &l.before[l.chain[prev].id])
		}
		l.chain[i].record = 0
		if next := l.chain[i].next; next != none {
			l.count(i, makePair(id, l.chain[next].id), &l.after[l.chain[next].id])
		}
	}
	l.records[at].count = 0
	l.endStep()
	return [2]string{l.pieces[left], l.pieces[right]}
}
