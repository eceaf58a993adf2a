package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/godali/godali/internal/fault"
)

// WriteDir has fill build a folder aside, then swaps it in at path. It refuses
// to replace a folder that holds a name which fill did not write, unless it is among
// those that an earlier output may have had. The working folder and mount points cannot
// be swapped, so their entries are replaced one by one.
func WriteDir(path string, fill func(tmpDir string) error, earlier ...string) error {
	target, err := resolve(path)
	if err != nil {
		return err
	}
	parent := stagingParent(target)
	partial, err := newPartial(parent, target, func(tmp string) (*os.File, error) {
		if err := os.Mkdir(tmp, 0o777); err != nil {
			return nil, err
		}
		return os.Open(tmp)
	})
	if err != nil {
		return cannotWrite(path, err)
	}
	tmp := partial.Name()
	defer func() { _ = errors.Join(os.RemoveAll(tmp), partial.Close()) }()
	if err := fill(tmp); err != nil {
		if reason := diskFault(err); reason != nil && strings.Contains(err.Error(), tmp) { // a name that the user will never see
			return cannotWrite(path, reason)
		}
		return err
	}
	names, err := syncEntries(tmp)
	if err != nil {
		return cannotWrite(path, err)
	}
	if err := CheckDir(path, slices.Concat(names, earlier)...); err != nil {
		return err
	}
	if parent != target {
		return cannotWrite(path, swap(tmp, target))
	}
	for _, name := range names {
		if err := swap(filepath.Join(tmp, name), filepath.Join(target, name)); err != nil {
			return cannotWrite(path, err)
		}
	}
	for _, name := range earlier {
		if !slices.Contains(names, name) {
			if err := os.Remove(filepath.Join(target, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// CheckDir reports, as bad input, what would stop WriteDir from putting a folder
// with the given entries at path. It changes nothing.
func CheckDir(path string, names ...string) error {
	target, err := resolve(path)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cannotWrite(path, err)
	}
	for _, e := range entries {
		if !slices.Contains(names, e.Name()) && !strings.HasPrefix(e.Name(), stagingPrefix) {
			return fault.Input("will not replace %s: it holds %s, which is not part of this output; move that away or choose another folder",
				path, e.Name())
		}
	}
	return checkFolder(path, stagingParent(target))
}

// stagingParent is where target's replacement is built: beside it, or inside it if it cannot be renamed.
func stagingParent(target string) string {
	parent := filepath.Dir(target)
	var self, above, cwd unix.Stat_t
	if unix.Stat(target, &self) != nil || unix.Stat(parent, &above) != nil {
		return parent
	}
	isCwd := unix.Stat(".", &cwd) == nil && cwd.Dev == self.Dev && cwd.Ino == self.Ino
	if isCwd || self.Dev != above.Dev || unix.Access(parent, unix.W_OK) != nil {
		return target
	}
	return parent
}

// syncEntries flushes the entries of dir to disk and returns their names.
func syncEntries(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		f, err := os.Open(filepath.Join(dir, e.Name()))
		if err != nil {
			return nil, err
		}
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return nil, err
		}
		names = append(names, e.Name())
	}
	return names, nil
}

// swap puts tmp at target. It may leave the old target at tmp.
func swap(tmp, target string) error {
	if info, err := os.Lstat(target); err != nil || !info.IsDir() {
		return os.Rename(tmp, target)
	}
	if unix.Renameat2(unix.AT_FDCWD, tmp, unix.AT_FDCWD, target, unix.RENAME_EXCHANGE) == nil {
		return nil
	}
	// NFS and Lustre cannot exchange two names.
	old := tmp + ".old"
	if err := os.Rename(target, old); err != nil {
		return err
	}
	if err := os.Rename(tmp, target); err != nil {
		return errors.Join(err, os.Rename(old, target))
	}
	return os.RemoveAll(old)
}
