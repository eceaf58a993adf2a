package phrase

import (
	"math"
	"slices"
)

// An entry holds -ln p in a byte, in steps of these sizes.
const (
	scoreStep = 1.0 / 6
	orderStep = 1.0 / 32
)

// A table gives the translations of source phrases, which it knows by their 64-bit hashes.
type table struct {
	sources []uint64 // ascending
	starts  []uint32 // the entries of sources[i] are entries[starts[i]:starts[i+1]]
	entries []entry
	text    []int32 // the target side of the corpus, as forms
}

// An entry is one translation of a source phrase.
type entry struct {
	at     int32 // where its words are in the text
	length uint16
	scores [backwardLexical + 1]uint8
	order  [2][orientations]uint8 // towards the phrase before it, and the one after
}

func quantise(logProbability, step float64) uint8 {
	return uint8(min(max(-logProbability/step+0.5, 0), math.MaxUint8))
}

func (t *table) find(source uint64) []entry {
	if i, found := slices.BinarySearch(t.sources, source); found {
		return t.entries[t.starts[i]:t.starts[i+1]]
	}
	return nil
}

// extend is the hash of a phrase with one more word. That of no words is 0.
func extend(phrase, word uint64) uint64 {
	h := (phrase ^ word + 1) * 0x9e3779b97f4a7c15
	h = (h ^ h>>32) * 0xd6e8feb86659fd93
	return h ^ h>>32
}

func hashWord(key string) (h uint64) {
	for i := range len(key) {
		h = extend(h, uint64(key[i]))
	}
	return h
}

func hashIDs(h uint64, ids []int32) uint64 {
	for _, id := range ids {
		h = extend(h, uint64(id))
	}
	return h
}
