package ngram

import (
	"context"
	"encoding/binary"
	"iter"
	"math"

	"github.com/godali/godali/internal/fault"
)

// Train estimates a model of the given order, from 1 to MaxOrder, and prunes nothing.
// It reads the sentences once and keeps none of their slices or strings.
func Train(ctx context.Context, sentences iter.Seq2[[]string, error], order int) (*Model, error) {
	if order < 1 || order > MaxOrder {
		return nil, fault.Input("the order of an n-gram model is from 1 to %d, not %d", MaxOrder, order)
	}
	text, ids, err := readText(ctx, sentences)
	if err != nil {
		return nil, err
	}
	x, err := newIndex(ctx, text, int(firstWord)+len(ids), order)
	if err != nil {
		return nil, err
	}
	b := builder{Model: &Model{ids: ids}, index: x}
	for _, pass := range []func(n int){b.survey, b.estimate} {
		for n := 1; n <= order; n++ {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			pass(n)
		}
	}
	for i := range b.cells {
		if c := &b.cells[i]; c.log10 > 0 {
			c.log10 = float32(min(0, math.Log(float64(c.log10))*math.Log10E))
		}
	}
	return b.Model, nil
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
	sizes     []byte // as varints, the slots of each block that is not yet open
	total     int    // cells in all blocks
	opened    uint32 // cells in open blocks
	filled    uint32 // cells in filled blocks
}

// survey finds the discounts of the n-grams and the sizes of their blocks.
func (b *builder) survey(n int) {
	var tally [6]int
	for grams := range b.contexts(n) {
		for _, g := range grams {
			tally[min(g.count, 5)]++
		}
		slots := slotsFor(len(grams))
		if n == 1 {
			slots = b.vocabulary
		}
		b.sizes = binary.AppendUvarint(b.sizes, uint64(slots))
		b.total += 1 + slots
	}
	b.discounts[n] = newDiscounts(tally[:])
}

// open writes the head of the next block. Blocks are opened in the order that survey met them.
func (b *builder) open(shorter uint32) (head uint32) {
	slots, size := binary.Uvarint(b.sizes)
	head = b.opened
	b.cells[head] = cell{word: int32(slots), next: shorter}
	b.sizes, b.opened = b.sizes[size:], head+1+uint32(slots)
	return head
}

// estimate fills the blocks of the n-grams and opens those of the (n+1)-grams. With adjusted counts a and discounts D,
//
//	p(w | c) = (a(cw) - D(cw)) / Σ a(c·) + γ(c) p(w | c less its first word),   γ(c) = Σ D(c·) / Σ a(c·).
//
// Below the unigrams lies the uniform distribution, which is all that the unknown word gets.
func (b *builder) estimate(n int) {
	if n == 1 {
		b.cells = make([]cell, b.total)
		b.open(0)
	}
	d := &b.discounts[n]
	uniform := cell{log10: 1 / float32(b.vocabulary)}
	for grams := range b.contexts(n) {
		var sum, taken float64
		for _, g := range grams {
			sum += float64(g.count)
			taken += d[min(g.count, 3)]
		}
		head := &b.cells[b.filled]
		head.log10 = float32(taken / sum)
		if n == 1 {
			b.cells[1+Unknown].log10 = head.log10 * uniform.log10
		}
		for _, g := range grams {
			word := b.text[int(b.position[g.entry])+n-1]
			lower := &uniform
			if n > 1 {
				lower = b.slot(head.next, word)
			}
			p := (float64(g.count) - d[min(g.count, 3)] + float64(taken*float64(lower.log10))) / sum
			next := lower.next
			if int(b.length[g.entry]) > n {
				next = b.open(next)
			}
			if n == 1 && word == boundary {
				b.begin, next = State{next}, 0
			}
			*b.slot(b.filled, word) = cell{word, float32(p), next}
		}
		b.filled += 1 + uint32(head.word)
	}
}

// slot returns the place of a word that belongs in a block.
func (b *builder) slot(head uint32, word int32) *cell {
	if head == 0 {
		return &b.cells[1+word]
	}
	return probe(b.cells[head+1:][:b.cells[head].word], word)
}
