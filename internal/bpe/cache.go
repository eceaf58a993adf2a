package bpe

import "github.com/godali/godali/internal/wordid"

// The bounds of a cache, which is emptied when full.
const (
	maxCachedWords = 1 << 18
	maxCachedBytes = 64 // of one word
)

// A cache remembers how words were segmented.
type cache struct {
	words   wordid.Vocabulary
	starts  []int32 // of each word in results, and then their end
	results []int32
}

// appendWord appends what segment would.
func (c *cache) appendWord(dst []int32, word string, segment func(dst []int32, word string) []int32) []int32 {
	if len(word) > maxCachedBytes {
		return segment(dst, word)
	}
	if n := len(c.words.Words); n == 0 || n == maxCachedWords {
		*c = cache{starts: append(c.starts[:0], 0), results: c.results[:0]}
	}
	id := c.words.ID(word)
	if int(id) == len(c.starts)-1 {
		c.results = segment(c.results, word)
		c.starts = append(c.starts, int32(len(c.results)))
	}
	return append(dst, c.results[c.starts[id]:c.starts[id+1]]...)
}
