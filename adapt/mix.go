package adapt

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"github.com/godali/godali/internal/corpus"
)

// One distinct pseudo sentence in heldOutShare is kept for validation, up to maxHeldOut.
const (
	heldOutShare = 40
	maxHeldOut   = 500
)

// mixOneToOne is the fine-tuning corpus of Hu et al. (2019), section 2.2: the n pseudo pairs, then
// a fixed uniform sample of n of the total out-of-domain pairs, which repeat if there are too few.
func mixOneToOne(pseudo, general corpus.Pairs, total int64, seed uint64) corpus.Pairs {
	return func(yield func([2]string, error) bool) {
		var n int64
		for pair, err := range pseudo {
			if n++; !yield(pair, err) || err != nil {
				return
			}
		}
		rng := rand.New(rand.NewPCG(seed, 0))
		wanted, left := n%total, total
		for pair, err := range general {
			if err != nil {
				yield(pair, err)
				return
			}
			copies := n / total
			if rng.Int64N(left) < wanted { // Knuth's selection sampling
				copies++
				wanted--
			}
			left--
			for range copies {
				if !yield(pair, nil) {
					return
				}
			}
		}
	}
}

// holdOut splits pseudo pairs into training and validation pairs. It goes by a hash of the target
// sentence, so that repeats stay together. dev is nil if there are too few pairs to spare any.
func holdOut(pseudo corpus.Pairs) (train, dev corpus.Pairs, err error) {
	hash := func(pair [2]string) uint64 {
		h := fnv.New64a()
		_, _ = h.Write([]byte(pair[1]))
		x := h.Sum64() * 0x9e3779b97f4a7c15
		return x ^ x>>32
	}
	var hashes []uint64
	for pair, err := range pseudo {
		if err != nil {
			return nil, nil, err
		}
		hashes = append(hashes, hash(pair))
	}
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)
	held := min(len(hashes)/heldOutShare, maxHeldOut)
	if held == 0 {
		return pseudo, nil, nil
	}
	limit := hashes[held]
	train = filter(pseudo, func(pair [2]string) bool { return hash(pair) >= limit })
	dev = filter(pseudo, func(pair [2]string) bool { return hash(pair) < limit })
	return train, dev, nil
}

func filter(pairs corpus.Pairs, keep func([2]string) bool) corpus.Pairs {
	return func(yield func([2]string, error) bool) {
		for pair, err := range pairs {
			if (err != nil || keep(pair)) && !yield(pair, err) {
				return
			}
		}
	}
}
