// Package vectors reads and writes word vectors. It reads the .vec text of fastText, word2vec and GloVe,
// word2vec's binary format, fastText's .bin models and NumPy's .npy, and writes .vec and .npy.
package vectors

import (
	"context"
	"math"
	"sync"

	"github.com/godali/godali/internal/fault"
)

const (
	// MaxDim is the most dimensions that a file may have.
	MaxDim = 1 << 16
	// maxRows is the most rows that are read of a file.
	maxRows = 1 << 24
)

// Vectors are words, the most frequent first, with a vector each.
type Vectors struct {
	Words []string
	Dim   int
	Data  []float32 // len(Words) x Dim, row by row
}

// Row is the vector of word i. It shares v's memory.
func (v *Vectors) Row(i int) []float32 { return v.Data[i*v.Dim : (i+1)*v.Dim] }

// Read loads the first maxWords words of a file, or all if maxWords is 0.
// The contents tell the format, and may be compressed with gzip or zstd.
//
// Words are loaded byte for byte. Those of an .npy matrix are the lines of the file that [WordsPath] names;
// without that file, a word is its zero-based row number. A repeated word keeps its first vector.
// Rows of zeros are kept, and a value that is not finite is an error.
func Read(ctx context.Context, path string, maxWords int) (*Vectors, error) {
	if maxWords < 0 {
		return nil, fault.Input("cannot read %d words of %s", maxWords, path)
	}
	if maxWords == 0 {
		maxWords = math.MaxInt
	}
	in, err := open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer in.close()
	switch {
	case in.startsWith(npyMagic):
		return readNPY(in, maxWords)
	case in.startsWith(fastTextMagic):
		return readFastText(in, maxWords)
	case isWord2Vec(in.head()):
		return readWord2Vec(in, maxWords)
	}
	return readText(in, maxWords)
}

// inParts splits [0, n) into that many ranges, and calls f for all at once.
func inParts(n, parts int, f func(part, from, to int)) {
	var group sync.WaitGroup
	for part := range parts {
		group.Go(func() { f(part, n*part/parts, n*(part+1)/parts) })
	}
	group.Wait()
}
