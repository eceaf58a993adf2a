package bpe

import (
	"slices"

	"github.com/godali/godali/internal/raw"
	"github.com/godali/godali/internal/wordid"
)

// The bounds of a cache, which is emptied when full.
const (
	maxCachedWords = 1 << 18
	maxCachedBytes = 64 // of one word
)

// A segmentFunc appends what a word becomes.
type segmentFunc func(dst []int32, word string) []int32

// A cache remembers how words were segmented.
type cache struct {
	words   wordid.Vocabulary
	results []result // of each word
	longer  []int32  // the results that do not fit in theirs
	numbers []int32  // of the words in hand
}

// A result is so many values, or if they are more than fit, their place in cache.longer.
type result struct {
	count  int32
	values [3]int32
}

func uncached(word string) bool { return len(word) > maxCachedBytes }

// appendWord appends what segment would.
func (c *cache) appendWord(dst []int32, word string, segment segmentFunc) []int32 {
	if uncached(word) {
		return segment(dst, word)
	}
	c.emptyIfFull()
	return c.appendResult(dst, c.words.ID(word), segment)
}

// appendWords is appendWord for a few words, whose waits for memory overlap.
func (c *cache) appendWords(dst []int32, words []string, segment segmentFunc) []int32 {
	if slices.ContainsFunc(words, uncached) {
		for _, word := range words {
			dst = c.appendWord(dst, word, segment)
		}
		return dst
	}
	c.emptyIfFull()
	c.numbers = c.words.AppendIDs(c.numbers[:0], words)
	var sum int32
	for _, number := range c.numbers {
		if int(number) < len(c.results) {
			sum += c.results[number].count
		}
	}
	raw.Keep(sum)
	for _, number := range c.numbers {
		dst = c.appendResult(dst, number, segment)
	}
	return dst
}

func (c *cache) emptyIfFull() {
	if len(c.words.Words) >= maxCachedWords {
		c.words, c.results, c.longer = wordid.Vocabulary{}, c.results[:0], c.longer[:0]
	}
}

// appendResult may write to dst's spare room.
func (c *cache) appendResult(dst []int32, number int32, segment segmentFunc) []int32 {
	if int(number) == len(c.results) {
		c.add(c.words.Words[number], segment)
	}
	r := &c.results[number]
	if int(r.count) > len(r.values) {
		return append(dst, c.longer[r.values[0]:][:r.count]...)
	}
	return append(dst, r.values[0], r.values[1], r.values[2])[:len(dst)+int(r.count)]
}

func (c *cache) add(word string, segment segmentFunc) {
	start := len(c.longer)
	c.longer = segment(c.longer, word)
	r := result{int32(len(c.longer) - start), [3]int32{int32(start)}}
	if int(r.count) <= len(r.values) {
		copy(r.values[:], c.longer[start:])
		c.longer = c.longer[:start]
	}
	c.results = append(c.results, r)
}
