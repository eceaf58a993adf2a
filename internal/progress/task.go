package progress

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	redraw = 250 * time.Millisecond
	brief  = time.Second // work that ends sooner is not reported at all
)

// A Task is one piece of long work. Its methods are safe for concurrent use.
type Task struct {
	label, unit string
	total       int64
	count       atomic.Int64
	done        chan struct{}
	finish      func()

	mu      sync.Mutex
	start   time.Time
	resumed int64
	note    string
}

// Start begins a task of total units; 0 means that the total is unknown. The caller must call Done.
func Start(ctx context.Context, label string, total int64, unit string) *Task {
	t := &Task{label: label, unit: unit, total: total, start: time.Now(), done: make(chan struct{})}
	var shown sync.WaitGroup
	t.finish = sync.OnceFunc(func() {
		close(t.done)
		shown.Wait()
	})
	if r, ok := ctx.Value(contextKey{}).(*reporter); ok {
		shown.Go(func() {
			if !t.wait(brief) {
				return
			}
			if r.terminal {
				r.showBar(t)
			} else {
				r.showLines(t)
			}
			r.println(t.label + ": " + t.status())
		})
	}
	return t
}

// Add counts n more units as done. It costs one atomic addition.
func (t *Task) Add(n int64) { t.count.Add(n) }

// Resume sets the count to what an earlier run did, which stays out of the rate.
func (t *Task) Resume(done int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.count.Store(done)
	t.resumed, t.start = done, time.Now()
}

// Note sets a short text shown after the figures, such as the current loss.
func (t *Task) Note(note string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.note = note
}

// Done ends the task, finished or not. Further calls do nothing.
func (t *Task) Done() { t.finish() }

// wait sleeps for d, and reports whether the task is still running.
func (t *Task) wait(d time.Duration) bool {
	select {
	case <-t.done:
		return false
	case <-time.After(d):
		return true
	}
}

func (t *Task) status() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	count, elapsed := t.count.Load(), time.Since(t.start)
	rate := float64(count-t.resumed) / max(elapsed.Seconds(), 1e-3)
	s := short(float64(count))
	if t.total > 0 {
		s += "/" + short(float64(t.total))
	}
	s += fmt.Sprintf(" %s, %s/s", t.unit, short(rate))
	select {
	case <-t.done:
		s += fmt.Sprintf(", %v", elapsed.Round(time.Second))
	default:
		if count < t.total && rate > 0 {
			s += fmt.Sprintf(", %v left", time.Duration(float64(t.total-count)/rate+0.5)*time.Second)
		}
	}
	if t.note != "" {
		s += ", " + t.note
	}
	return s
}

// short writes x to three figures: 0.5, 812, 14.2k, 3.5M.
func short(x float64) string {
	for _, suffix := range []string{"", "k", "M", "G"} {
		if x < 999.5 {
			return fmt.Sprintf("%.3g%s", x, suffix)
		}
		x /= 1000
	}
	return fmt.Sprintf("%.3gT", x)
}
