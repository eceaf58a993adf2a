package vectors

import (
	"context"
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"math/bits"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

// A vocabulary gathers the distinct words of a file's rows.
type vocabulary struct {
	words   []string
	slots   []int32 // a hash table, at most half full, of 1 + each word's index; a map takes longer than the rest of a binary file
	repeats []int   // the rows whose word came earlier
}

func (v *vocabulary) rows() int { return len(v.words) + len(v.repeats) }

// add takes the word of the next row, and reports whether it is new.
func (v *vocabulary) add(word string) bool {
	if 2*len(v.words) >= len(v.slots) {
		v.reserve(2*len(v.words) + 1)
	}
	slot := v.slot(word)
	if *slot != 0 {
		v.repeats = append(v.repeats, v.rows())
		return false
	}
	v.words = append(v.words, word)
	*slot = int32(len(v.words))
	return true
}

// reserve makes room for n words in all.
func (v *vocabulary) reserve(n int) {
	v.words, v.slots = slices.Grow(v.words, n-len(v.words)), make([]int32, 2<<bits.Len(uint(n)))
	for i, word := range v.words {
		*v.slot(word) = int32(i + 1)
	}
}

var hashSeed = maphash.MakeSeed()

// slot is that of a word, or the empty one that it would get.
func (v *vocabulary) slot(word string) *int32 {
	for at := maphash.String(hashSeed, word); ; at++ {
		if slot := &v.slots[at&uint64(len(v.slots)-1)]; *slot == 0 || v.words[*slot-1] == word {
			return slot
		}
	}
}

// dropRepeats turns a matrix with every row into one with a row a word, in place.
func (v *vocabulary) dropRepeats(data []float32, dim int) []float32 {
	for i, row := range v.repeats {
		end := v.rows()
		if i+1 < len(v.repeats) {
			end = v.repeats[i+1]
		}
		copy(data[(row-i)*dim:], data[(row+1)*dim:end*dim])
	}
	return data[:len(v.words)*dim]
}

// vectors joins the words to a matrix with a row for each.
func (v *vocabulary) vectors(in *input, data []float32, dim int) (*Vectors, error) {
	if len(v.words) == 0 {
		return nil, fault.Input("%s holds no vectors", in.path)
	}
	if len(v.repeats) > 0 {
		progress.Warnf(in.ctx, "%s: %d row(s) repeat an earlier word and are left out", in.path, len(v.repeats))
	}
	if first := slices.IndexFunc(v.words, func(word string) bool { return !utf8.ValidString(word) }); first >= 0 {
		progress.Warnf(in.ctx, "%s: words that are not UTF-8, such as %.40q, are loaded as they are; if the file was saved as ANSI, save it as UTF-8", in.path, v.words[first])
	}
	return &Vectors{Words: v.words, Dim: dim, Data: data}, nil
}

// WordsPath names the word list that goes with a NumPy file: de.words for de.npy, de.npy.gz or de.npy.zst.
// It is empty for any other name.
func WordsPath(path string) string {
	for _, ending := range []string{".npy", ".npy.gz", ".npy.zst"} {
		if stem, ok := strings.CutSuffix(path, ending); ok {
			return stem + ".words"
		}
	}
	return ""
}

// readWordList returns the first words of the list beside a matrix of that many rows, or nil if there is no list.
func readWordList(ctx context.Context, matrixPath string, rows, maxWords int) (*vocabulary, error) {
	path := WordsPath(matrixPath)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	in, err := open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer in.close()
	contents, err := io.ReadAll(in)
	if err != nil {
		return nil, err
	}
	text, lineEnd := string(contents), "\n"
	if strings.Count(text, "\r\n") == strings.Count(text, "\n") { // otherwise a CR belongs to its word
		lineEnd = "\r\n"
	}
	lines := strings.Split(strings.TrimSuffix(text, lineEnd), lineEnd)
	if text == "" {
		lines = nil
	}
	if len(lines) < rows || slices.ContainsFunc(lines[rows:], func(line string) bool { return line != "" }) {
		return nil, fault.Input("%s has %d lines but %s has %d rows; line N must be the word of row N", path, len(lines), matrixPath, rows)
	}
	var v vocabulary
	v.reserve(min(rows, maxWords))
	for v.rows() < rows && len(v.words) < maxWords {
		word := lines[v.rows()]
		if maxWords < rows { // it would keep the whole list in memory
			word = strings.Clone(word)
		}
		v.add(word)
	}
	return &v, nil
}

func rowNumbers(rows int) []string {
	words := make([]string, rows)
	for i := range words {
		words[i] = strconv.Itoa(i)
	}
	return words
}
