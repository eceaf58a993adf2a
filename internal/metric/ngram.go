package metric

import (
	"math/bits"
	"slices"
)

// ngrams returns how many n-grams a sentence has.
func ngrams(sentence []uint64, n int) int64 { return int64(max(0, len(sentence)-n+1)) }

// A slot counts one n-gram of the hypothesis.
type slot struct {
	key     uint64
	count   int32 // in the hypothesis; 0 marks a free slot
	matched int32 // the most that one reference has matched
	ref     int32 // the reference that seen is about
	seen    int32
}

// matcher counts shared n-grams without allocating. It knows an n-gram by a 64-bit
// hash alone, which confuses two of one sentence about once in 10^14 sentences.
type matcher struct {
	slots []slot     // open addressing, at most a quarter full
	keys  [][]uint64 // the hash of the n-gram at each position: hypothesis, then references
}

// match sets matches[n-1] to the sum, over distinct n-grams, of the lesser of the
// count in hyp and the highest count in one of refs.
func (m *matcher) match(matches []int64, hyp []uint64, refs [][]uint64) {
	size := 4 << bits.Len(uint(len(hyp)))
	m.slots = slices.Grow(m.slots[:0], size)[:size]
	for len(m.keys) <= len(refs) {
		m.keys = append(m.keys, nil)
	}
	for n := range matches {
		clear(m.slots)
		for _, key := range m.extend(0, hyp, n) {
			s := m.find(key)
			s.key = key
			s.count++
		}
		for r, ref := range refs {
			for _, key := range m.extend(1+r, ref, n) {
				s := m.find(key)
				if s.ref != int32(r) {
					s.ref, s.seen = int32(r), 0
				}
				if s.seen++; s.matched < s.seen && s.seen <= s.count {
					s.matched++
					matches[n]++
				}
			}
		}
	}
}

// extend turns the hashes of sentence i's n-grams into those of its (n+1)-grams.
func (m *matcher) extend(i int, sentence []uint64, n int) []uint64 {
	if n == 0 {
		m.keys[i] = append(m.keys[i][:0], make([]uint64, len(sentence))...)
	}
	last := sentence[min(n, len(sentence)):]
	keys := m.keys[i][:len(last)]
	for j, symbol := range last {
		keys[j] = mix(keys[j], symbol)
	}
	return keys
}

// find returns the slot of key, or the free one where it would go.
func (m *matcher) find(key uint64) *slot {
	mask := uint64(len(m.slots) - 1)
	for i := key; ; i++ {
		if s := &m.slots[i&mask]; s.key == key || s.count == 0 {
			return s
		}
	}
}

// mix appends a symbol to a hash.
func mix(hash, symbol uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	high, low := bits.Mul64((hash+odd)^symbol, odd)
	return high ^ low
}
