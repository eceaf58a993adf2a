package analysis

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/godali/godali/internal/corpus"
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

// An overlapFinder indexes one side of the test sentences, by hashes, and streams other text past them.
type overlapFinder struct {
	found   []likeness       // by test sentence
	whole   map[uint64][]int // the sentences with these words
	masked  map[uint64][]int // the same, all numbers being alike
	holders map[uint64][]int // the sentences that hold this 8-gram
	grams   []int            // how many distinct 8-grams each sentence has

	seed   maphash.Seed
	words  []string
	hashes []uint64
	shared map[int]int
}

// findOverlap raises found[i] to the closest likeness between test line i and the text, and extends found as needed.
func findOverlap(ctx context.Context, found []likeness, tests, text corpus.Lines) ([]likeness, error) {
	f := &overlapFinder{
		found: found, seed: maphash.MakeSeed(), shared: map[int]int{},
		whole: map[uint64][]int{}, masked: map[uint64][]int{}, holders: map[uint64][]int{},
	}
	for line, err := range tests {
		if err != nil {
			return nil, err
		}
		f.index(line)
	}
	return f.found, each(ctx, "looking for the test sentences", text, func(line string) error {
		f.matchWhole(line)
		f.matchGrams()
		for sentence := range token.Segments(line) {
			if len(sentence) < len(line) {
				f.matchWhole(sentence)
			}
		}
		return nil
	})
}

func (f *overlapFinder) index(line string) {
	id := len(f.grams)
	if id == len(f.found) {
		f.found = append(f.found, unlike)
	}
	whole, masked := f.read(line)
	if len(f.hashes) > 0 {
		f.whole[whole] = append(f.whole[whole], id)
		f.masked[masked] = append(f.masked[masked], id)
	}
	grams := f.takeGrams()
	for _, gram := range grams {
		f.holders[gram] = append(f.holders[gram], id)
	}
	f.grams = append(f.grams, len(grams))
}

func (f *overlapFinder) matchWhole(line string) {
	whole, masked := f.read(line)
	f.mark(f.whole, whole, exact)
	f.mark(f.masked, masked, near)
}

func (f *overlapFinder) mark(index map[uint64][]int, key uint64, l likeness) {
	for _, id := range index[key] {
		f.found[id] = max(f.found[id], l)
	}
	delete(index, key)
}

// matchGrams compares the line last read.
func (f *overlapFinder) matchGrams() {
	clear(f.shared)
	for _, gram := range f.takeGrams() {
		for _, id := range f.holders[gram] {
			if f.found[id] != unlike {
				continue
			}
			if f.shared[id]++; 2*f.shared[id] >= f.grams[id] {
				f.found[id] = near
			}
		}
	}
}

// read hashes the words of a line into f.hashes, all numbers alike, and returns
// a hash of them all as they are and as masked.
func (f *overlapFinder) read(line string) (whole, masked uint64) {
	f.words, f.hashes = token.Words(f.words[:0], line), f.hashes[:0]
	for _, word := range f.words {
		if token.IsPunct(word) {
			continue
		}
		h := maphash.String(f.seed, word)
		whole = extend(whole, h)
		if token.IsNumber(word) {
			h = 1
		}
		masked = extend(masked, h)
		f.hashes = append(f.hashes, h)
	}
	return whole, masked
}

// takeGrams turns f.hashes into the distinct hashes of its 8-grams.
func (f *overlapFinder) takeGrams() []uint64 {
	grams := f.hashes[:max(len(f.hashes)-gramWords+1, 0)]
	for i := range grams {
		var gram uint64
		for _, h := range f.hashes[i : i+gramWords] {
			gram = extend(gram, h)
		}
		grams[i] = gram
	}
	slices.Sort(grams)
	return slices.Compact(grams)
}

// extend appends a word's hash to the hash of a sequence.
func extend(sequence, word uint64) uint64 {
	x := (sequence + word) * 0x9e3779b97f4a7c15
	return x ^ x>>32
}
