// Package glossary finds given terms in text. A term keeps its case and may be a phrase.
package glossary

import (
	"iter"
	"slices"
	"strings"

	"github.com/godali/godali/internal/token"
)

// A Column is the side of the entries that is looked for.
type Column int

// The two columns.
const (
	Source Column = iota
	Target
)

// A Glossary finds the terms of one column and gives those of the other. Goroutines may share it.
type Glossary struct {
	root node
	size int
}

// A node is a sequence of case-folded tokens that starts some term.
type node struct {
	next    map[string]*node
	entries []entry // whose term is just that sequence, in the order given
}

type entry struct {
	tokens      []string // of its term, as spelt
	translation string
	index       int
}

// New indexes one column of (source, target) entries. It leaves out those with a blank side.
func New(entries [][2]string, column Column) *Glossary {
	g := new(Glossary)
	for i, pair := range entries {
		e := entry{translation: strings.Join(strings.Fields(pair[1-column]), " "), index: i}
		if e.translation == "" {
			continue
		}
		n := &g.root
		for _, w := range split(pair[column]) {
			if n.next[w.folded] == nil {
				if n.next == nil {
					n.next = map[string]*node{}
				}
				n.next[w.folded] = new(node)
			}
			n, e.tokens = n.next[w.folded], append(e.tokens, w.text)
		}
		if e.tokens != nil {
			n.entries = append(n.entries, e)
			g.size++
		}
	}
	return g
}

// Len is the number of usable entries. A nil Glossary has none.
func (g *Glossary) Len() int {
	if g == nil {
		return 0
	}
	return g.size
}

// A Match is a term in a line.
type Match struct {
	Start, End  int    // its bytes in the line
	Entry       int    // its index in what New was given
	Translation string // the entry's other column
}

// Matches yields the terms of a line from left to right, without overlap. A term matches whole tokens, in any
// case and with any white space between them, and the longest one that starts at a token wins. Of entries with
// the same term, the first that is spelt as in the line wins, or else the first.
// In scripts without spaces, each character counts as a token.
func (g *Glossary) Matches(line string) iter.Seq[Match] {
	return func(yield func(Match) bool) {
		if g.Len() == 0 {
			return
		}
		for words := split(line); len(words) > 0; {
			entries, length := g.longest(words)
			if length > 0 {
				e := entries[max(0, slices.IndexFunc(entries, func(e entry) bool {
					return slices.EqualFunc(e.tokens, words[:length], func(t string, w word) bool { return t == w.text })
				}))]
				last := words[length-1]
				if !yield(Match{words[0].start, last.start + len(last.text), e.index, e.translation}) {
					return
				}
			}
			words = words[max(length, 1):]
		}
	}
}

// longest finds the longest term that words start with.
func (g *Glossary) longest(words []word) (entries []entry, length int) {
	n := &g.root
	for i, w := range words {
		if n = n.next[w.folded]; n == nil {
			break
		}
		if n.entries != nil {
			entries, length = n.entries, i+1
		}
	}
	return entries, length
}

// A word is the unit of matching.
type word struct {
	text, folded string
	start        int
}

func split(line string) (words []word) {
	at := 0
	for t := range token.Split(line) {
		at += len(t.Space)
		parts := []string{t.Text}
		if t.Text == "" || token.IsUnspaced(t.Text) {
			parts = strings.Split(t.Text, "")
		}
		for _, text := range parts {
			words = append(words, word{text, token.Fold(text), at})
			at += len(text)
		}
	}
	return words
}
