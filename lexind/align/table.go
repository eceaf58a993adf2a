package align

import (
	"iter"
	"sync"
)

const (
	golden    = 0x9e3779b97f4a7c15 // a multiplier that scatters ids
	shardBits = 6
	batchSize = 128 // additions that a thread makes to a shard under one lock
	// largeTable is the number of slots from which memory matters more than the speed of a look-up.
	largeTable = 1 << 24
)

// A key is a source id and a target id.
type key uint64

func keyOf(source, target int32) key { return key(source)<<32 | key(target) }

func (k key) split() (source, target int32) { return int32(k >> 32), int32(k) }

// hash's top bits choose the shard, and its low bits the slot.
func (k key) hash() uint64 {
	h := uint64(k) * golden
	return h ^ h>>32
}

// A slot with a count of 0 is free.
type slot struct {
	key   key
	count int64
}

// A table counts pairs of ids. Counts are integers, so that they do not depend on
// the order in which threads add to them. It is first filled, through tallies, then read.
type table [1 << shardBits]shard

// A shard is an open-addressed hash table, at most half full or, once it is large, three quarters.
type shard struct {
	slots []slot // a power of 2
	used  int
	mutex sync.Mutex
}

func newTable() *table {
	var t table
	for i := range t {
		t[i].slots = make([]slot, 16)
	}
	return &t
}

// find returns k's slot, or the free one where it belongs.
func (s *shard) find(k key) *slot {
	for hash, mask := k.hash(), uint64(len(s.slots)-1); ; hash++ {
		if at := &s.slots[hash&mask]; at.key == k || at.count == 0 {
			return at
		}
	}
}

func (s *shard) add(batch []slot) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, b := range batch {
		at := s.find(b.key)
		if at.count == 0 {
			s.used++
		}
		at.key, at.count = b.key, at.count+b.count
		if n := len(s.slots); 2*s.used > n && (n < largeTable>>shardBits || 4*s.used > 3*n) {
			s.grow()
		}
	}
}

func (s *shard) grow() {
	old := s.slots
	s.slots = make([]slot, 2*len(old))
	for _, o := range old {
		if o.count != 0 {
			*s.find(o.key) = o
		}
	}
}

// all yields the keys and their counts, in an order that may differ between runs.
func (t *table) all() iter.Seq2[key, int64] {
	return func(yield func(key, int64) bool) {
		for i := range t {
			for _, s := range t[i].slots {
				if s.count != 0 && !yield(s.key, s.count) {
					return
				}
			}
		}
	}
}

// A tally is one thread's way of adding to a table.
type tally struct {
	table   *table
	batches [1 << shardBits][]slot
}

// add adds a positive count to k's.
func (t *tally) add(k key, count int64) {
	i := k.hash() >> (64 - shardBits)
	t.batches[i] = append(t.batches[i], slot{k, count})
	if len(t.batches[i]) == batchSize {
		t.table[i].add(t.batches[i])
		t.batches[i] = t.batches[i][:0]
	}
}

func (t *tally) flush() {
	for i, batch := range t.batches {
		t.table[i].add(batch)
	}
}
