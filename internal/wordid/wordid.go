// Package wordid holds text as the numbers of its words, at four bytes a token. The zero values are empty.
package wordid

import "strings"

// A Vocabulary numbers words in the order that it meets them.
type Vocabulary struct {
	Words []string
	IDs   map[string]int32
}

// ID is the number of a word, which it adds if it is new. It keeps a copy, and not the line that the word points into.
func (v *Vocabulary) ID(word string) int32 {
	id, known := v.IDs[word]
	if !known {
		if v.IDs == nil {
			v.IDs = map[string]int32{}
		}
		id, word = int32(len(v.Words)), strings.Clone(word)
		v.IDs[word], v.Words = id, append(v.Words, word)
	}
	return id
}

// A Text is sentences, end to end.
type Text struct {
	Vocabulary
	Tokens []int32
	Ends   []int // of each sentence, among the tokens
}

// Add appends a sentence, which may be empty.
func (t *Text) Add(words []string) {
	for _, word := range words {
		t.Tokens = append(t.Tokens, t.ID(word))
	}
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
