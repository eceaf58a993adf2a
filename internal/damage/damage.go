// Package damage fuzzes the readers of folders. An input is a few edits to a sound folder, and not a whole
// file, so it stays small however large the files are, and most inputs get past the first checks.
package damage

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// Files holds the contents of a folder by name.
type Files map[string][]byte

// Read reads the files of a folder.
func Read(tb testing.TB, dir string) Files {
	tb.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(tb, err)
	files := Files{}
	for _, e := range entries {
		files[e.Name()], err = os.ReadFile(filepath.Join(dir, e.Name()))
		require.NoError(tb, err)
	}
	return files
}

// Write writes the files into a folder, and returns its path.
func (files Files) Write(tb testing.TB, dir string) string {
	tb.Helper()
	require.NoError(tb, os.MkdirAll(dir, 0o700))
	for name, contents := range files {
		require.NoError(tb, os.WriteFile(filepath.Join(dir, name), contents, 0o600))
	}
	return dir
}

// An input is the number of a folder, the number of edits, and the edits.
// An edit is the number of a file, its kind, a place of 3 bytes and a value of 4.
const (
	editBytes = 9
	mostEdits = 4
)

// The kinds of edit. The rest of the range is setValue too, as it finds most.
const (
	setByte = iota
	setWord
	cutOut
	cutShort
	repeat
	setValue
	kinds = setValue + 3
)

// Fuzz calls use with damaged copies of the folders. The seeds are one edit of each kind to each file, and no edit.
func Fuzz(f *testing.F, folders []Files, use func(t *testing.T, damaged Files)) {
	for i, folder := range folders {
		f.Add([]byte{byte(i), 0})
		for file := range byte(len(folder)) {
			for kind := range byte(setValue + 1) {
				f.Add([]byte{byte(i), 0, file, kind, 7 + file, 9 * kind, 0, 3 + file, 0, 0, 0})
			}
		}
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		if len(input) < 2 {
			return
		}
		files, names := Files{}, []string{}
		for name, contents := range folders[int(input[0])%len(folders)] {
			files[name], names = slices.Clone(contents), append(names, name)
		}
		slices.Sort(names)
		for e := range slices.Chunk(input[2:][:editBytes*min(1+int(input[1]%mostEdits), (len(input)-2)/editBytes)], editBytes) {
			name := names[int(e[0])%len(names)]
			files[name] = edit(files[name], e[1]%kinds, int(binary.LittleEndian.Uint32(e[1:])>>8), e[5:])
		}
		use(t, files)
	})
}

var (
	jsonValue = regexp.MustCompile(`[:,\[]\s*(-?\d[\d.e+-]*|true|false)|:\s*("[^"\\]*")`)
	oddValues = []string{
		"-1", "0.5", "1e-300", "1e30", "1e300", "255", "512", "1024", "32768", "4194304", "2147483647", "-2147483648",
		"4294967295", "9223372036854775807", "-9223372036854775808", "true", "false", "null", `""`, `"F16"`, `"BF16"`, "[]", "{}",
	}
)

func edit(file []byte, kind byte, place int, value []byte) []byte {
	if len(file) == 0 {
		return file
	}
	at := place % len(file)
	end := min(at+int(value[0]), len(file))
	switch kind {
	case setByte:
		file[at] = value[0]
		return file
	case cutOut:
		return slices.Delete(file, at, end)
	case cutShort:
		return file[:at]
	case repeat:
		return slices.Insert(file, at, file[at:end]...)
	}
	const headerBytes = 4096
	if kind >= setValue {
		if found := jsonValue.FindAllSubmatchIndex(file[:min(len(file), headerBytes)], -1); len(found) > 0 {
			text, span := strconv.Itoa(int(value[0])), found[place%len(found)]
			if value[1]%2 == 1 {
				text = oddValues[int(value[0])%len(oddValues)]
			}
			return slices.Replace(file, max(span[2], span[4]), span[1], []byte(text)...)
		}
	}
	copy(file[at&^3:], value)
	return file
}
