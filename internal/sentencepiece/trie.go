package sentencepiece

import "iter"

// A trie maps a node and a byte to the next node. Node 0 is the root.
type trie map[uint64]node

type node struct {
	number uint32
	id     int32 // of the piece that ends here, or -1
}

func (n node) edge(b byte) uint64 { return uint64(n.number)<<8 | uint64(b) }

func (t trie) add(text string, id int32) {
	var at node
	for i := range len(text) {
		next, found := t[at.edge(text[i])]
		if !found {
			next = node{uint32(len(t) + 1), -1}
		}
		if i == len(text)-1 {
			next.id = id
		}
		t[at.edge(text[i])], at = next, next
	}
}

// prefixes yields the length and id of each piece that starts text, the shortest first.
func (t trie) prefixes(text string) iter.Seq2[int, int32] {
	return func(yield func(int, int32) bool) {
		var at node
		for i := range len(text) {
			if at = t[at.edge(text[i])]; at.number == 0 || at.id >= 0 && !yield(i+1, at.id) {
				return
			}
		}
	}
}

// longest is the last of the prefixes, or has length 0.
func (t trie) longest(text string) (length int, id int32) {
	for n, found := range t.prefixes(text) {
		length, id = n, found
	}
	return length, id
}
