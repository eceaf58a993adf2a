package vectors

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/floats"
)

// valueBytes is about how long a value is as text.
const valueBytes = 12

// Save writes a file that [Read] gives back exactly, and replaces an old one only when the new one is whole.
// If [WordsPath] names a word list for path, it writes that list and a NumPy matrix, which is much quicker
// to write and to read than text. Otherwise it writes what [Vectors.WriteVec] does.
func (v *Vectors) Save(path string) error {
	list := WordsPath(path)
	if list == "" {
		return atomicfile.Write(path, v.WriteVec)
	}
	if err := v.checkWritable("\n", "a line break, which a word list cannot"); err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		if err := WriteNPY(w, len(v.Words), v.Dim, v.Data); err != nil {
			return err
		}
		// Here, so that a disk too full for the matrix leaves the old list with the old matrix.
		return atomicfile.Write(list, func(w io.Writer) error {
			_, err := io.WriteString(w, strings.Join(v.Words, "\n")+"\n")
			return err
		})
	})
}

// WriteVec writes the text format: a line with the number of words and of dimensions,
// then a line a word. Values have the fewest digits that read back to the same float32.
func (v *Vectors) WriteVec(w io.Writer) error {
	if err := v.checkWritable(" \n", "a space or line break, which a .vec file cannot"); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "%d %d\n", len(v.Words), v.Dim); err != nil {
		return err
	}
	texts := make([][]byte, runtime.GOMAXPROCS(0))
	step := blockBytes/valueBytes/v.Dim + 1
	for first := 0; first < len(v.Words); first += step {
		inParts(min(step, len(v.Words)-first), len(texts), func(part, from, to int) {
			texts[part] = v.appendRows(texts[part][:0], first+from, first+to)
		})
		for _, text := range texts {
			if _, err := w.Write(text); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkWritable refuses what would not read back.
func (v *Vectors) checkWritable(separators, why string) error {
	if v.Dim < 1 || len(v.Data) != len(v.Words)*v.Dim {
		return fault.Input("%d values do not fill %d vectors of %d dimensions", len(v.Data), len(v.Words), v.Dim)
	}
	words := v.Words // up to the first whose vector is not finite
	bad := floats.FirstNotFinite(v.Data)
	if bad >= 0 {
		words = words[:bad/v.Dim+1]
	}
	if strings.ContainsAny(strings.Join(words, ""), separators) {
		return fault.Input("the word %q holds %s", words[slices.IndexFunc(words, func(word string) bool { return strings.ContainsAny(word, separators) })], why)
	}
	if bad >= 0 {
		return fault.Input("the vector of %q is not finite", v.Words[bad/v.Dim])
	}
	return nil
}

func (v *Vectors) appendRows(text []byte, from, to int) []byte {
	for i := from; i < to; i++ {
		text = append(text, v.Words[i]...)
		for _, x := range v.Row(i) {
			text = floats.Append(append(text, ' '), x, 'g')
		}
		text = append(text, '\n')
	}
	return text
}
