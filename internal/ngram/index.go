package ngram

import (
	"context"
	"iter"
	"slices"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/parallel"
	"github.com/godali/godali/internal/raw"
)

// maxTokens limits the words and sentence ends of a training text, so that 32 bits can number the cells.
const maxTokens = 1 << 28

// readText numbers the words, and joins the sentences with a boundary before the first and after each.
func (m *Model) readText(ctx context.Context, sentences iter.Seq2[[]string, error]) ([]int32, error) {
	text := []int32{boundary}
	for words, err := range sentences {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return nil, err
		}
		if len(text)+len(words) > maxTokens {
			return nil, fault.Input("the text has more than %d tokens, the limit of an n-gram model; use part of it", maxTokens)
		}
		if len(text)+len(words)+MaxOrder > cap(text) {
			text = slices.Grow(text, len(text)+len(words)+MaxOrder)
		}
		from := len(text)
		text = m.words.AppendIDs(text, words)
		for i := from; i < len(text); i++ {
			text[i] = idOf(text[i])
		}
		text = append(text, boundary)
	}
	if len(text) == 1 {
		return nil, fault.Input("there are no sentences to train an n-gram model on")
	}
	return text, nil
}

// An index lists the positions of a text in the order of the words that start there,
// so that the occurrences of each n-gram are adjacent, for every n up to the order.
type index struct {
	order, vocabulary int
	sentences         int // as many entries start with a boundary, and they come first
	text              []int32
	position          []int32
	before            []int32 // the word before each position
	length            []uint8 // of the longest n-gram there, which stops at the end of the sentence
	shared            []uint8 // how many of that n-gram's words the entry before has too
}

func newIndex(ctx context.Context, text []int32, vocabulary, order int) (*index, error) {
	tokens := len(text) - 1
	for i := 1; i < order; i++ { // the text is a ring: its last boundary begins its first sentence
		text = append(text, text[i])
	}
	starts := make([]int32, vocabulary+1)
	for _, word := range text[1 : 1+tokens] {
		starts[word+1]++
	}
	for word := range vocabulary {
		starts[word+1] += starts[word]
	}

	// Radix sort, last word first. In a ring, every offset has the same count of each word.
	position, spare, next := make([]int32, tokens), make([]int32, tokens), make([]int32, vocabulary)
	for i := range position {
		position[i] = int32(1 + i)
	}
	for offset := order - 1; offset >= 0; offset-- {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		copy(next, starts)
		shifted := text[offset:]
		var words [256]int32 // fetched first, as no such read waits for another
		for part := range slices.Chunk(position, len(words)) {
			for i, p := range part {
				words[i] = shifted[p]
			}
			for i, p := range part {
				spare[next[words[i]]] = p
				next[words[i]]++
			}
		}
		position, spare = spare, position
	}

	x := &index{order, vocabulary, int(starts[boundary+1]), text, position, spare, make([]uint8, tokens), make([]uint8, tokens)}
	parallel.Chunks(ctx, tokens, x.describe)
	return x, ctx.Err()
}

// describe fills in what the index says of some entries.
func (x *index) describe(from, to int) {
	var sum int32
	for i := from; i < to; i++ {
		p := int(x.position[i])
		x.before[i], sum = x.text[p-1], sum+x.text[p+x.order-1]
	}
	raw.Keep(sum)
	var last []int32
	if from > 0 {
		last = x.text[x.position[from-1]:][:x.order]
	}
	for i := from; i < to; i++ {
		gram := x.text[x.position[i]:][:x.order]
		length, shared := 1, 0
		for length < x.order && (length == 1 || gram[length-1] != boundary) {
			length++
		}
		for shared < min(length, len(last)) && gram[shared] == last[shared] {
			shared++
		}
		x.length[i], x.shared[i], last = uint8(length), uint8(shared), gram
	}
}

// A span is a range of entries.
type span struct{ from, to int }

// divide cuts the index into so many spans, where the first word changes. Some may be empty.
func (x *index) divide(parts int) []span {
	spans := make([]span, parts)
	for i, from := 0, 0; i < parts; i, from = i+1, spans[i].to {
		to := max(from, (i+1)*len(x.position)/parts)
		for to < len(x.position) && x.shared[to] > 0 {
			to++
		}
		spans[i] = span{from, to}
	}
	return spans
}

// A gram is a distinct n-gram: its first entry in the index, and its adjusted count.
type gram struct{ entry, count int32 }

// batchGrams is about how many n-grams are estimated together.
const batchGrams = 256

// contexts yields, for each context of n-1 words in a span, the n-grams that continue it: those of many
// contexts at a time, with the end of each one's, in slices that it reuses.
// An adjusted count is the number of different words that precede the n-gram. At the highest
// order and at the start of a sentence, it is the number of occurrences.
func (x *index) contexts(n int, s span) iter.Seq2[[]gram, []int] {
	return func(yield func([]gram, []int) bool) {
		var grams []gram
		var ends []int
		preceded := make([]int32, x.vocabulary) // 1 + the entry of the last n-gram that each word preceded
		var current int32
		for i := s.from; i < s.to; i++ {
			if int(x.length[i]) < n {
				continue
			}
			if shared := int(x.shared[i]); shared < n {
				if shared < n-1 && len(grams) > 0 {
					if ends = append(ends, len(grams)); len(grams) >= batchGrams {
						if !yield(grams, ends) {
							return
						}
						grams, ends = grams[:0], ends[:0]
					}
				}
				grams, current = append(grams, gram{entry: int32(i)}), int32(i)+1
			}
			if word := x.before[i]; n == x.order || n > 1 && i < x.sentences || preceded[word] != current {
				preceded[word] = current
				grams[len(grams)-1].count++
			}
		}
		if len(grams) > 0 {
			yield(grams, append(ends, len(grams)))
		}
	}
}
