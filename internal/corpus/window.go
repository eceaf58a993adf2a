package corpus

import (
	"context"
	"iter"
	"time"
)

// A WindowLimit says where a window of lines ends.
type WindowLimit struct {
	Lines  int           // at each multiple of so many, so that no window depends on the text before such a place
	Weight int           // once its lines weigh so much
	Pause  time.Duration // unless 0, once no line has come for so long; another goroutine then reads them
}

// Windows yields what prepare makes of each line, a window at a time. An error follows the lines before it.
func Windows[T any](ctx context.Context, lines Lines, limit WindowLimit, prepare func(line string) (item T, weight int)) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		var window []T
		read, total := 0, 0
		flush := func() bool {
			full := window
			window, total = nil, 0
			return len(full) == 0 || yield(full, nil)
		}
		for line, err := range notePauses(ctx, lines, limit.Pause, flush) {
			if err != nil {
				_ = flush() && yield(nil, err)
				return
			}
			item, weight := prepare(line)
			window, read, total = append(window, item), read+1, total+weight
			if (read%limit.Lines == 0 || total >= limit.Weight) && !flush() {
				return
			}
		}
	}
}

// notePauses yields the lines, and calls idle after the last, and whenever none has come for a pause that is not 0.
// It stops if idle returns false.
func notePauses(ctx context.Context, lines Lines, pause time.Duration, idle func() bool) Lines {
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
