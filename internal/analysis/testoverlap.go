package analysis

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/intmap"
	"github.com/godali/godali/internal/token"
)

const gramWords = 8

// A TestOverlap lists, by line number from 1, the test pairs of which either side occurs in other text.
type TestOverlap struct {
	Sentences int `json:"sentences"`
	// Exact are those that occur word for word, whatever their case and punctuation.
	Exact []int `json:"exact"`
	// Near are the others that differ from a sentence only in their numbers,
	// or have half of their 8-word sequences in one line.
	Near []int `json:"near"`
}

// FindTestOverlap looks for each side of a test corpus in the text of its language. It reads each stream once.
func FindTestOverlap(ctx context.Context, test, text [2]corpus.Lines) (TestOverlap, error) {
	var found []likeness
	for side := range test {
		var err error
		if found, err = findOverlap(ctx, found, test[side], text[side]); err != nil {
			return TestOverlap{}, err
		}
	}
	o := TestOverlap{Sentences: len(found), Exact: []int{}, Near: []int{}}
	for i, l := range found {
		switch l {
		case exact:
			o.Exact = append(o.Exact, i+1)
		case near:
			o.Near = append(o.Near, i+1)
		}
	}
	return o, nil
}

type likeness int8

const (
	unlike likeness = iota
	near
	exact
)

// A testIndex holds one side of the test sentences, by hashes.
type testIndex struct {
	groups  [][]int         // of sentences, after an empty one
	whole   intmap.Map[int] // the group with these words
	masked  intmap.Map[int] // the same, all numbers being alike
	holders intmap.Map[int] // the group that holds this 8-gram
	grams   []int           // how many distinct 8-grams each sentence has
	// sieve has a bit for each 8-gram, and turns nearly all others away before holders is asked.
	sieve [1 << 15]uint64
}

func (x *testIndex) sieveBit(gram uint64) (word *uint64, bit uint64) {
	return &x.sieve[gram>>49], 1 << (gram >> 43 % 64)
}

// findOverlap raises found[i] to the closest likeness between test line i and the text, and extends found as needed.
func findOverlap(ctx context.Context, found []likeness, tests, text corpus.Lines) ([]likeness, error) {
	x := &testIndex{groups: [][]int{nil}}
	var h hasher
	for line, err := range tests {
		if err != nil {
			return nil, err
		}
		x.add(&h, line)
	}
	var finders []*overlapFinder
	err := eachLines(ctx, "looking for the test sentences", text, func() func([]string) {
		f := &overlapFinder{testIndex: x, found: make([]likeness, len(x.grams)), marked: make([]bool, len(x.groups)), shared: map[int]int{}}
		finders = append(finders, f)
		return f.match
	})
	found = append(found, make([]likeness, max(len(x.grams)-len(found), 0))...)
	for _, f := range finders {
		for id, l := range f.found {
			found[id] = max(found[id], l)
		}
	}
	return found, err
}

func (x *testIndex) add(h *hasher, line string) {
	join := func(index *intmap.Map[int], key uint64) {
		group := index.At(key)
		if *group == 0 {
			*group, x.groups = len(x.groups), append(x.groups, nil)
		}
		x.groups[*group] = append(x.groups[*group], len(x.grams))
	}
	if whole, masked := h.read(line); len(h.words) > 0 {
		join(&x.whole, whole)
		join(&x.masked, masked)
	}
	grams := distinct(h.grams())
	for _, gram := range grams {
		join(&x.holders, gram)
		word, bit := x.sieveBit(gram)
		*word |= bit
	}
	x.grams = append(x.grams, len(grams))
}

// An overlapFinder streams its share of the other text past the index.
type overlapFinder struct {
	*testIndex
	hasher hasher
	found  []likeness // by test sentence
	marked []bool     // by group
	shared map[int]int
}

func (f *overlapFinder) match(lines []string) {
	for _, line := range lines {
		f.matchWhole(line)
		f.matchGrams()
		for sentence := range token.Segments(line) {
			if len(sentence) < len(line) {
				f.matchWhole(sentence)
			}
		}
	}
}

func (f *overlapFinder) matchWhole(line string) {
	whole, masked := f.hasher.read(line)
	if group := f.masked.Get(masked); group != 0 {
		f.mark(group, near)
		f.mark(f.whole.Get(whole), exact)
	}
}

func (f *overlapFinder) mark(group int, l likeness) {
	if !f.marked[group] {
		f.marked[group] = true
		for _, id := range f.groups[group] {
			f.found[id] = max(f.found[id], l)
		}
	}
}

// matchGrams compares the line last read.
func (f *overlapFinder) matchGrams() {
	clear(f.shared)
	sifted := slices.DeleteFunc(f.hasher.grams(), func(gram uint64) bool {
		word, bit := f.sieveBit(gram)
		return *word&bit == 0
	})
	for _, gram := range distinct(sifted) {
		for _, id := range f.groups[f.holders.Get(gram)] {
			if f.found[id] != unlike {
				continue
			}
			if f.shared[id]++; 2*f.shared[id] >= f.grams[id] {
				f.found[id] = near
			}
		}
	}
}

func distinct(hashes []uint64) []uint64 {
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// A hasher holds the hashes of a line's words, all numbers alike. It gives no sequence of words the hash 0.
type hasher struct{ words []uint64 }

var wordSeed = maphash.MakeSeed()

// read hashes the words of a line, and returns a hash of them all as they are and as masked.
func (h *hasher) read(line string) (whole, masked uint64) {
	h.words = h.words[:0]
	for word := range token.Folded(line) {
		if token.IsPunct(word) {
			continue
		}
		hash := maphash.String(wordSeed, word)
		whole = extend(whole, hash)
		if token.IsNumber(word) {
			hash = 1
		}
		masked = extend(masked, hash)
		h.words = append(h.words, hash)
	}
	return whole | 1, masked | 1
}

// grams turns the hashes of the words into those of their 8-grams.
func (h *hasher) grams() []uint64 {
	grams := h.words
	for n := 1; n < gramWords; n *= 2 { // each pass doubles their length
		for i := range len(grams) - n {
			grams[i] = extend(extend(0, grams[i]), grams[i+n]) | 1
		}
		grams = grams[:max(len(grams)-n, 0)]
	}
	return grams
}

// extend appends a word's hash to the hash of a sequence.
func extend(sequence, word uint64) uint64 {
	x := (sequence + word) * 0x9e3779b97f4a7c15
	return x ^ x>>32
}
