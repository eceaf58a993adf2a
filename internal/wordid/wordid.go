// Package wordid holds text as the numbers of its words, at four bytes a token. The zero values are empty.
package wordid

import "slices"

// Counts says how often each word of a vocabulary occurs.
type Counts struct {
	Vocabulary
	Counts []int64
	ids    []int32
}

// Add counts the words.
func (c *Counts) Add(words []string) {
	for _, id := range c.number(words) {
		c.Counts[id]++
	}
}

// AddCounts counts each word so many times.
func (c *Counts) AddCounts(words []string, counts []int64) {
	for i, id := range c.number(words) {
		c.Counts[id] += counts[i]
	}
}

func (c *Counts) number(words []string) []int32 {
	c.ids = c.AppendIDs(c.ids[:0], words)
	c.Counts = slices.Grow(c.Counts, cap(c.Words)-len(c.Counts))[:len(c.Words)]
	return c.ids
}

// A Text is sentences, end to end.
type Text struct {
	Vocabulary
	Tokens []int32
	Ends   []int // of each sentence, among the tokens
}

// Add appends a sentence, which may be empty.
func (t *Text) Add(words []string) {
	t.Tokens = t.AppendIDs(t.Tokens, words)
	t.Ends = append(t.Ends, len(t.Tokens))
}

// Len is the number of sentences.
func (t *Text) Len() int { return len(t.Ends) }

// Start is the place of a sentence's first token.
func (t *Text) Start(n int) int {
	if n == 0 {
		return 0
	}
	return t.Ends[n-1]
}

// Sentence is the tokens of a sentence. It shares t's memory.
func (t *Text) Sentence(n int) []int32 { return t.Tokens[t.Start(n):t.Ends[n]] }
