package gonmt

import (
	"math/bits"

	"github.com/godali/godali/native"
)

// roundRows rounds n up to one of 2^precision sizes between each power of two and the next,
// because a back end compiles a kernel, or records a graph, for each shape.
func roundRows(n, precision int) int {
	unit := 1 << max(0, bits.Len(uint(n))-1-precision)
	return (n + unit - 1) / unit * unit
}

// How finely rows are rounded. Batches vary less than a search's live rows do.
const (
	batchPrecision  = 5
	searchPrecision = 3
)

// maxSpans is the most spans that a pass of that many rows needs: a sentence has a token and its end.
func maxSpans(rows int) int { return roundRows(rows/2+1+rows>>batchPrecision, 1) }

// hash mixes x into h.
func hash(h, x uint64) uint64 {
	h = (h ^ x + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>29) * 0x94d049bb133111eb
	return h ^ h>>32
}

// packed is one side of a batch: sentences end to end.
type packed struct {
	tokens []native.Token
	spans  []native.Span // each sentence with itself
	start  int32         // the id that opens a target
}

func (p *packed) reset() { p.tokens, p.spans = p.tokens[:0], p.spans[:0] }

func (p *packed) open(length int) {
	start := int32(len(p.tokens))
	p.spans = append(p.spans, native.Span{QueryStart: start, Queries: int32(length), KeyStart: start, Keys: int32(length)})
}

// add appends a sentence, which ends in EOS. As a target, each row holds the token before
// the one that it must predict. key names the sentence and step for dropout.
func (p *packed) add(ids []int32, key uint64, target bool) {
	p.open(len(ids))
	previous := p.start
	for i, id := range ids {
		t := native.Token{ID: id, Position: int32(i), Key: uint32(hash(key, uint64(i))), Label: -1}
		if target {
			t.ID, t.Label, previous = previous, id, id
		}
		p.tokens = append(p.tokens, t)
	}
}

var spareToken = native.Token{Label: -1}

// pad rounds the rows up with short sentences that have no labels, so no loss or gradient.
func (p *packed) pad(longest int) {
	for rows := roundRows(len(p.tokens), batchPrecision); len(p.tokens) < rows; {
		n := min(rows-len(p.tokens), longest, 32)
		p.open(n)
		for range n {
			p.tokens = append(p.tokens, spareToken)
		}
	}
}

// padSpans appends empty spans up to n.
func padSpans(spans []native.Span, n int) []native.Span {
	return append(spans, make([]native.Span, n-len(spans))...)
}

// upload gives the pass its sentences, in that many spans.
func (p *packed) upload(s *native.Stream, to *pass, spans int) {
	p.spans = padSpans(p.spans, spans)
	to.rows, to.spans = len(p.tokens), spans
	s.SetTokens(to.top(to.tokens), p.tokens)
	s.SetSpans(to.selfSpans.Top(spans), p.spans)
}
