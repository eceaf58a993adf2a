// Package vectors reads and writes word vectors. It reads the .vec text of fastText, word2vec and GloVe,
// word2vec's binary format, fastText's .bin models and NumPy's .npy, and writes .vec and .npy.
package vectors

import (
	"context"
	"encoding/binary"
	"math"
	"sync"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/raw"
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

// finite is false for NaN and the infinities.
func finite(x float32) bool { return x-x == 0 }

// firstNotFinite is the index of the first value that is not finite, or -1.
func firstNotFinite(values []float32) int {
	// One more than an exponent of all ones carries into the sign. Eight values are tried at a time.
	const exponents, ones, signs = 0x7f8000007f800000, 0x0080000000800000, 0x8000000080000000
	rest, pair := raw.Bytes(values), func(b []byte) uint64 { return binary.LittleEndian.Uint64(b)&exponents + ones }
	for len(rest) >= 32 && (pair(rest)|pair(rest[8:])|pair(rest[16:])|pair(rest[24:]))&signs == 0 {
		rest = rest[32:]
	}
	for i := len(values) - len(rest)/4; i < len(values); i++ {
		if !finite(values[i]) {
			return i
		}
	}
	return -1
}

// inParts splits [0, n) into that many ranges, and calls f for all at once.
func inParts(n, parts int, f func(part, from, to int)) {
	var group sync.WaitGroup
	for part := range parts {
		group.Go(func() { f(part, n*part/parts, n*(part+1)/parts) })
	}
	group.Wait()
}
