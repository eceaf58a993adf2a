package parallel

import (
	"slices"
	"sync"
)

// Gather cuts the numbers below n into a range for each goroutine, calls f on all at once, and joins the results in order.
// It uses fewer goroutines rather than give one fewer than `least` numbers, and starts none for a single range.
func Gather[T any](goroutines, n, least int, f func(from, to int) []T) []T {
	parts := min(goroutines, n/least)
	if parts <= 1 {
		return f(0, n)
	}
	results := make([][]T, parts)
	var group sync.WaitGroup
	for part := range parts {
		group.Go(func() { results[part] = f(n*part/parts, n*(part+1)/parts) })
	}
	group.Wait()
	return slices.Concat(results...)
}

// Ranges is [Gather] without results.
func Ranges(goroutines, n, least int, f func(from, to int)) {
	Gather(goroutines, n, least, func(from, to int) []struct{} {
		f(from, to)
		return nil
	})
}
