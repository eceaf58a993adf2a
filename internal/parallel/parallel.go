// Package parallel shares a loop among goroutines.
package parallel

import (
	"context"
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
