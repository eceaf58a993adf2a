package parallel

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"sync"
)

const (
	batchBytes = 128 << 10
	itemBytes  = 16 // that an item counts for beside its own, so that empty ones fill a batch too
	maxWorkers = 8  // about as many as one reader can feed
)

// Batches cuts a stream into batches, by the bytes of its items, and yields in order what up to GOMAXPROCS workers make of them.
// An error follows the results of the items before it. The caller's goroutine reads the stream, and calls start for each
// worker that is needed. A worker must not keep its batch, and none is running once the loop has ended.
func Batches[T, R any](ctx context.Context, items iter.Seq2[T, error], bytes func(T) int, start func() (worker func(batch []T) R)) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		p := pool[T, R]{start: start, limit: min(runtime.GOMAXPROCS(0), maxWorkers)}
		defer p.stop()
		var batch []T
		// flush hands the batch over, and yields results until at most so many are pending.
		flush := func(pending int) bool {
			if len(batch) > 0 {
				p.submit(batch)
			}
			for batch = nil; len(p.pending) > pending; {
				oldest := p.pending[0]
				if p.pending = p.pending[1:]; !yield(<-oldest.result, nil) {
					return false
				}
				batch = oldest.batch[:0]
			}
			return true
		}
		var failure error
		size := 0
		for item, err := range items {
			if failure = err; err != nil {
				break
			}
			batch, size = append(batch, item), size+itemBytes+bytes(item)
			if size < batchBytes {
				continue
			}
			if size = 0; !flush(p.backlog()) {
				return
			}
			if ctx.Err() != nil {
				break
			}
		}
		if failure = cmp.Or(failure, ctx.Err()); flush(0) && failure != nil {
			yield(*new(R), failure)
		}
	}
}

type job[T, R any] struct {
	batch  []T
	result chan R
}

// A pool starts a worker with each of its first jobs.
type pool[T, R any] struct {
	start          func() func([]T) R
	started, limit int
	jobs           chan job[T, R]
	pending        []job[T, R]
	workers        sync.WaitGroup
}

// backlog is how many jobs keep the workers busy while the next batch is read.
func (p *pool[T, R]) backlog() int { return 3 * (p.limit - 1) }

func (p *pool[T, R]) submit(batch []T) {
	if p.jobs == nil {
		p.jobs = make(chan job[T, R], p.backlog()+1)
	}
	if p.started < p.limit {
		p.started++
		work := p.start()
		p.workers.Go(func() {
			for j := range p.jobs {
				j.result <- work(j.batch)
			}
		})
	}
	j := job[T, R]{batch, make(chan R, 1)}
	p.jobs <- j
	p.pending = append(p.pending, j)
}

func (p *pool[T, R]) stop() {
	if p.jobs != nil {
		close(p.jobs)
	}
	p.workers.Wait()
}
