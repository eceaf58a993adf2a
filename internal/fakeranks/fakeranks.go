// Package fakeranks runs ranks as goroutines, for tests of the code that keeps them in step.
package fakeranks

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/godali/godali/internal/ranks"
)

// Run calls f for each rank of a job on one machine, and returns their errors.
// An exchange fails if the ranks do not all make the same one.
func Run(size int, f func(*ranks.Group) error) []error {
	pipes := make([][]chan any, size)
	for to := range pipes {
		for range size {
			pipes[to] = append(pipes[to], make(chan any, 8))
		}
	}
	errs := make([]error, size)
	var running sync.WaitGroup
	for rank := range size {
		running.Go(func() {
			l := link{rank, pipes}
			defer l.Abort(0)
			errs[rank] = f(ranks.New(ranks.Place{Rank: rank, Size: size, LocalRank: rank, LocalSize: size, Sharers: size}, l))
		})
	}
	running.Wait()
	return errs
}

type link struct {
	rank  int
	pipes [][]chan any // to a rank, from a rank
}

type gone struct{}

// exchange gives every rank the values of all.
func exchange[T any](l link, values []T, patience time.Duration) (all [][]T, _ error) {
	for _, to := range l.pipes {
		to[l.rank] <- slices.Clone(values)
	}
	var timeout <-chan time.Time
	if patience > 0 {
		timeout = time.After(patience)
	}
	for from, pipe := range l.pipes[l.rank] {
		select {
		case message := <-pipe:
			other, same := message.([]T)
			if !same || len(other) != len(values) {
				return nil, fmt.Errorf("rank %d sent a %T, not %d of %T", from, message, len(values), values)
			}
			all = append(all, other)
		case <-timeout:
			return nil, errors.New("the other ranks do not answer")
		}
	}
	return all, nil
}

func (l link) Max(value int32, patience time.Duration) (int32, error) {
	all, err := exchange(l, []int32{value}, patience)
	return slices.Max(append(slices.Concat(all...), value)), err
}

func (l link) Broadcast(data []byte, from int) error {
	all, err := exchange(l, data, 0)
	if err == nil {
		copy(data, all[from])
	}
	return err
}

func (l link) Sum(values []float32) error {
	all, err := exchange(l, values, 0)
	clear(values)
	for _, other := range all {
		for i, x := range other {
			values[i] += x
		}
	}
	return err
}

func (link) Leave() {}

// Abort fails the next exchange of every rank.
func (l link) Abort(int) {
	for _, to := range l.pipes {
		to[l.rank] <- gone{}
	}
}
