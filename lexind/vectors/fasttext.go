package vectors

import (
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"runtime"
	"slices"
	"unicode/utf8"

	"gonum.org/v1/gonum/blas/gonum"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/floats"
	"github.com/godali/godali/internal/parallel"
)

const (
	fastTextMagic      = "\xba\x16\x4f\x2f"
	fastTextVersion    = 12
	fastTextSupervised = 3      // a value of Model
	fastTextLineEnd    = "</s>" // the one word without n-grams
	maxNgramLength     = 256
)

// A fastTextHeader is the start of a .bin model. The dictionary follows, then the input matrix, which has a row
// for each word and then one for each bucket of n-grams, and last the output matrix, which is not needed.
type fastTextHeader struct {
	_, Version                 int32
	Dim                        int32
	_                          [6]int32 // settings of training
	Model, Buckets, MinN, MaxN int32
	_                          [12]byte // more of them
	Entries, Words, Labels     int32
	_, Pruned                  int64 // the number of buckets that quantising kept; -1 if it kept all
}

// readFastText gives each word the mean of its own row and the rows of its character n-grams.
func readFastText(in *input, maxWords int) (*Vectors, error) {
	var h fastTextHeader
	if err := binary.Read(in, binary.LittleEndian, &h); errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fault.Input("%s: the fastText model ends within its header; it may be cut short", in.path)
	} else if err != nil {
		return nil, err
	}
	switch {
	case h.Version > fastTextVersion:
		return nil, fault.Input("%s: a fastText model of version %d, but only those up to %d can be read", in.path, h.Version, fastTextVersion)
	case h.Dim < 1 || h.Dim > MaxDim || h.Buckets < 0 || h.MaxN > maxNgramLength || h.Words < 0 || h.Entries < h.Words:
		return nil, fault.Input("%s: the fastText model is damaged: it has %d dimensions, %d words among %d entries, %d buckets and n-grams of up to %d characters",
			in.path, h.Dim, h.Words, h.Entries, h.Buckets, h.MaxN)
	case h.Buckets == 0, h.Version == 11 && h.Model == fastTextSupervised:
		h.MaxN = 0
	}
	v, err := h.read(in, maxWords)
	return v, in.explain(err, h.rows(), int(h.Dim))
}

func (h *fastTextHeader) rows() int { return int(h.Words) + int(h.Buckets) }

func (h *fastTextHeader) read(in *input, maxWords int) (*Vectors, error) {
	if err := in.checkRows(min(int(h.Words), maxWords)); err != nil {
		return nil, err
	}
	list, err := h.readDictionary(in, maxWords)
	if err != nil {
		return nil, err
	}
	if err := h.readMatrixHeader(in); err != nil {
		return nil, err
	}
	dim := int(h.Dim)
	sure, err := in.holds(h.rows(), 4*dim)
	if err != nil {
		return nil, err
	}
	own := newStore(list.rows(), dim, sure)
	if err := own.read(in, littleFloat32s(), list.rows()*dim); err != nil {
		return nil, err
	}
	if err := in.skip((int(h.Words) - list.rows()) * 4 * dim); err != nil {
		return nil, err
	}
	v, err := list.vectors(in, list.dropRepeats(own.data, dim), dim)
	if err != nil {
		return nil, err
	}
	if err := h.averageWithNgrams(in, v); err != nil {
		return nil, err
	}
	if at := floats.FirstNotFinite(v.Data); at >= 0 {
		return nil, fault.Input("%s: the vector of %.40q is not finite", in.path, v.Words[at/dim])
	}
	return v, nil
}

// readDictionary returns the first words. Labels come after all words, and have no vector.
func (h *fastTextHeader) readDictionary(in *input, maxWords int) (_ *vocabulary, err error) {
	const countAndType = 8 + 1
	var list vocabulary
	var word []byte
	for entry := range h.Entries {
		if word, err = in.appendUntil(word[:0], 0); err != nil {
			return nil, err
		}
		if err := in.skip(countAndType); err != nil {
			return nil, err
		}
		if entry < h.Words && len(list.words) < maxWords {
			list.add(string(word))
		}
	}
	return &list, nil
}

func (h *fastTextHeader) readMatrixHeader(in *input) error {
	var matrix struct {
		Quantised  bool
		Rows, Cols int64
	}
	if h.Pruned < 0 {
		if err := binary.Read(in, binary.LittleEndian, &matrix); err != nil {
			return err
		}
	}
	if h.Pruned >= 0 || matrix.Quantised {
		return fault.Input("%s is a quantised fastText model (.ftz), which cannot be read; give the .bin or .vec file that it was made from", in.path)
	}
	if matrix.Rows != int64(h.rows()) || matrix.Cols != int64(h.Dim) {
		return fault.Input("%s: the fastText model is damaged: its matrix is %d x %d, but its header says %d x %d", in.path, matrix.Rows, matrix.Cols, h.rows(), h.Dim)
	}
	return nil
}

// averageWithNgrams streams the buckets' rows, which are often most of the file, and adds each to the words that use it.
// A block is large and is taken word by word, so that a word's row is fetched from memory once for several of its n-grams.
func (h *fastTextHeader) averageWithNgrams(in *input, v *Vectors) error {
	left, end := h.bucketsOf(v.Words)
	counts := make([]int32, len(left))
	for word := range left {
		counts[word] = int32(len(left[word]))
	}
	blockRows := min(4*blockBytes/4/v.Dim, end)
	block := newStore(blockRows, v.Dim, true)
	for first := 0; first < end; first += blockRows {
		rows := min(blockRows, end-first)
		block.data = block.data[:0]
		if err := block.read(in, littleFloat32s(), rows*v.Dim); err != nil {
			return err
		}
		parallel.Ranges(runtime.GOMAXPROCS(0), len(left), 1, func(from, to int) {
			for word := from; word < to; word++ {
				for ; len(left[word]) > 0 && int(left[word][0]) < first+rows; left[word] = left[word][1:] {
					gonum.Implementation{}.Saxpy(v.Dim, 1, block.data[(int(left[word][0])-first)*v.Dim:], 1, v.Row(word), 1)
				}
			}
		})
	}
	for word, count := range counts {
		gonum.Implementation{}.Sscal(v.Dim, 1/float32(1+count), v.Row(word), 1)
	}
	return nil
}

// bucketsOf lists the buckets of each word's n-grams in rising order. All are below end.
func (h *fastTextHeader) bucketsOf(words []string) (buckets [][]uint32, end int) {
	buckets = make([][]uint32, len(words))
	parallel.Ranges(runtime.GOMAXPROCS(0), len(words), 1, func(from, to int) {
		var found []uint32
		for i := from; i < to; i++ {
			found = slices.AppendSeq(found[:0], h.buckets(words[i]))
			slices.Sort(found)
			buckets[i] = slices.Clone(found)
		}
	})
	for _, own := range buckets {
		if len(own) > 0 {
			end = max(end, int(own[len(own)-1])+1)
		}
	}
	return buckets, end
}

// buckets yields the bucket of each run of MinN to MaxN characters in "<word>", except for a lone bracket.
// The hash is FNV-1a, but over bytes that are sign-extended.
func (h *fastTextHeader) buckets(word string) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		if word == fastTextLineEnd {
			return
		}
		text := "<" + word + ">"
		for start := range len(text) {
			if !utf8.RuneStart(text[start]) {
				continue
			}
			hash, n := uint32(2166136261), int32(0)
			for end := start + 1; end <= len(text) && n < h.MaxN; end++ {
				hash = (hash ^ uint32(int8(text[end-1]))) * 16777619
				if end < len(text) && !utf8.RuneStart(text[end]) {
					continue
				}
				n++
				isBracket := n == 1 && (start == 0 || end == len(text))
				if n >= h.MinN && !isBracket && !yield(hash%uint32(h.Buckets)) {
					return
				}
			}
		}
	}
}
