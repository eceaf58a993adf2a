// Package vectors reads and writes word vectors: the .vec text of fastText,
// word2vec and GloVe, and NumPy's .npy.
package vectors

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
)

// MaxDim is the most dimensions that a file may have.
const MaxDim = 1 << 16

const (
	fastTextMagic = "\xba\x16\x4f\x2f"
	bufferSize    = 64 << 10
)

// Vectors are words, the most frequent first, with a vector each.
type Vectors struct {
	Words []string
	Dim   int
	Data  []float32 // len(Words) x Dim, row by row
}

// Row is the vector of word i. It shares v's memory.
func (v *Vectors) Row(i int) []float32 { return v.Data[i*v.Dim : (i+1)*v.Dim] }

// Read loads the first maxWords words of a .vec or .npy file, or all if maxWords is 0.
// The contents tell the format, and may be compressed with gzip or zstd.
//
// Words are loaded byte for byte; in an .npy matrix, a word is its zero-based row number.
// A repeated word keeps its first vector. Rows of zeros are kept, and a value that is
// not finite is an error.
func Read(ctx context.Context, path string, maxWords int) (*Vectors, error) {
	if maxWords < 0 {
		return nil, fault.Input("cannot read %d words of %s", maxWords, path)
	}
	file, err := corpus.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	in := bufio.NewReaderSize(file, bufferSize)
	if _, err := in.Peek(len(npyMagic)); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch {
	case startsWith(in, npyMagic):
		return readNPY(ctx, in, path, maxWords)
	case startsWith(in, fastTextMagic):
		return nil, fault.Input("%s is a fastText .bin model, which is not supported; give the .vec file that fastText writes beside it", path)
	}
	return readVec(ctx, in, path, maxWords)
}

func startsWith(in *bufio.Reader, prefix string) bool {
	head, _ := in.Peek(len(prefix))
	return string(head) == prefix
}

// finite is false for NaN and the infinities.
func finite(x float32) bool { return math.Abs(float64(x)) <= math.MaxFloat32 }
