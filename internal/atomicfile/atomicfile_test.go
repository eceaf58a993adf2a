package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/godali/godali/internal/fault"
)

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func folder(content string) func(string) error {
	return func(dir string) error { return Write(filepath.Join(dir, "weights"), text(content)) }
}

func TestFailedWriteKeepsOldFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "folder")
	path := filepath.Join(dir, "out")
	require.NoError(t, Write(path, text("old")))
	require.ErrorIs(t, Write(path, func(w io.Writer) error {
		return errors.Join(text("half")(w), io.ErrShortWrite)
	}), io.ErrShortWrite)
	assert.Equal(t, "old", read(t, path))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestWriteHonoursUmask(t *testing.T) {
	defer unix.Umask(unix.Umask(0o027))
	path := filepath.Join(t.TempDir(), "out")
	require.NoError(t, Write(path, text("x")))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o640), info.Mode())
}

func TestWriteFollowsDanglingLink(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Symlink("target", "link"))
	require.NoError(t, Write("link", text("one")))
	require.NoError(t, Write("link", text("two")))
	assert.Equal(t, "two", read(t, "target"))
}

func TestWriteToFIFO(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fifo")
	require.NoError(t, unix.Mkfifo(path, 0o600))
	done := make(chan error)
	go func() { done <- Write(path, text("piped")) }()
	assert.Equal(t, "piped", read(t, path))
	require.NoError(t, <-done)
}

func TestWriteToDescriptorContinuesIt(t *testing.T) {
	f, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	require.NoError(t, text("before ")(f))
	require.NoError(t, Write(fmt.Sprintf("/dev/fd/%d", f.Fd()), text("result")))
	require.NoError(t, text(" after")(f))
	require.NoError(t, f.Close())
	assert.Equal(t, "before result after", read(t, f.Name()))
}

func TestCheck(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, Write("file", text("x")))
	require.NoError(t, Check("new/deep/out"))
	assert.NoDirExists(t, "new")
	for _, path := range []string{"", ".", "new/", "file/out"} {
		require.ErrorIs(t, Check(path), fault.ErrInput, path)
	}
	require.ErrorIs(t, CheckDir("file"), fault.ErrInput)
}

func TestWriteDirReplacesOnlyItsOwnNames(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, WriteDir("model/", folder("one")))
	require.NoError(t, WriteDir("model", folder("two")))
	assert.Equal(t, "two", read(t, "model/weights"))

	require.NoError(t, Write("model/notes.txt", text("mine")))
	require.ErrorContains(t, CheckDir("model", "weights"), "notes.txt")
	require.ErrorIs(t, WriteDir("model", folder("three")), fault.ErrInput)
	assert.Equal(t, "two", read(t, "model/weights"))
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestWriteDirToWorkingFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, WriteDir(".", folder("one")))
	require.NoError(t, WriteDir(".", folder("two")))
	assert.Equal(t, "two", read(t, "weights"))
}

func TestWhatAKillLeftIsSweptAndALiveWriterIsNot(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"out+A", "model+A/weights", "other+A"} {
		require.NoError(t, Write(stagingPrefix+name, text("half")))
	}
	require.NoError(t, Write("out", func(w io.Writer) error {
		return errors.Join(Write("out", text("first")), text("second")(w))
	}))
	require.NoError(t, WriteDir("model", func(dir string) error {
		assert.FileExists(t, stagingPrefix+"other+A")
		Sweep(".")
		return folder("one")(dir)
	}))
	assert.Equal(t, "second", read(t, "out"))
	names, err := filepath.Glob("*")
	require.NoError(t, err)
	assert.Equal(t, []string{"model", "out"}, names)
}

func TestWriteKeepsTheMode(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("ü", 127))
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	require.NoError(t, Write(path, text("x")))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestALargeWriteArrivesWhole(t *testing.T) {
	path, contents := filepath.Join(t.TempDir(), "large"), strings.Repeat("0123456", 3<<20)
	require.NoError(t, Write(path, func(w io.Writer) error {
		_, err := w.Write([]byte(contents))
		return err
	}))
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Zero(t, strings.Compare(contents, string(stored)))
}
