// Package floats parses, prints and checks float32 values, exactly as the standard library would but at the speed that files of millions need.
package floats

import (
	"runtime"
	"slices"

	"gonum.org/v1/gonum/blas/gonum"

	"github.com/godali/godali/internal/parallel"
)

var zeros [1024]float32

// FirstNotFinite is the index of the first value that is NaN or infinite, or -1. Many values are shared among the threads.
func FirstNotFinite(values []float32) int {
	const grain = 1 << 20
	if len(values) < 2*grain {
		return search(values)
	}
	found := parallel.Gather(runtime.GOMAXPROCS(0), len(values), grain, func(from, to int) []int {
		if at := search(values[from:to]); at >= 0 {
			return []int{from + at}
		}
		return nil
	})
	return append(found, -1)[0]
}

func search(values []float32) int {
	for first := 0; first < len(values); first += len(zeros) {
		// Only such a value times 0 is not 0, and gonum multiplies many at a time.
		some := values[first:min(first+len(zeros), len(values))]
		if (gonum.Implementation{}).Sdot(len(some), some, 1, zeros[:], 1) != 0 {
			return first + slices.IndexFunc(some, func(x float32) bool { return x-x != 0 })
		}
	}
	return -1
}
