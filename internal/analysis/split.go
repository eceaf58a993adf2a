package analysis

import (
	"cmp"
	"context"
	"io"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/intmap"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/token"
)

// Halves says how [Split] divided a corpus.
type Halves struct {
	SourceLines  int `json:"source_lines"`
	TargetLines  int `json:"target_lines"`
	Skipped      int `json:"skipped"` // pairs with a side that has no word
	Groups       int `json:"groups"`
	LargestGroup int `json:"largest_group"`
}

// Split makes unaligned text of a parallel corpus (section 3.1): it writes the source sentences of a random
// half of the pairs and the target sentences of the rest, in their order. Pairs that share a sentence, whatever
// its case, spacing and punctuation, form a group that goes to one half, so no translation of a written sentence
// is written. It reads pairs twice.
func Split(ctx context.Context, pairs corpus.Pairs, seed uint64, source, target io.Writer) (Halves, error) {
	groups, err := groupPairs(ctx, pairs)
	if err != nil {
		return Halves{}, err
	}
	sides, h := groups.deal(seed)
	if h.Groups < 2 {
		return h, fault.Input("the corpus cannot be split: it lacks two pairs that have words on both sides and no sentence in common")
	}
	if total := h.SourceLines + h.TargetLines; 2*h.LargestGroup > total {
		progress.Warnf(ctx, "the halves are unequal: %d of the %d pairs are linked by repeated sentences", h.LargestGroup, total)
	}
	n := 0
	var line []byte
	err = each(ctx, "writing the halves", pairs, func(pair [2]string) (err error) {
		if n < len(groups) && groups[n] != noGroup {
			side := sides[groups.root(int32(n))]
			line = append(append(line[:0], pair[side]...), '\n')
			_, err = [2]io.Writer{source, target}[side].Write(line)
		}
		n++
		return err
	})
	if err == nil && n != len(groups) {
		err = fault.Input("the corpus changed while it was being split")
	}
	return h, err
}

// A forest joins pairs into groups: each element is the index of another pair of its group, or its own at the root.
type forest []int32

const noGroup = -1

func (f forest) root(i int32) int32 {
	for f[i] != i {
		f[i] = f[f[i]]
		i = f[i]
	}
	return i
}

// groupPairs compares sentences by a hash. A collision only joins two groups.
func groupPairs(ctx context.Context, pairs corpus.Pairs) (forest, error) {
	var f forest
	var firstWith [2]intmap.Map[int32] // plus 1
	err := eachBatch(ctx, "grouping repeated sentences", pairs, pairBytes, newPairHasher, func(hashed [][2]uint64) error {
		for _, keys := range hashed {
			if len(f) == math.MaxInt32 {
				return fault.Input("a corpus of over %d pairs cannot be split", len(f))
			}
			if keys[0] == 0 || keys[1] == 0 {
				f = append(f, noGroup)
				continue
			}
			id := int32(len(f))
			f = append(f, id)
			for side, key := range keys {
				if first := firstWith[side].At(key); *first == 0 {
					*first = id + 1
				} else {
					a, b := f.root(*first-1), f.root(id)
					f[max(a, b)] = min(a, b)
				}
			}
		}
		return nil
	})
	return f, err
}

// newPairHasher returns a worker that hashes the joined words of each sentence. One without words gets 0.
func newPairHasher() func([][2]string) [][2]uint64 {
	var joined []byte
	return func(pairs [][2]string) [][2]uint64 {
		keys := make([][2]uint64, len(pairs))
		for i, pair := range pairs {
			for side, sentence := range pair {
				joined = joined[:0]
				for word := range token.Folded(sentence) {
					if !token.IsPunct(word) {
						joined = append(joined, word...)
					}
				}
				if len(joined) > 0 {
					keys[i][side] = max(xxhash.Sum64(joined), 1)
				}
			}
		}
		return keys
	}
}

// deal gives each group's root a side. From the largest group down, equal ones in
// random order, each goes to the half that has fewer pairs, or to a random one at a tie.
func (f forest) deal(seed uint64) (sides []uint8, h Halves) {
	sizes := make([]int32, len(f))
	var roots []int32
	for i, parent := range f {
		if parent == noGroup {
			h.Skipped++
			continue
		}
		if parent == int32(i) {
			roots = append(roots, parent)
		}
		sizes[f.root(parent)]++
	}
	rng := rand.New(rand.NewPCG(seed, 0))
	rng.Shuffle(len(roots), func(i, j int) { roots[i], roots[j] = roots[j], roots[i] })
	alone := func(root int32) bool { return sizes[root] == 1 } // as most are, which need no sorting
	linked := slices.DeleteFunc(slices.Clone(roots), alone)
	slices.SortStableFunc(linked, func(a, b int32) int { return cmp.Compare(sizes[b], sizes[a]) })
	roots = slices.Concat(linked, slices.DeleteFunc(roots, func(root int32) bool { return !alone(root) }))
	sides = make([]uint8, len(f))
	var lines [2]int
	for _, root := range roots {
		if lines[1] < lines[0] || lines[1] == lines[0] && rng.IntN(2) == 1 {
			sides[root] = 1
		}
		lines[sides[root]] += int(sizes[root])
		h.LargestGroup = max(h.LargestGroup, int(sizes[root]))
	}
	h.SourceLines, h.TargetLines, h.Groups = lines[0], lines[1], len(roots)
	return sides, h
}
