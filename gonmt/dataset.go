package gonmt

import (
	"context"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/godali/godali/internal/corpus"
)

// A dataset is a parallel corpus as subword ids, each sentence ending in EOS.
type dataset struct {
	ids     []int32
	starts  []int64  // of source 0, target 0, source 1, ..., and the end
	tokens  [2]int64 // on each side
	skipped int      // pairs with a blank or over-long side
	start   int32    // the id that opens a target
}

func readDataset(ctx context.Context, pairs corpus.Pairs, subwords tokenizer, maxLength int) (*dataset, error) {
	d := &dataset{starts: []int64{0}, start: subwords.special().start}
	encoders, eos := [2]textEncoder{subwords.encoder(sourceSide), subwords.encoder(targetSide)}, subwords.special().eos
	for pair, err := range pairs {
		if err != nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		start := len(d.ids)
		d.ids = append(encoders[sourceSide].Encode(d.ids, strings.TrimSpace(pair[sourceSide])), eos)
		middle := len(d.ids)
		d.ids = append(encoders[targetSide].Encode(d.ids, strings.TrimSpace(pair[targetSide])), eos)
		source, target := middle-start, len(d.ids)-middle
		if min(source, target) == 1 || max(source, target) > maxLength {
			d.ids = d.ids[:start]
			d.skipped++
			continue
		}
		d.starts = append(d.starts, int64(middle), int64(len(d.ids)))
		d.tokens[0] += int64(source)
		d.tokens[1] += int64(target)
	}
	return d, nil
}

func (d *dataset) len() int { return len(d.starts) / 2 }

func (d *dataset) pair(i int) (source, target []int32) {
	return d.ids[d.starts[2*i]:d.starts[2*i+1]], d.ids[d.starts[2*i+1]:d.starts[2*i+2]]
}

// all lists the pairs in order.
func (d *dataset) all() []int {
	pairs := make([]int, d.len())
	for i := range pairs {
		pairs[i] = i
	}
	return pairs
}

// digest writes values to a hash, which never fails, without a second copy of them all.
func digest[T int32 | float32](h io.Writer, values []T) {
	_ = binary.Write(h, binary.LittleEndian, int64(len(values)))
	for chunk := range slices.Chunk(values, 1<<16) {
		_ = binary.Write(h, binary.LittleEndian, chunk)
	}
}

// A sampler deals a dataset's pairs, in a new random order on each pass. Packed batches have no padding,
// so nothing is gained by sorting on length, and each batch is a fair sample.
type sampler struct {
	data  *dataset
	seed  uint64
	pass  int64
	order []int
}

// at is the pair that is dealt after n others.
func (s *sampler) at(n int64) int {
	size := int64(s.data.len())
	if s.order == nil || s.pass != n/size {
		s.pass = n / size
		s.order = rand.New(rand.NewPCG(s.seed, uint64(s.pass))).Perm(int(size))
	}
	return s.order[n%size]
}

// batch returns the pairs, at least one, that follow `dealt` others and fit in `limit` target tokens,
// and their target tokens.
func (s *sampler) batch(dealt int64, limit int) (pairs []int, tokens int) {
	for ; ; dealt++ {
		i := s.at(dealt)
		_, target := s.data.pair(i)
		if len(pairs) > 0 && tokens+len(target) > limit {
			return pairs, tokens
		}
		pairs, tokens = append(pairs, i), tokens+len(target)
	}
}
