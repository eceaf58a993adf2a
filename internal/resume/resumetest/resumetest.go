// Package resumetest stops work again and again, for tests that compare its result with that of a single run.
package resumetest

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/resume"
)

// A countdown is cancelled once it has been asked so many times whether it is.
type countdown struct {
	context.Context
	cancel context.CancelFunc
	left   atomic.Int64
}

func (c *countdown) Err() error {
	if c.left.Add(-1) < 0 {
		c.cancel()
	}
	return c.Context.Err()
}

func newCountdown(ctx context.Context, asks int64) *countdown {
	c := new(countdown)
	c.Context, c.cancel = context.WithCancel(ctx)
	c.left.Store(asks)
	return c
}

// StopAfter returns a context that is cancelled once it has been asked so many times whether it is.
func StopAfter(ctx context.Context, asks int64) context.Context { return newCountdown(ctx, asks) }

// Asks runs work to its end, and counts how often it asks whether to stop.
func Asks(t *testing.T, work func(context.Context) error) int64 {
	t.Helper()
	ctx := newCountdown(resume.With(t.Context(), t.TempDir()), math.MaxInt64)
	require.NoError(t, work(ctx))
	return math.MaxInt64 - ctx.left.Load()
}

// Chain runs work until it ends, with saves due at that interval, and stops each run once it has asked so many times.
// Work that takes more asks than that ends only if it resumes.
func Chain(t *testing.T, every time.Duration, asks int64, work func(context.Context) error) {
	t.Helper()
	defer func(usual time.Duration) { resume.Every = usual }(resume.Every)
	resume.Every = every
	dir := t.TempDir()
	for stops := range 50 {
		if err := work(StopAfter(resume.With(t.Context(), dir), asks)); !errors.Is(err, context.Canceled) {
			require.NoError(t, err)
			require.Positive(t, stops, "the work was never stopped")
			return
		}
	}
	t.Fatal("the work makes no headway")
}
