package bpe

// none marks a missing neighbour, and the id of a link that was merged away.
const none = -1

type link struct {
	id, prev, next int32
	// For learning, and kept here to share a cache line:
	weight uint32 // the count of the word
	record int32  // of the pair that starts here, or 0
}

// chain holds words as doubly linked lists of ids, so that a merge takes constant
// time however long its word is.
type chain []link

// add appends an id to the word that starts at position start.
func (c *chain) add(id int32, weight uint32, start int) {
	l := link{id: id, prev: none, next: none, weight: weight}
	if n := len(*c); n > start {
		l.prev, (*c)[n-1].next = int32(n-1), int32(n)
	}
	*c = append(*c, l)
}

// pairAt returns the pair that starts at position i, if there is one.
func (c chain) pairAt(i int32) (pair, bool) {
	if i == none || c[i].id == none || c[i].next == none {
		return 0, false
	}
	return makePair(c[i].id, c[c[i].next].id), true
}

// merge replaces the pair at position i by id.
func (c chain) merge(i, id int32) {
	right := &c[c[i].next]
	c[i].id, c[i].next, right.id, right.record = id, right.next, none, 0
	if right.next != none {
		c[right.next].prev = i
	}
}
