package phrase

// A queue is a binary heap that gives the highest priority first.
type queue []item

// An item joins two things by their indexes.
type item struct {
	priority float32
	from, to int32
}

// arrange makes a heap of items in any order.
func (q queue) arrange() {
	for i := len(q)/2 - 1; i >= 0; i-- {
		q.sink(i, q[i])
	}
}

// sink puts x in the place of item i, or below it.
func (q queue) sink(i int, x item) {
	for child := 2*i + 1; child < len(q); i, child = child, 2*child+1 {
		if child+1 < len(q) && q[child+1].priority > q[child].priority {
			child++
		}
		if q[child].priority <= x.priority {
			break
		}
		q[i] = q[child]
	}
	q[i] = x
}

func (q *queue) push(x item) {
	*q = append(*q, x)
	heap, i := *q, len(*q)-1
	for ; i > 0 && heap[(i-1)/2].priority < x.priority; i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = x
}

func (q *queue) pop() item {
	heap := *q
	top, last := heap[0], len(heap)-1
	if *q = heap[:last]; last > 0 {
		q.sink(0, heap[last])
	}
	return top
}
