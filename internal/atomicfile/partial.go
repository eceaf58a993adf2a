package atomicfile

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// stagingPrefix starts the name of a file or folder that is still being filled.
const stagingPrefix = ".godali-partial-"

// newPartial has create make and open an entry of dir that is to replace target, and first removes those that
// killed runs left for the same target. The entry is locked until it is closed, which tells it from those.
func newPartial(dir, target string, create func(path string) (*os.File, error)) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	name := filepath.Base(target)
	prefix := stagingPrefix + strings.ToValidUTF8(name[:min(len(name), 128)], "") + "+"
	sweep(dir, prefix)
	for {
		f, err := create(filepath.Join(dir, prefix+rand.Text()))
		if err != nil {
			return nil, err
		}
		_ = unix.Flock(int(f.Fd()), unix.LOCK_EX) // where there are no locks, nothing is swept
		if _, err := os.Lstat(f.Name()); !errors.Is(err, os.ErrNotExist) {
			return f, nil
		}
		_ = f.Close() // another writer swept it before it was locked
	}
}

// Sweep removes what killed writers left in dir.
func Sweep(dir string) { sweep(dir, stagingPrefix) }

func sweep(dir, prefix string) {
	entries, _ := os.ReadDir(dir) // what cannot be removed does no harm
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), prefix) || !e.IsDir() && !e.Type().IsRegular() {
			continue
		}
		if f, err := os.Open(filepath.Join(dir, e.Name())); err == nil {
			if unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil {
				_ = os.RemoveAll(f.Name())
			}
			_ = f.Close()
		}
	}
}

// Scratch opens a file in dir, or for "" in the temporary folder. It has no name, so that not even a kill leaves it behind.
func Scratch(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "godali-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
