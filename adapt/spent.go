package adapt

import (
	"context"
	"sync"
	"time"

	"github.com/godali/godali/internal/resume"
)

// timed runs work, and returns its seconds together with those of earlier runs in dir that were stopped or killed.
func timed(ctx context.Context, dir string, work func() error) (seconds float64, err error) {
	const name = "seconds"
	ctx = resume.With(ctx, dir)
	var earlier float64
	if _, err := resume.Load(ctx, name, func(f *resume.File) { resume.Value(f, &earlier) }); err != nil {
		return 0, err
	}
	start, ended := time.Now(), make(chan struct{})
	total := func() float64 { return earlier + time.Since(start).Seconds() }
	note := func() { _ = resume.Save(ctx, name, func(f *resume.File) { resume.Value(f, new(total())) }) } // no work depends on it
	var clock sync.WaitGroup
	clock.Go(func() {
		for {
			select {
			case <-ended:
				return
			case <-time.After(max(resume.Every, time.Second/100)):
				note()
			}
		}
	})
	err = work()
	close(ended)
	if clock.Wait(); ctx.Err() != nil {
		note()
	}
	return total(), err
}
