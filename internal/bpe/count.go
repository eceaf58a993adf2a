package bpe

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/wordid"
)

// maxWordBytes bounds the text of the distinct words that learning holds, and so its memory.
const maxWordBytes = 16 << 20

type wordCount struct {
	word  string
	count int64
}

// countWords counts the words of text in one pass. Whenever the distinct ones
// pass limit bytes, it forgets all but the most frequent.
func countWords(ctx context.Context, text iter.Seq2[string, error], limit int) ([]wordCount, error) {
	task := progress.Start(ctx, "Counting words for subwords", 0, "lines")
	defer task.Done()
	c := counter{limit: limit}
	for line, err := range text {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		task.Add(1)
		for word := range words(line) {
			c.waiting, c.held = append(c.waiting, word), c.held+len(word)
			if len(c.waiting) == maxWaiting || c.held > limit {
				c.flush()
			}
		}
	}
	c.flush()
	return c.list(), nil
}

const maxWaiting = 256

// A counter counts words many at a time.
type counter struct {
	counted     wordid.Counts
	waiting     []string
	held, limit int // bytes of the distinct words, as if all that wait were new
}

func (c *counter) flush() {
	known := len(c.counted.Words)
	c.counted.Add(c.waiting)
	c.held += totalBytes(c.counted.Words[known:]) - totalBytes(c.waiting)
	if c.waiting = c.waiting[:0]; c.held > c.limit {
		var kept []wordCount
		kept, c.held = mostFrequent(c.list(), c.limit/2)
		c.counted = wordid.Counts{}
		for _, w := range kept {
			c.counted.AddCounts([]string{w.word}, []int64{w.count})
		}
	}
}

func totalBytes(words []string) (n int) {
	for _, word := range words {
		n += len(word)
	}
	return n
}

func (c *counter) list() []wordCount {
	counts := make([]wordCount, len(c.counted.Words))
	for id, word := range c.counted.Words {
		counts[id] = wordCount{word, c.counted.Counts[id]}
	}
	return counts
}

// mostFrequent keeps the most frequent words that fit in limit bytes, and returns their length.
func mostFrequent(counts []wordCount, limit int) ([]wordCount, int) {
	slices.SortFunc(counts, func(a, b wordCount) int { return cmp.Compare(b.count, a.count) })
	held := 0
	counts = slices.DeleteFunc(counts, func(w wordCount) bool {
		if held+len(w.word) > limit {
			return true
		}
		held += len(w.word)
		return false
	})
	return counts, held
}
