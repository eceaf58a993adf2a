package atomicfile

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

// TryLock takes the lock that the file at path stands for, unless another run has it. Close it in either case.
// It makes missing parent folders.
func TryLock(ctx context.Context, path string) (lock *flock.Flock, locked bool, err error) {
	lock = flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	if err = os.MkdirAll(filepath.Dir(path), 0o777); err == nil {
		locked, err = lock.TryLock()
	}
	switch {
	case errors.Is(err, syscall.ENOSYS), errors.Is(err, syscall.ENOLCK), errors.Is(err, syscall.ENOTSUP):
		progress.Warnf(ctx, "the file system of %s has no locks; do not start a second run there", filepath.Dir(path))
		return lock, true, nil
	case err != nil:
		return nil, false, cannotWrite(filepath.Dir(path), err)
	}
	return lock, locked, nil
}

// ErrClaimed is the error of [Claim] where another run has the lock.
var ErrClaimed = errors.New("another run is writing")

// Claim locks, for a run that is to write path, the folder whose name is that path and a suffix. The run may keep its work there.
// Release removes the folder if it is empty.
func Claim(ctx context.Context, path, suffix string) (dir string, release func(), err error) {
	if dir, err = filepath.Abs(path); err != nil {
		return "", nil, err
	}
	dir += suffix
	lock, locked, err := TryLock(ctx, filepath.Join(dir, ".lock"))
	if err != nil {
		return "", nil, err
	} else if !locked {
		return "", nil, fault.Input("%w %s", ErrClaimed, path)
	}
	Sweep(dir)
	return dir, func() { _ = errors.Join(os.Remove(lock.Path()), lock.Unlock(), os.Remove(dir)) }, nil // what is not tidied does no harm
}
