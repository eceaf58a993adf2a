package embed

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/internal/wordid"
)

// maxSentence is where a long line is cut, so that shuffling mixes even a text without line breaks.
const maxSentence = 1024

// A text is a corpus as word ids.
type text struct {
	wordid.Text // whose words are in falling frequency, ties in order of appearance
	counts      []int64
}

func readText(ctx context.Context, lines iter.Seq2[string, error], minCount int) (*text, error) {
	task := progress.Start(ctx, "reading text", 0, "words")
	defer task.Done()
	var all wordid.Text
	var words []string
	for line, err := range lines {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		words = token.Words(words[:0], line)
		for sentence := range slices.Chunk(words, maxSentence) {
			all.Add(sentence)
		}
		task.Add(int64(len(words)))
	}
	t := frequent(&all, int64(minCount))
	if len(t.Tokens) == 0 {
		return nil, fault.Input("too little text for word vectors: of %d words, no line has two that occur %d or more times", len(all.Tokens), minCount)
	}
	return t, nil
}

// frequent drops rare words, and sentences that are left without a pair, and numbers the rest by frequency. It overwrites all's tokens.
func frequent(all *wordid.Text, minCount int64) *text {
	counts := make([]int64, len(all.Words))
	for _, id := range all.Tokens {
		counts[id]++
	}
	var order []int
	for id, count := range counts {
		if count >= minCount {
			order = append(order, id)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), a-b) })
	t := &text{Text: wordid.Text{Tokens: all.Tokens[:0]}}
	renumbered := slices.Repeat([]int32{-1}, len(all.Words))
	for rank, id := range order {
		renumbered[id] = int32(rank)
		t.Words, t.counts = append(t.Words, all.Words[id]), append(t.counts, counts[id])
	}
	for i := range all.Len() {
		start := len(t.Tokens)
		for _, id := range all.Sentence(i) {
			if renumbered[id] >= 0 {
				t.Tokens = append(t.Tokens, renumbered[id])
			}
		}
		if len(t.Tokens) < start+2 {
			t.Tokens = t.Tokens[:start]
		} else {
			t.Ends = append(t.Ends, len(t.Tokens))
		}
	}
	return t
}
