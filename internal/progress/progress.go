// Package progress reports long work to the writer that a context carries: as
// bars on a terminal, and as plain periodic lines anywhere else.
package progress

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

type contextKey struct{}

type reporter struct {
	w        io.Writer
	terminal bool

	mu     sync.Mutex
	screen *mpb.Progress // nil unless a bar is showing
	bars   int
}

// With returns a context whose reports go to w. Without one, reports are dropped.
func With(ctx context.Context, w io.Writer) context.Context {
	f, ok := w.(*os.File)
	terminal := ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
	return context.WithValue(ctx, contextKey{}, &reporter{w: w, terminal: terminal})
}

// Logf reports one line.
func Logf(ctx context.Context, format string, args ...any) {
	if r, ok := ctx.Value(contextKey{}).(*reporter); ok {
		r.println(fmt.Sprintf(format, args...))
	}
}

// Warnf reports one line, marked as a warning.
func Warnf(ctx context.Context, format string, args ...any) {
	Logf(ctx, "warning: %s", fmt.Sprintf(format, args...))
}

func (r *reporter) println(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	w := r.w
	if r.screen != nil {
		w = r.screen // prints above the bars
	}
	_, _ = fmt.Fprintln(w, line)
}

// showBar draws t until it is done.
func (r *reporter) showBar(t *Task) {
	var style mpb.BarFillerBuilder = mpb.BarStyle()
	if t.total == 0 {
		style = mpb.NopStyle()
	}
	r.mu.Lock()
	if r.bars++; r.bars == 1 {
		r.screen = mpb.New(mpb.WithOutput(r.w), mpb.WithRefreshRate(redraw), mpb.ForceAutoRefresh())
	}
	bar := r.screen.New(0, style, mpb.BarWidth(22),
		mpb.PrependDecorators(decor.Name(t.label)),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return t.status() })))
	r.mu.Unlock()

	bar.SetTotal(t.total, false)
	for t.wait(redraw) {
		bar.SetCurrent(t.count.Load())
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	bar.Abort(true)
	if r.bars--; r.bars == 0 {
		r.screen.Wait()
		r.screen = nil
	}
}

// showLines logs t until it is done, less often as time passes.
func (r *reporter) showLines(t *Task) {
	for pause := 10 * time.Second; t.wait(pause); pause = min(2*pause, time.Minute) {
		r.println(t.label + ": " + t.status())
	}
}
