package ngram

import (
	"context"
	"iter"
	"strings"

	"github.com/godali/godali/internal/fault"
)

// maxTokens limits the words and sentence ends of a training text, so that 32 bits can number the cells.
const maxTokens = 1 << 28

// readText numbers the words, and joins the sentences with a boundary before the first and after each.
func readText(ctx context.Context, sentences iter.Seq2[[]string, error]) ([]int32, map[string]int32, error) {
	text, ids := []int32{boundary}, map[string]int32{}
	for words, err := range sentences {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return nil, nil, err
		}
		if len(text)+len(words) > maxTokens {
			return nil, nil, fault.Input("the text has more than %d tokens, the limit of an n-gram model; use part of it", maxTokens)
		}
		for _, word := range words {
			id := ids[word]
			if id == Unknown {
				id = firstWord + int32(len(ids))
				ids[strings.Clone(word)] = id
			}
			text = append(text, id)
		}
		text = append(text, boundary)
	}
	if len(text) == 1 {
		return nil, nil, fault.Input("there are no sentences to train an n-gram model on")
	}
	return text, ids, nil
}

// An index lists the positions of a text in the order of the words that start there,
// so that the occurrences of each n-gram are adjacent, for every n up to the order.
type index struct {
	order, vocabulary int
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
		for _, p := range position {
			word := shifted[p]
			spare[next[word]] = p
			next[word]++
		}
		position, spare = spare, position
	}

	x := &index{order, vocabulary, text, position, spare, make([]uint8, tokens), make([]uint8, tokens)}
	for i, p := range position {
		x.before[i] = text[p-1]
	}
	var last []int32
	for i, p := range position {
		gram := text[p:][:order]
		length, shared := 1, 0
		for length < order && (length == 1 || gram[length-1] != boundary) {
			length++
		}
		for shared < min(length, len(last)) && gram[shared] == last[shared] {
			shared++
		}
		x.length[i], x.shared[i], last = uint8(length), uint8(shared), gram
	}
	return x, nil
}

// A gram is a distinct n-gram: its first entry in the index, and its adjusted count.
type gram struct{ entry, count int32 }

// contexts yields, for each context of n-1 words in turn, the n-grams that continue it, in a slice that it reuses.
// An adjusted count is the number of different words that precede the n-gram. At the highest
// order and at the start of a sentence, it is the number of occurrences.
func (x *index) contexts(n int) iter.Seq[[]gram] {
	return func(yield func([]gram) bool) {
		var grams []gram
		preceded := make([]int32, x.vocabulary) // 1 + the entry of the last n-gram that each word preceded
		var current int32
		var opened int32 // the entries that start with a boundary come first
		for n > 1 && int(opened) < len(x.position) && x.text[x.position[opened]] == boundary {
			opened++
		}
		for i, length := range x.length {
			if int(length) < n {
				continue
			}
			if shared := int(x.shared[i]); shared < n {
				if shared < n-1 && len(grams) > 0 {
					if !yield(grams) {
						return
					}
					grams = grams[:0]
				}
				grams, current = append(grams, gram{entry: int32(i)}), int32(i)+1
			}
			if word := x.before[i]; n == x.order || int32(i) < opened || preceded[word] != current {
				preceded[word] = current
				grams[len(grams)-1].count++
			}
		}
		if len(grams) > 0 {
			yield(grams)
		}
	}
}
