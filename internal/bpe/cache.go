package bpe

import "strings"

// The bounds of a cache, which is emptied when full.
const (
	maxCachedWords = 1 << 18
	maxCachedBytes = 64 // of one word
)

// A cache remembers how words were segmented.
type cache struct {
	spans   map[string][2]int32 // a word's bounds in results
	results []int32
}

// appendWord appends what segment would.
func (c *cache) appendWord(dst []int32, word string, segment func(dst []int32, word string) []int32) []int32 {
	if len(word) > maxCachedBytes {
		return segment(dst, word)
	}
	span, ok := c.spans[word]
	if !ok {
		if c.spans == nil || len(c.spans) == maxCachedWords {
			c.spans, c.results = map[string][2]int32{}, c.results[:0]
		}
		start := len(c.results)
		c.results = segment(c.results, word)
		span = [2]int32{int32(start), int32(len(c.results))}
		c.spans[strings.Clone(word)] = span
	}
	return append(dst, c.results[span[0]:span[1]]...)
}
