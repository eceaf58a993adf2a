package analysis

import (
	"context"
	"runtime"

	"github.com/cespare/xxhash/v2"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/intmap"
	"github.com/godali/godali/internal/parallel"
	"github.com/godali/godali/internal/token"
)

// LexiconOverlap sorts pairs of words by which of two lexicons hold them (table 10).
type LexiconOverlap struct {
	OnlyFirst  Share `json:"only_first"`
	OnlySecond Share `json:"only_second"`
	Both       Share `json:"both"`
	Neither    Share `json:"neither"`
}

// The lexicons that hold a pair.
const inFirst, inSecond, inReference = 1, 2, 4

// A shard holds, for each lexicon, the hashes of its pairs that start with one byte. They are few enough to be compared in the cache.
type shard struct {
	hashes [3][]uint64
	counts [2 * inReference]int64 // of the distinct ones, by the lexicons that hold them
}

// CompareLexicons sorts the distinct, case-folded pairs of reference or, if that is nil, those of either lexicon.
// It keeps only a 64-bit hash of each.
func CompareLexicons(ctx context.Context, first, second, reference corpus.Pairs) (LexiconOverlap, error) {
	var shards [256]shard
	for i, lexicon := range []corpus.Pairs{first, second, reference} {
		if lexicon == nil {
			continue
		}
		err := eachBatch(ctx, "comparing lexicons", lexicon, pairBytes, func() func([][2]string) []uint64 { return hashFolded }, func(hashes []uint64) error {
			for _, hash := range hashes {
				shards[hash>>56].hashes[i] = append(shards[hash>>56].hashes[i], hash)
			}
			return nil
		})
		if err != nil {
			return LexiconOverlap{}, err
		}
	}
	parallel.For(ctx, runtime.GOMAXPROCS(0), len(shards), func(int) func(int) {
		var holders intmap.Map[uint8]
		return func(i int) { shards[i].count(&holders) }
	})
	var counts [inReference]int64
	var all int64
	for _, s := range shards {
		for held, n := range s.counts {
			if reference == nil || held&inReference != 0 {
				counts[held&^inReference] += n
				all += n
			}
		}
	}
	return LexiconOverlap{share(counts[inFirst], all), share(counts[inSecond], all), share(counts[inFirst|inSecond], all), share(counts[0], all)}, ctx.Err()
}

func (s *shard) count(holders *intmap.Map[uint8]) {
	holders.Clear()
	for i, hashes := range s.hashes {
		for _, hash := range hashes {
			held := holders.At(hash)
			s.counts[*held]--
			*held |= 1 << i
			s.counts[*held]++
		}
	}
	s.counts[0] = 0
}

// hashFolded gives no pair the hash 0.
func hashFolded(pairs [][2]string) []uint64 {
	var joined []byte
	hashes := make([]uint64, len(pairs))
	for i, pair := range pairs {
		joined = append(append(append(joined[:0], token.Fold(pair[0])...), '\n'), token.Fold(pair[1])...)
		hashes[i] = max(xxhash.Sum64(joined), 1)
	}
	return hashes
}
