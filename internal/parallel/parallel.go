// Package parallel shares a loop among goroutines.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// For calls a worker on each number below n, in no fixed order, and stops early if ctx is cancelled.
// Each of the goroutines gets its worker from start, which is the place for working memory.
func For(ctx context.Context, goroutines, n int, start func(goroutine int) (worker func(i int))) {
	step := max(1, min(64, n/(8*goroutines)))
	var next atomic.Int64
	var group sync.WaitGroup
	for goroutine := range goroutines {
		group.Go(func() {
			worker := start(goroutine)
			for ctx.Err() == nil {
				end := int(next.Add(int64(step)))
				if end-step >= n {
					return
				}
				for i := end - step; i < min(end, n); i++ {
					worker(i)
				}
			}
		})
	}
	group.Wait()
}

// Chunks shares the numbers below n among GOMAXPROCS goroutines, as few at a time as keep their data in the cache.
// It stops early if ctx is cancelled.
func Chunks(ctx context.Context, n int, work func(from, to int)) {
	const size = 1 << 10
	chunks := (n + size - 1) / size
	For(ctx, max(1, min(runtime.GOMAXPROCS(0), chunks)), chunks, func(int) func(int) {
		return func(chunk int) { work(chunk*size, min((chunk+1)*size, n)) }
	})
}
