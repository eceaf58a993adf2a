package bpe

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/godali/godali/internal/progress"
)

// maxWordBytes bounds the text of the distinct words that learning holds, and so its memory.
const maxWordBytes = 16 << 20

type wordCount struct {
	word  string
	count int64
}

// A table of 2^recentBits short words answers most look-ups before the slower map is asked.
const recentBits = 14

type recentWord struct {
	key   uint64
	index int32
}

// pack returns a number unique to a word of under 8 bytes, and 0 for a longer one.
func pack(word string) uint64 {
	if len(word) >= 8 {
		return 0
	}
	key := uint64(1)
	for i := range len(word) {
		key = key<<8 | uint64(word[i])
	}
	return key
}

// countWords counts the words of text in one pass. Whenever the distinct ones
// pass limit bytes, it forgets all but the most frequent.
func countWords(ctx context.Context, text iter.Seq2[string, error], limit int) ([]wordCount, error) {
	task := progress.Start(ctx, "Counting words for subwords", 0, "lines")
	defer task.Done()
	var counts []wordCount
	var recent [1 << recentBits]recentWord
	index, held := map[string]int32{}, 0
	for line, err := range text {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		task.Add(1)
		for word := range words(line) {
			key := pack(word)
			slot := &recent[key*0x9e3779b97f4a7c15>>(64-recentBits)]
			if key != 0 && slot.key == key {
				counts[slot.index].count++
				continue
			}
			if i, ok := index[word]; ok {
				*slot = recentWord{key, i}
				counts[i].count++
				continue
			}
			word = strings.Clone(word)
			index[word] = int32(len(counts))
			counts = append(counts, wordCount{word, 1})
			if held += len(word); held > limit {
				counts, held = mostFrequent(counts, limit/2)
				clear(recent[:])
				clear(index)
				for i, w := range counts {
					index[w.word] = int32(i)
				}
			}
		}
	}
	return counts, nil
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
