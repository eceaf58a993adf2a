package align

import "math/bits"

// An index is a finished table, laid out for looking up many targets of one source: each source has
// its own small hash table, at most a quarter full, which for most words fits in a cache line or two.
// In a large index they are up to two thirds full.
type index []indexRow

type indexRow []entry // a power of 2

type entry struct {
	tag   uint32 // the target id plus 1, or 0 if free
	count float32
}

func newIndex(counts *table, sources int) index {
	sizes, total := make([]uint, sources), 0
	for k := range counts.all() {
		source, _ := k.split()
		sizes[source]++
		total++
	}
	x := make(index, sources)
	for source, n := range sizes {
		room := 4 * n
		if 4*total > largeTable {
			room = n + n/2
		}
		x[source] = make(indexRow, 1<<bits.Len(room))
	}
	for k, count := range counts.all() {
		source, target := k.split()
		*x[source].find(target) = entry{uint32(target + 1), float32(count)}
	}
	return x
}

// find returns the target's entry, or the free one, with a count of 0, where it belongs.
func (r indexRow) find(target int32) *entry {
	tag := uint32(target + 1)
	for at := uint64(tag) * golden >> 32; ; at++ {
		// One branch for both outcomes: whether a pair is known cannot be predicted.
		if e := &r[at&uint64(len(r)-1)]; uint64(e.tag^tag)*uint64(e.tag) == 0 {
			return e
		}
	}
}
