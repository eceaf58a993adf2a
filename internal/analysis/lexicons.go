package analysis

import (
	"context"
	"hash/maphash"
	"runtime"

	"github.com/godali/godali/internal/intmap"
	"github.com/godali/godali/internal/parallel"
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

// CompareLexicons sorts the distinct, case-folded pairs of reference or, if that is nil, those of either lexicon.
func CompareLexicons(ctx context.Context, first, second, reference [][2]string) (LexiconOverlap, error) {
	lexicons := [3][][2]string{first, second, reference}
	var hashes [3][]uint64
	for i, lexicon := range lexicons {
		hashes[i] = make([]uint64, len(lexicon))
		parallel.Chunks(ctx, len(lexicon), func(from, to int) {
			for row := from; row < to; row++ {
				hashes[i][row] = maphash.Comparable(wordSeed, foldPair(lexicon[row]))
			}
		})
	}
	shards := make([][2 * inReference]int64, min(runtime.GOMAXPROCS(0), maxShards))
	parallel.For(ctx, len(shards), len(shards), func(int) func(int) {
		return func(shard int) { shards[shard] = countHolders(lexicons, hashes, shard, len(shards)) }
	})
	var counts [inReference]int64
	var all int64
	for _, shard := range shards {
		for held, n := range shard {
			if reference == nil || held&inReference != 0 {
				counts[held&^inReference] += n
				all += n
			}
		}
	}
	return LexiconOverlap{share(counts[inFirst], all), share(counts[inSecond], all), share(counts[inFirst|inSecond], all), share(counts[0], all)}, ctx.Err()
}

// maxShards bounds the threads, each of which reads every hash.
const maxShards = 8

// countHolders counts the distinct pairs of one shard by the lexicons that hold them.
func countHolders(lexicons [3][][2]string, hashes [3][]uint64, shard, shards int) (counts [2 * inReference]int64) {
	type holders struct {
		row           uint32 // where the pair first occurs
		lexicon, held uint8
	}
	var pairs intmap.Map[holders]
	pairs.Grow(max(len(hashes[0]), len(hashes[1])) / shards)
	for i := range lexicons {
		for row, hash := range hashes[i] {
			if int(hash>>32*uint64(shards)>>32) != shard {
				continue
			}
			h := pairs.At(hash | 1)
			for h.held != 0 && !samePair(lexicons[h.lexicon][h.row], lexicons[i][row]) {
				hash += 2
				h = pairs.At(hash | 1)
			}
			if h.held == 0 {
				h.row, h.lexicon = uint32(row), uint8(i)
			} else {
				counts[h.held]--
			}
			h.held |= 1 << i
			counts[h.held]++
		}
	}
	return counts
}

func samePair(a, b [2]string) bool { return a == b || foldPair(a) == foldPair(b) }
