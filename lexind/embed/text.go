package embed

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/token"
)

// maxSentence is where a long line is cut, so that shuffling mixes even a text without line breaks.
const maxSentence = 1024

// A text is a corpus as word ids.
type text struct {
	words  []string // in falling frequency, ties in order of appearance
	counts []int64
	ids    []int32
	starts []int // sentence i is ids[starts[i]:starts[i+1]]
}

func (t *text) sentences() int         { return len(t.starts) - 1 }
func (t *text) sentence(i int) []int32 { return t.ids[t.starts[i]:t.starts[i+1]] }

func readText(ctx context.Context, lines iter.Seq2[string, error], minCount int) (*text, error) {
	task := progress.Start(ctx, "reading text", 0, "words")
	defer task.Done()
	t := &text{starts: []int{0}}
	index := map[string]int32{}
	var words []string
	for line, err := range lines {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		words = token.Words(words[:0], line)
		for sentence := range slices.Chunk(words, maxSentence) {
			t.add(sentence, index)
		}
		task.Add(int64(len(words)))
	}
	read := len(t.ids)
	t.keepFrequent(int64(minCount))
	if len(t.ids) == 0 {
		return nil, fault.Input("too little text for word vectors: of %d words, no line has two that occur %d or more times", read, minCount)
	}
	return t, nil
}

func (t *text) add(sentence []string, index map[string]int32) {
	for _, word := range sentence {
		id, known := index[word]
		if !known {
			id = int32(len(t.words))
			t.words, t.counts = append(t.words, strings.Clone(word)), append(t.counts, 0)
			index[t.words[id]] = id
		}
		t.counts[id]++
		t.ids = append(t.ids, id)
	}
	t.starts = append(t.starts, len(t.ids))
}

// keepFrequent drops rare words, and sentences that are left without a pair, and numbers the rest by frequency.
func (t *text) keepFrequent(minCount int64) {
	var order []int
	for id, count := range t.counts {
		if count >= minCount {
			order = append(order, id)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(t.counts[b], t.counts[a]), a-b) })
	kept := text{ids: t.ids[:0], starts: []int{0}}
	renumbered := slices.Repeat([]int32{-1}, len(t.words))
	for rank, id := range order {
		renumbered[id] = int32(rank)
		kept.words, kept.counts = append(kept.words, t.words[id]), append(kept.counts, t.counts[id])
	}
	for i := range t.sentences() {
		start := len(kept.ids)
		for _, id := range t.sentence(i) {
			if renumbered[id] >= 0 {
				kept.ids = append(kept.ids, renumbered[id])
			}
		}
		if len(kept.ids) < start+2 {
			kept.ids = kept.ids[:start]
		} else {
			kept.starts = append(kept.starts, len(kept.ids))
		}
	}
	*t = kept
}
