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
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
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
		return errors.Join(buffered(f, write), f.Close())
	}
	dir := filepath.Dir(target)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return cannotWrite(path, err)
	}
	f, err := renameio.NewPendingFile(target,
		renameio.WithTempDir(dir), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return cannotWrite(path, err)
	}
	defer func() { _ = f.Cleanup() }()
	if err := buffered(f, write); err != nil {
		return err
	}
	if err := f.CloseAtomicallyReplace(); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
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

func buffered(w io.Writer, write func(io.Writer) error) error {
	buf := bufio.NewWriterSize(w, 256<<10)
	if err := write(buf); err != nil {
		return err
	}
	return buf.Flush()
}

// cannotWrite blames the path, unless the disk is at fault.
func cannotWrite(path string, err error) error {
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) || errors.Is(err, unix.EIO) {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return fault.Input("cannot write %s: %w", path, err)
}
