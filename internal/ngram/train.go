package ngram

import (
	"context"
	"encoding/binary"
	"iter"
	"math"
	"runtime"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/parallel"
)

// Train estimates a model of the given order, from 1 to MaxOrder, and prunes nothing.
// It reads the sentences once and keeps none of their slices or strings.
func Train(ctx context.Context, sentences iter.Seq2[[]string, error], order int) (*Model, error) {
	if order < 1 || order > MaxOrder {
		return nil, fault.Input("the order of an n-gram model is from 1 to %d, not %d", MaxOrder, order)
	}
	m := new(Model)
	text, err := m.readText(ctx, sentences)
	if err != nil {
		return nil, err
	}
	x, err := newIndex(ctx, text, int(firstWord)+len(m.words.Words), order)
	if err != nil {
		return nil, err
	}
	b := builder{Model: m, index: x}
	if err := b.survey(ctx); err != nil {
		return nil, err
	}
	for n := 1; n <= order; n++ {
		parallel.For(ctx, len(b.parts[n]), len(b.parts[n]), func(int) func(int) { return func(i int) { b.estimate(n, i) } })
	}
	parallel.Chunks(ctx, len(m.cells), m.takeLogarithms)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Model) takeLogarithms(from, to int) {
	for i := from; i < to; i++ {
		if c := &m.cells[i]; c.log10 > 0 {
			c.log10 = float32(min(0, math.Log(float64(c.log10))*math.Log10E))
		}
	}
}

// discounts are what is taken from an adjusted count of 1, 2, and 3 or more, by that count.
type discounts [4]float64

// newDiscounts is Chen and Goodman's equation 26, where n[c] n-grams have the adjusted count c.
// A text too small or too regular for it gets KenLM's fallback.
func newDiscounts(n []int) (d discounts) {
	y := float64(n[1]) / float64(n[1]+2*n[2])
	for c := 1; c < len(d); c++ {
		d[c] = float64(c) - float64(c+1)*y*float64(n[c+1])/float64(n[c])
		if n[c] == 0 || d[c] <= 0 {
			return discounts{0, 0.5, 1, 1.5}
		}
	}
	return d
}

// A builder fills a model's cells, with probabilities and not yet their logarithms.
type builder struct {
	*Model
	*index
	discounts [MaxOrder + 1]discounts
	parts     [MaxOrder + 1][]part // by the length of their n-grams. Those of one length are estimated side by side
}

// maxParts bounds the threads, each of which needs a number for every word.
const maxParts = 16

// A part is the blocks of the n-grams of one length in one span. They are adjacent.
type part struct {
	span
	cursor        // at its first block
	cells  int    // in its blocks
	tally  [6]int // of its n-grams, by their adjusted count
}

// A cursor is at the next block to be opened.
type cursor struct {
	head  uint32
	sizes []byte // as varints, the slots of that block and those after it
}

// survey finds the discounts, and the size and place of each block.
func (b *builder) survey(ctx context.Context) error {
	spans := []span{{0, len(b.position)}} // the unigrams have one context
	divided := b.divide(min(runtime.GOMAXPROCS(0), maxParts))
	for n := 1; n <= b.order; n++ {
		parts := make([]part, len(spans))
		parallel.For(ctx, len(spans), len(spans), func(int) func(int) { return func(i int) { parts[i] = b.measure(n, spans[i]) } })
		b.parts[n], spans = parts, divided
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	total := 0
	for n, parts := range b.parts[:b.order+1] {
		var tally [6]int
		for i, p := range parts {
			parts[i].head, total = uint32(total), total+p.cells
			for count, grams := range p.tally {
				tally[count] += grams
			}
			if n == 2 && i > 0 { // the one part of the unigrams opens the blocks of them all
				parts[0].sizes = append(parts[0].sizes, p.sizes...)
			}
		}
		b.discounts[n] = newDiscounts(tally[:])
	}
	b.cells = make([]cell, total)
	b.cells[0].word = int32(b.vocabulary)
	return nil
}

func (b *builder) measure(n int, s span) part {
	p := part{span: s}
	for grams, ends := range b.contexts(n, s) {
		for _, g := range grams {
			p.tally[min(g.count, 5)]++
		}
		start := 0
		for _, end := range ends {
			slots := slotsFor(end - start)
			if n == 1 {
				slots = b.vocabulary
			}
			p.sizes = binary.AppendUvarint(p.sizes, uint64(slots))
			p.cells, start = p.cells+1+slots, end
		}
	}
	return p
}

// open writes the head of the next block. Blocks are opened in the order that measure met them.
func (b *builder) open(c *cursor, shorter uint32) (head uint32) {
	slots, size := binary.Uvarint(c.sizes)
	head = c.head
	b.cells[head] = cell{word: int32(slots), next: shorter}
	c.sizes, c.head = c.sizes[size:], head+1+uint32(slots)
	return head
}

// estimate fills the blocks of a part, and opens those of the (n+1)-grams in its span.
func (b *builder) estimate(n, i int) {
	var longer cursor
	if n < b.order {
		longer = b.parts[n+1][i].cursor
	}
	filled := b.parts[n][i].head
	var shorter []query // each n-gram less its first word
	for grams, ends := range b.contexts(n, b.parts[n][i].span) {
		shorter = shorter[:0]
		head := filled
		for _, end := range ends {
			for len(shorter) < end {
				shorter = append(shorter, query{head: b.cells[head].next})
			}
			head += 1 + uint32(b.cells[head].word)
		}
		for i, g := range grams {
			shorter[i].id = b.text[int(b.position[g.entry])+n-1]
		}
		b.fetch(shorter)
		start := 0
		for _, end := range ends {
			b.fill(n, filled, grams[start:end], shorter[start:end], &longer)
			start, filled = end, filled+1+uint32(b.cells[filled].word)
		}
	}
}

// fill estimates the n-grams of a block. With adjusted counts a and discounts D,
//
//	p(w | c) = (a(cw) - D(cw)) / Σ a(c·) + γ(c) p(w | c less its first word),   γ(c) = Σ D(c·) / Σ a(c·).
//
// Below the unigrams lies the uniform distribution, which is all that the unknown word gets.
func (b *builder) fill(n int, block uint32, grams []gram, shorter []query, longer *cursor) {
	d := &b.discounts[n]
	var sum, taken float64
	for _, g := range grams {
		sum += float64(g.count)
		taken += d[min(g.count, 3)]
	}
	head := &b.cells[block]
	head.log10 = float32(taken / sum)
	var lower cell
	if n == 1 {
		lower.log10 = 1 / float32(b.vocabulary)
		b.cells[1+Unknown].log10 = head.log10 * lower.log10
	}
	for i, g := range grams {
		word := shorter[i].id
		if n > 1 {
			lower = *b.slot(head.next, word)
		}
		p := (float64(g.count) - d[min(g.count, 3)] + float64(taken*float64(lower.log10))) / sum
		next := lower.next
		if int(b.length[g.entry]) > n {
			next = b.open(longer, next)
		}
		if n == 1 && word == boundary {
			b.begin, next = State{next}, 0
		}
		*b.slot(block, word) = cell{word, float32(p), next}
	}
}

// slot returns the place of a word that belongs in a block.
func (b *builder) slot(head uint32, word int32) *cell {
	if head == 0 {
		return &b.cells[1+word]
	}
	return probe(b.cells[head+1:][:b.cells[head].word], word)
}
