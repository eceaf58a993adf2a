package adapt

import (
	"hash/fnv"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/seq"
)

// evenSample yields n of total values, evenly spaced.
func evenSample[T any](values iter.Seq2[T, error], n, total int64) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var i int64
		seq.Filter(values, func(T) bool { i++; return i*n/total != (i-1)*n/total })(yield)
	}
}

// randomSample yields n of total pairs, the same on every pass, by Knuth's selection sampling.
func randomSample(pairs corpus.Pairs, n, total int64, seed uint64) corpus.Pairs {
	return func(yield func([2]string, error) bool) {
		rng, wanted, left := rand.New(rand.NewPCG(seed, 0)), n, total
		seq.Filter(pairs, func([2]string) bool {
			taken := rng.Int64N(max(left, 1)) < wanted
			if left--; taken {
				wanted--
			}
			return taken
		})(yield)
	}
}

// scatter gives each text a place among the 64-bit numbers, as if at random.
func scatter(text string, seed uint64) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text))
	return rand.NewPCG(h.Sum64(), seed).Uint64()
}

// A heldOut is the set of pairs whose target sentence scatters to below it. Repeats of a sentence thus stay
// together, within a corpus and across corpora. 0 is the empty set.
type heldOut uint64

func (h heldOut) has(pair [2]string) bool   { return scatter(pair[1], 0) < uint64(h) }
func (h heldOut) lacks(pair [2]string) bool { return !h.has(pair) }

// holdOut picks one in so many distinct target sentences, up to most.
func holdOut(pairs corpus.Pairs, oneIn, most int) (heldOut, error) {
	var places []uint64
	for pair, err := range pairs {
		if err != nil {
			return 0, err
		}
		places = append(places, scatter(pair[1], 0))
	}
	slices.Sort(places)
	places = slices.Compact(places)
	if n := min(len(places)/oneIn, most); n > 0 {
		return heldOut(places[n]), nil
	}
	return 0, nil
}
