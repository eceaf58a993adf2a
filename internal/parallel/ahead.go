package parallel

import "runtime"

// Ahead makes a sequence of values by fill, which reuses one and reports whether more follow. Each that next gives is valid until
// its next call, and there is no call after the last. If there are several threads, another goroutine keeps up to depth of them ready.
// The caller calls stop at the end, which waits for that goroutine.
func Ahead[T any](depth int, fill func(*T) (more bool)) (next func() *T, stop func()) {
	if depth == 0 || runtime.GOMAXPROCS(0) == 1 {
		value := new(T)
		return func() *T {
			fill(value)
			return value
		}, func() {}
	}
	ready, done, ended := make(chan *T, depth), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		ring := make([]T, depth+2) // one more is being filled, and one being used
		for i, more := 0, true; more; i = (i + 1) % len(ring) {
			more = fill(&ring[i])
			select {
			case ready <- &ring[i]:
			case <-done:
				return
			}
		}
	}()
	return func() *T { return <-ready }, func() {
		close(done)
		<-ended
	}
}
