// Package intmap is a hash table for the inner loops over text: a look-up is one multiplication and mostly one slot.
package intmap

import (
	"math/bits"
	"math/rand/v2"
)

// A Map gives a value to keys that are not 0. The zero value is empty.
type Map[V any] struct {
	slots []slot[V] // a power of two, under two thirds of them taken
	taken int
}

type slot[V any] struct {
	key   uint64
	value V
}

// seed keeps any input from choosing its slots. No result depends on it.
var seed = rand.Uint64()

// find returns the slot that holds a key, or else the free one where it would go.
func (m *Map[V]) find(key uint64) *slot[V] {
	high, low := bits.Mul64(key^seed, 0x9e3779b97f4a7c15)
	for i := high ^ low; ; i++ {
		if s := &m.slots[i&uint64(len(m.slots)-1)]; s.key == key || s.key == 0 {
			return s
		}
	}
}

// Get returns a key's value, or else the zero value.
func (m *Map[V]) Get(key uint64) (value V) {
	if m.taken == 0 {
		return value
	}
	return m.find(key).value
}

// At returns the place of a key's value, and adds the key if it is new. The next call may move that place.
func (m *Map[V]) At(key uint64) *V {
	if 3*m.taken >= 2*len(m.slots) {
		m.Grow(max(m.taken/2, 8))
	}
	s := m.find(key)
	if s.key == 0 {
		s.key = key
		m.taken++
	}
	return &s.value
}

// Clear empties the map, and keeps its memory.
func (m *Map[V]) Clear() {
	clear(m.slots)
	m.taken = 0
}

// Grow makes room for n more keys.
func (m *Map[V]) Grow(n int) {
	old, size := m.slots, 1<<bits.Len(uint(3*(m.taken+n)/2))
	if size <= len(old) {
		return
	}
	m.slots = make([]slot[V], size)
	clear(m.slots) // a fresh page that is first read would fault twice
	for _, s := range old {
		if s.key != 0 {
			*m.find(s.key) = s
		}
	}
}
