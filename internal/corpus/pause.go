package corpus

import (
	"context"
	"time"
)

// NotePauses yields the lines, and calls idle after the last, and whenever none has come for a pause that is not 0.
// It stops if idle returns false.
func NotePauses(ctx context.Context, lines Lines, pause time.Duration, idle func() bool) Lines {
	return func(yield func(string, error) bool) {
		if pause == 0 {
			for line, err := range lines {
				if !yield(line, err) {
					return
				}
			}
			idle()
			return
		}
		done := make(chan struct{})
		defer close(done)
		read, timer := readAhead(lines, done), time.NewTimer(pause)
		defer timer.Stop()
		for {
			select {
			case next, more := <-read:
				if !more {
					idle()
					return
				}
				if !yield(next.line, next.err) {
					return
				}
				timer.Reset(pause)
			case <-timer.C:
				if !idle() {
					return
				}
			case <-ctx.Done():
				yield("", ctx.Err())
				return
			}
		}
	}
}

type readLine struct {
	line string
	err  error
}

// readAhead reads lines on another goroutine, until done is closed.
func readAhead(lines Lines, done <-chan struct{}) <-chan readLine {
	read := make(chan readLine, 64)
	go func() {
		defer close(read)
		for line, err := range lines {
			select {
			case read <- readLine{line, err}:
			case <-done:
				return
			}
		}
	}()
	return read
}
