// Package atomicfile writes files and folders so that a reader, or a run that
// was killed half-way, finds either the old contents or the new.
package atomicfile

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/godali/godali/internal/fault"
)

const maxLinks = 40 // as in Linux

// Write replaces the file at path with what write writes, and makes missing
// parent folders. If write fails, the old file stands. A symbolic link is
// followed and kept. A pipe, a device or an open descriptor such as /dev/stdout
// cannot be replaced, and is written to directly.
func Write(path string, write func(io.Writer) error) error {
	target, stream, err := fileTarget(path)
	if err != nil {
		return err
	}
	if stream {
		f, err := openStream(target)
		if err != nil {
			return cannotWrite(path, err)
		}
		return errors.Join(buffered(f, path, write), f.Close())
	}
	f, err := newPartial(filepath.Dir(target), target, func(tmp string) (*os.File, error) {
		return os.OpenFile(tmp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	})
	if err != nil {
		return cannotWrite(path, err)
	}
	defer func() { _ = errors.Join(os.Remove(f.Name()), f.Close()) }() // Sync reports what Close would
	if old, err := os.Stat(target); err == nil {
		_ = f.Chmod(old.Mode().Perm()) // not every file system has modes
	}
	if err := buffered(f, path, write); err != nil {
		return err
	}
	if err = f.Sync(); err == nil {
		err = os.Rename(f.Name(), target)
	}
	return cannotWrite(path, err)
}

// WriteJSON is [Write] for a value as indented JSON.
func WriteJSON(path string, value any) error {
	return Write(path, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	})
}

// Copy is [Write] for the contents of another file.
func Copy(path, from string) error {
	file, err := os.Open(from)
	if err != nil {
		return fault.Input("%w", err)
	}
	defer file.Close()
	return Write(path, func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
}

// Check reports, as bad input, what would stop Write from writing to path. It changes nothing.
func Check(path string) error {
	target, stream, err := fileTarget(path)
	if err != nil || stream {
		return err
	}
	return checkFolder(path, filepath.Dir(target))
}

// fileTarget says which file path stands for, and whether that is a stream rather than a file to replace.
func fileTarget(path string) (target string, stream bool, err error) {
	if target, err = resolve(path); err != nil {
		return "", false, err
	}
	if _, ok := descriptor(target); ok {
		return target, true, nil
	}
	info, err := os.Stat(target)
	switch {
	case strings.HasSuffix(path, "/"), err == nil && info.IsDir():
		return "", false, fault.Input("cannot write %s: it is a folder; name a file", path)
	case errors.Is(err, fs.ErrNotExist):
		return target, false, nil
	case err == nil:
		err = unix.Access(target, unix.W_OK)
	}
	if err != nil {
		return "", false, cannotWrite(path, err)
	}
	return target, !info.Mode().IsRegular(), nil
}

// resolve follows symbolic links, dangling ones too, and stops at an open descriptor.
func resolve(path string) (string, error) {
	if path == "" {
		return "", fault.Input("the output path is empty")
	}
	target := path
	for range maxLinks {
		dir, name := filepath.Split(strings.TrimRight(target, "/"))
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			target = filepath.Join(resolved, name)
		}
		link, err := os.Readlink(target)
		if _, ok := descriptor(target); ok || err != nil {
			return filepath.Abs(target)
		}
		if !filepath.IsAbs(link) {
			link = filepath.Dir(target) + "/" + link
		}
		target = link
	}
	return "", cannotWrite(path, unix.ELOOP)
}

// descriptor recognises the resolved form of /dev/stdout and /dev/fd/N.
func descriptor(target string) (int, bool) {
	fd, err := strconv.Atoi(filepath.Base(target))
	return fd, err == nil && filepath.Dir(target) == fmt.Sprintf("/proc/%d/fd", os.Getpid())
}

func openStream(target string) (*os.File, error) {
	fd, ok := descriptor(target)
	if !ok {
		return os.OpenFile(target, os.O_WRONLY, 0)
	}
	// Opening the name again would lose the position that the shell's > or >> set.
	dup, err := unix.Dup(fd)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(dup), target), nil
}

// checkFolder checks that dir, or its nearest existing ancestor, takes new entries.
func checkFolder(path, dir string) error {
	for {
		err := unix.Access(dir+"/.", unix.W_OK)
		if err == nil {
			return nil
		}
		if !errors.Is(err, fs.ErrNotExist) || dir == "/" {
			return cannotWrite(path, fmt.Errorf("%s: %w", dir, err))
		}
		dir = filepath.Dir(dir)
	}
}

func buffered(f *os.File, path string, write func(io.Writer) error) error {
	buf := bufio.NewWriterSize(&namedWriter{f: f, path: path}, 256<<10)
	if err := write(buf); err != nil {
		return err
	}
	return buf.Flush()
}

// A namedWriter's errors name the path that was asked for, whatever file stands in for it.
type namedWriter struct {
	f    *os.File
	path string
	held int // bytes that the disk has not been asked to take
}

// Write has the disk start on each part of a large file while the next is written, so that less is left for Sync.
func (w *namedWriter) Write(p []byte) (written int, _ error) {
	const partBytes = 8 << 20
	for part := range slices.Chunk(p, partBytes) {
		n, err := w.f.Write(part)
		if written += n; err != nil {
			return written, cannotWrite(w.path, err)
		}
		if w.held += n; w.held >= partBytes {
			w.held = 0
			_ = unix.SyncFileRange(int(w.f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) // only advice, which a pipe refuses
		}
	}
	return written, nil
}

// cannotWrite blames the path, unless the disk is at fault or err is nil.
func cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if diskFault(err) != nil || errors.Is(err, unix.EPIPE) {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return fault.Input("cannot write %s: %w", path, err)
}

// diskFault returns the system's reason, if err is that of a disk which is full or broken.
func diskFault(err error) error {
	for _, reason := range []error{unix.ENOSPC, unix.EDQUOT, unix.EFBIG, unix.EIO} {
		if errors.Is(err, reason) {
			return reason
		}
	}
	return nil
}
