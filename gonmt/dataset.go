package gonmt

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

// A dataset is a parallel corpus as subword ids, each sentence ending in EOS. A source may start with a tag.
type dataset struct {
	blocks  []block // which, unlike one array, are never copied as the corpus grows
	pairs   int
	size    int64    // ids in all
	tokens  [2]int64 // on each side, without tags
	skipped int      // pairs with a blank or over-long side
}

const blockPairs = 1024

// A block holds blockPairs pairs, or in the last one fewer.
type block struct {
	ids    []int32
	starts []uint32 // of source 0, target 0, source 1, ..., and the end
}

// add appends a pair, but does not count its tokens.
func (d *dataset) add(source, target []int32) {
	if d.pairs%blockPairs == 0 {
		next := block{starts: make([]uint32, 1, 2*blockPairs+1)}
		if d.pairs > 0 { // the full block gets memory of just its size, and hands its own on
			full := &d.blocks[len(d.blocks)-1]
			next.ids, full.ids = full.ids[:0], slices.Clone(full.ids)
		}
		d.blocks = append(d.blocks, next)
	}
	b := &d.blocks[len(d.blocks)-1]
	for _, ids := range [][]int32{source, target} {
		b.ids = append(b.ids, ids...)
		b.starts = append(b.starts, uint32(len(b.ids)))
	}
	d.pairs, d.size = d.pairs+1, d.size+int64(len(source)+len(target))
}

// read appends a corpus.
func (d *dataset) read(ctx context.Context, c Corpus, model *folder, maxLength int) error {
	tag, err := model.tag(c.Domain)
	if err != nil {
		return fault.Input("the %s corpus: %w", c.Name, err)
	}
	subwords := model.subwords
	encoders, eos := [2]textEncoder{subwords.encoder(sourceSide), subwords.encoder(targetSide)}, subwords.special().eos
	before, skipped := d.len(), d.skipped
	var ids []int32
	for pair, err := range c.Pairs {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		ids = append(encoders[sourceSide].Encode(append(ids[:0], tag...), strings.TrimSpace(pair[sourceSide])), eos)
		middle := len(ids)
		ids = append(encoders[targetSide].Encode(ids, strings.TrimSpace(pair[targetSide])), eos)
		source, target := middle-len(tag), len(ids)-middle
		if min(source, target) == 1 || max(source, target) > maxLength {
			d.skipped++
			continue
		}
		d.add(ids[:middle], ids[middle:])
		d.tokens[0] += int64(source)
		d.tokens[1] += int64(target)
	}
	report := fmt.Sprintf("%d pairs; %d left out as blank or over %d subwords", d.len()-before, d.skipped-skipped, maxLength)
	if d.len() == before {
		return fault.Input("the %s corpus has %s", c.Name, report)
	}
	progress.Logf(ctx, "%s corpus: %s", c.Name, report)
	return nil
}

func (d *dataset) len() int { return d.pairs }

func (d *dataset) pair(i int) (source, target []int32) {
	b := &d.blocks[i/blockPairs]
	starts := b.starts[2*(i%blockPairs):]
	return b.ids[starts[0]:starts[1]], b.ids[starts[1]:starts[2]]
}

// all lists the pairs in order.
func (d *dataset) all() []int {
	pairs := make([]int, d.len())
	for i := range pairs {
		pairs[i] = i
	}
	return pairs
}

// ids lists every block's.
func (d *dataset) ids() (parts [][]int32) {
	for _, b := range d.blocks {
		parts = append(parts, b.ids)
	}
	return parts
}

// digest writes the values of some parts, end to end, to a hash, which never fails, without a second copy of them all.
func digest[T int32 | float32](h io.Writer, parts ...[]T) {
	var n int64
	for _, values := range parts {
		n += int64(len(values))
	}
	_ = binary.Write(h, binary.LittleEndian, n)
	for _, values := range parts {
		for chunk := range slices.Chunk(values, 1<<16) {
			_ = binary.Write(h, binary.LittleEndian, chunk)
		}
	}
}
