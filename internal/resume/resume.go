// Package resume lets long loops carry on after a stop or a kill. They keep their states, by name, in the folder
// that a context carries. Whoever gives the folder sees to it that it serves only one input and one set of options.
// Without one, nothing is saved.
package resume

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/progress"
)

const (
	folderName = "resume"
	// slowSave is the time beyond which a save puts off the next in proportion, so that saving takes at most 5% of a run.
	slowSave = 3 * time.Second
)

// Every is the usual time between saves. Only tests change it.
var Every = time.Minute

type contextKey struct{}

type folder struct {
	dir string
	due time.Time
}

// With returns a context under which one goroutine at a time keeps states inside dir.
func With(ctx context.Context, dir string) context.Context {
	return context.WithValue(ctx, contextKey{}, &folder{filepath.Join(dir, folderName), time.Now().Add(Every)})
}

// Clear removes the states inside dir.
func Clear(dir string) error { return os.RemoveAll(filepath.Join(dir, folderName)) }

func folderOf(ctx context.Context) *folder {
	f, _ := ctx.Value(contextKey{}).(*folder)
	return f
}

// Enabled reports whether states are kept.
func Enabled(ctx context.Context) bool { return folderOf(ctx) != nil }

// Due reports whether it is time to save, as it is once ctx is cancelled.
func Due(ctx context.Context) bool {
	f := folderOf(ctx)
	return f != nil && (ctx.Err() != nil || !time.Now().Before(f.due))
}

// Keep saves a state if that is due, and otherwise fails only if ctx is cancelled. Call it wherever a loop could carry on.
func Keep(ctx context.Context, name string, state State) error {
	stopped := ctx.Err()
	if Due(ctx) {
		if err := Save(ctx, name, state); err != nil {
			return err
		}
	}
	return stopped
}

// Save replaces the state of that name.
func Save(ctx context.Context, name string, state State) error {
	f, start := folderOf(ctx), time.Now()
	if f == nil {
		return nil
	}
	err := atomicfile.Write(filepath.Join(f.dir, name), func(w io.Writer) error { return write(w, state) })
	f.due = time.Now().Add(Every * (1 + time.Since(start)/slowSave))
	return err
}

// Load restores the state of that name, if there is one. One that is damaged, or of another version, is dropped unread.
func Load(ctx context.Context, name string, state State) (found bool, _ error) {
	f := folderOf(ctx)
	if f == nil {
		return false, nil
	}
	file, err := os.Open(filepath.Join(f.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	err = read(file, state)
	if errors.Is(err, errUnusable) {
		progress.Warnf(ctx, "%s is %v, so its work is done again", file.Name(), err)
		return false, os.Remove(file.Name())
	}
	return err == nil, err
}
