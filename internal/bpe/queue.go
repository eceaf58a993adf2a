package bpe

// entry is an element of a queue, ordered by key and then by tie.
type entry struct {
	key int64
	tie uint64
	at  int32 // what it stands for
}

func (a entry) before(b entry) bool { return a.key < b.key || a.key == b.key && a.tie < b.tie }

// queue is a binary min-heap. container/heap would allocate at each push and pop.
type queue []entry

func (q *queue) push(e entry) {
	h := append(*q, e)
	i := len(h) - 1
	for ; i > 0 && e.before(h[(i-1)/2]); i = (i - 1) / 2 {
		h[i] = h[(i-1)/2]
	}
	h[i], *q = e, h
}

func (q *queue) pop() entry {
	h := *q
	n := len(h) - 1
	top, last := h[0], h[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && h[child+1].before(h[child]) {
			child++
		}
		if !h[child].before(last) {
			break
		}
		h[i], i = h[child], child
	}
	h[i], *q = last, h[:n]
	return top
}
