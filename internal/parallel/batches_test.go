package parallel

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBatches(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	const n = 1000
	broken := errors.New("broken")
	items := func(yield func(int, error) bool) {
		for i := range n {
			if !yield(i, nil) {
				return
			}
		}
		yield(0, broken)
	}
	for _, threads := range []int{1, 2, 3, 20} {
		runtime.GOMAXPROCS(threads)
		var busy atomic.Int32
		// run calls interrupt after each result, and stops if that returns false.
		run := func(ctx context.Context, interrupt func() bool) (got []int, failure error) {
			workers := 0
			for batch, err := range Batches(ctx, items, func(i int) int { return i * 50 }, func() func([]int) []int {
				workers++
				return func(batch []int) []int {
					busy.Add(1)
					defer busy.Add(-1)
					runtime.Gosched()
					return slices.Clone(batch)
				}
			}) {
				require.NoError(t, failure, "an error comes last")
				if got, failure = append(got, batch...), err; !interrupt() {
					break
				}
			}
			assert.Equal(t, min(threads, maxWorkers), workers)
			assert.Zero(t, busy.Load())
			for i, item := range got {
				require.Equal(t, i, item)
			}
			return got, failure
		}
		got, err := run(t.Context(), func() bool { return true })
		require.ErrorIs(t, err, broken)
		assert.Len(t, got, n)

		got, err = run(t.Context(), func() bool { return false })
		require.NoError(t, err)
		assert.Less(t, len(got), n)

		ctx, cancel := context.WithCancel(t.Context())
		got, err = run(ctx, func() bool { cancel(); return true })
		require.ErrorIs(t, err, context.Canceled)
		assert.Less(t, len(got), n)
	}
}
