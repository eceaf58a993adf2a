// Package resumetest stops work again and again, for tests that compare its result with that of a single run.
package resumetest

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/resume"
)

// stopAfter is cancelled once it has been asked so many times.
type stopAfter struct {
	context.Context
	left *atomic.Int64
}

func (c stopAfter) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

// Asks runs work to its end, and counts how often it asks whether to stop.
func Asks(t *testing.T, work func(context.Context) error) int64 {
	t.Helper()
	ctx := stopAfter{resume.With(t.Context(), t.TempDir()), new(atomic.Int64)}
	ctx.left.Store(1 << 62)
	require.NoError(t, work(ctx))
	return 1<<62 - ctx.left.Load()
}

// Chain runs work until it ends, with saves due at that interval, and stops each run once it has asked so many times.
// Work that takes more asks than that ends only if it resumes.
func Chain(t *testing.T, every time.Duration, asks int64, work func(context.Context) error) {
	t.Helper()
	defer func(usual time.Duration) { resume.Every = usual }(resume.Every)
	resume.Every = every
	dir := t.TempDir()
	for stops := range 50 {
		ctx := stopAfter{resume.With(t.Context(), dir), new(atomic.Int64)}
		ctx.left.Store(asks)
		if err := work(ctx); !errors.Is(err, context.Canceled) {
			require.NoError(t, err)
			require.Positive(t, stops, "the work was never stopped")
			return
		}
	}
	t.Fatal("the work makes no headway")
}
