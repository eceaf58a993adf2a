package wordid

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/godali/godali/internal/raw"
)

// A Vocabulary numbers words in the order that it meets them. Nearly every word
// fits in its slot of a hash table, so that finding it takes one access to memory.
type Vocabulary struct {
	Words []string
	slots []slot // a power of two, at most two thirds of them taken
	room  []byte // for the copies of new words
}

type slot struct {
	key
	number int32 // from 1
}

// A key is the bytes of a short word or the hash of a long one, and in the top byte of high its length.
type key struct{ low, high uint64 }

const (
	longWord = 16 // bytes
	together = 64 // words that are looked up at a time
	maxRoom  = 64 << 10
)

// The seeds keep any input from choosing its slots. No result depends on them.
var (
	seed    = maphash.MakeSeed()
	keySeed = key{rand.Uint64(), rand.Uint64()}
)

func keyOf(word string) (k key) {
	n := len(word)
	switch {
	case n >= longWord:
		return key{maphash.String(seed, word), longWord << 56}
	case n >= 8:
		k = key{binary.LittleEndian.Uint64([]byte(word)), binary.LittleEndian.Uint64([]byte(word[n-8:])) >> 8}
	case n >= 4:
		k = key{uint64(binary.LittleEndian.Uint32([]byte(word))), uint64(binary.LittleEndian.Uint32([]byte(word[n-4:])))}
	case n > 0:
		k.low = uint64(word[0]) | uint64(word[n/2])<<8 | uint64(word[n-1])<<16
	}
	k.high |= uint64(n) << 56
	return k
}

// home is where the search for a key starts, before it is brought into the table's range.
func (k key) home() uint64 {
	high, low := bits.Mul64(k.low^keySeed.low, k.high^keySeed.high)
	return (high ^ low) * 0x9e3779b97f4a7c15 >> 32
}

// find returns the slot that holds a word, or else the free one where it would go.
func (v *Vocabulary) find(word string, k key) *slot {
	for i := k.home(); ; i++ {
		s := &v.slots[i&uint64(len(v.slots)-1)]
		if s.number == 0 || s.key == k && (len(word) < longWord || v.Words[s.number-1] == word) {
			return s
		}
	}
}

// Find is the number of a word, or else -1.
func (v *Vocabulary) Find(word string) int32 {
	if v.slots == nil {
		return -1
	}
	return v.find(word, keyOf(word)).number - 1
}

// ID is the number of a word, which it adds if it is new. It keeps a copy, and not the line that the word points into.
func (v *Vocabulary) ID(word string) int32 {
	v.Grow(1)
	return v.id(word, keyOf(word))
}

// id needs room for the word.
func (v *Vocabulary) id(word string, k key) int32 {
	s := v.find(word, k)
	if s.number == 0 {
		v.add(word)
		*s = slot{k, int32(len(v.Words))}
	}
	return s.number - 1
}

func (v *Vocabulary) add(word string) {
	if len(word) > len(v.room) {
		v.room = make([]byte, len(word)+min(8*len(v.Words), maxRoom))
	}
	n := copy(v.room, word)
	v.Words, v.room = append(v.Words, unsafe.String(unsafe.SliceData(v.room), n)), v.room[n:]
}

// AppendIDs appends the ID of each word to dst. It is quicker than ID, as it waits for many slots at once.
func (v *Vocabulary) AppendIDs(dst []int32, words []string) []int32 {
	var keys [together]key
	for part := range slices.Chunk(words, together) {
		v.Grow(len(part))
		for i, k := range v.fetch(keys[:], part) {
			dst = append(dst, v.id(part[i], k))
		}
	}
	return dst
}

// AppendFound is to Find what AppendIDs is to ID.
func (v *Vocabulary) AppendFound(dst []int32, words []string) []int32 {
	if v.slots == nil {
		return append(dst, slices.Repeat([]int32{-1}, len(words))...)
	}
	var keys [together]key
	for part := range slices.Chunk(words, together) {
		for i, k := range v.fetch(keys[:], part) {
			dst = append(dst, v.find(part[i], k).number-1)
		}
	}
	return dst
}

// fetch fills keys with those of the words, and brings their slots into the cache.
func (v *Vocabulary) fetch(keys []key, words []string) []key {
	keys = keys[:len(words)]
	for i, word := range words {
		keys[i] = keyOf(word)
	}
	var sum int32
	for _, k := range keys {
		sum += v.slots[k.home()&uint64(len(v.slots)-1)].number
	}
	raw.Keep(sum)
	return keys
}

// Grow makes room for n more words.
func (v *Vocabulary) Grow(n int) {
	if 3*(len(v.Words)+n) >= 2*len(v.slots) {
		v.resize(1 << bits.Len(uint(3*(len(v.Words)+n)/2)))
	}
}

func (v *Vocabulary) resize(size int) {
	old := v.slots
	v.slots, v.Words = make([]slot, size), slices.Grow(v.Words, 2*size/3-len(v.Words))
	clear(v.slots) // a fresh page that is first read would fault twice
	for _, s := range old {
		if s.number != 0 {
			i := s.home()
			for v.slots[i&uint64(size-1)].number != 0 {
				i++
			}
			v.slots[i&uint64(size-1)] = s
		}
	}
}
