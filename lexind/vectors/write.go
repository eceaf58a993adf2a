package vectors

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/godali/godali/internal/fault"
)

// valueBytes is about how long a value is as text.
const valueBytes = 12

// WriteVec writes the text format: a line with the number of words and of dimensions,
// then a line a word. Values have the fewest digits that read back to the same float32.
func (v *Vectors) WriteVec(w io.Writer) error {
	if err := v.checkWritable(); err != nil {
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
func (v *Vectors) checkWritable() error {
	if v.Dim < 1 || len(v.Data) != len(v.Words)*v.Dim {
		return fault.Input("%d values do not fill %d vectors of %d dimensions", len(v.Data), len(v.Words), v.Dim)
	}
	for i, word := range v.Words {
		if strings.ContainsAny(word, " \n") {
			return fault.Input("the word %q holds a space or line break, which a .vec file cannot", word)
		}
		if slices.ContainsFunc(v.Row(i), func(x float32) bool { return !finite(x) }) {
			return fault.Input("the vector of %q is not finite", word)
		}
	}
	return nil
}

func (v *Vectors) appendRows(text []byte, from, to int) []byte {
	for i := from; i < to; i++ {
		text = append(text, v.Words[i]...)
		for _, x := range v.Row(i) {
			text = strconv.AppendFloat(append(text, ' '), float64(x), 'g', -1, 32)
		}
		text = append(text, '\n')
	}
	return text
}
