package analysis

import (
	"cmp"
	"context"
	"iter"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/parallel"
	"github.com/godali/godali/internal/progress"
)

// each visits the items of a stream.
func each[T any](ctx context.Context, label string, stream func(func(T, error) bool), visit func(T) error) error {
	task := progress.Start(ctx, label, 0, "lines")
	defer task.Done()
	for item, err := range stream {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := visit(item); err != nil {
			return err
		}
		task.Add(1)
	}
	return nil
}

// eachBatch visits in order what several workers make of a stream. See [parallel.Batches].
func eachBatch[T, R any](ctx context.Context, label string, stream iter.Seq2[T, error], bytes func(T) int, start func() func([]T) R, visit func(R) error) error {
	task := progress.Start(ctx, label, 0, "lines")
	defer task.Done()
	counting := func() func([]T) R {
		work := start()
		return func(batch []T) R {
			defer task.Add(int64(len(batch)))
			return work(batch)
		}
	}
	for result, err := range parallel.Batches(ctx, stream, bytes, counting) {
		if err != nil {
			return err
		}
		if err := visit(result); err != nil {
			return err
		}
	}
	return nil
}

// eachLines shares the lines of a text among workers, which keep their own results.
func eachLines(ctx context.Context, label string, text corpus.Lines, start func() (worker func(lines []string))) error {
	return eachBatch(ctx, label, text, func(line string) int { return len(line) }, func() func([]string) struct{} {
		work := start()
		return func(lines []string) struct{} {
			work(lines)
			return struct{}{}
		}
	}, func(struct{}) error { return nil })
}

func pairBytes(pair [2]string) int { return len(pair[0]) + len(pair[1]) }
