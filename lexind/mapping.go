package lexind

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
)

// MaxMapDim is the most dimensions that Map takes.
const MaxMapDim = 2048

// A Mapping is two languages' vectors in one space.
type Mapping struct {
	// Source and Target have the words that were given, with vectors of unit length; a zero vector stays zero.
	Source, Target *vectors.Vectors
	// W is orthogonal, Dim x Dim, row by row. It takes a normalised source vector x to W x.
	W []float32
}

// Map normalises copies of both sets of vectors (unit length, zero mean, unit length again), then turns the
// source's so that the words of the seed come as close as they can to their translations.
// A seed word is looked up as it is spelled, or failing that in any case.
func Map(ctx context.Context, dev *native.Device, source, target *vectors.Vectors, seed Lexicon) (*Mapping, error) {
	if err := checkSpaces(source, target); err != nil {
		return nil, err
	}
	d := source.Dim
	if d > MaxMapDim {
		return nil, fault.Input("the vectors have %d dimensions, and at most %d can be mapped", d, MaxMapDim)
	}
	m := &Mapping{Source: normalised(source), Target: normalised(target), W: make([]float32, d*d)}
	if isZero(m.Source.Data) || isZero(m.Target.Data) {
		return nil, errors.New("the vectors of one language all point the same way, so they cannot be mapped: train them on more text")
	}
	x, y, err := seedSpaces(ctx, m.Source, m.Target, seed)
	if err != nil {
		return nil, err
	}
	err = dev.Run(func(s *native.Stream) error {
		var memory native.Buffer
		defer s.Free(&memory)
		w, in, out := memory.Matrix(native.F32, d, d), memory.Matrix(native.F32, blockRows, d), memory.Matrix(native.F32, blockRows, d)
		s.Alloc(&memory)
		procrustes(s, w, x, y)
		s.Floats(w, m.W)
		for block := range slices.Chunk(m.Source.Data, blockRows*d) {
			if err := ctx.Err(); err != nil {
				return err
			}
			n := len(block) / d
			s.SetFloats(in.Top(n), block)
			s.MatMul(native.MatMul{A: in.Top(n), B: w, TransposeB: true, C: out.Top(n)})
			s.Floats(out.Top(n), block)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

// procrustes sets w (d x d) to the orthogonal matrix that minimises the sum of |w x_i - y_i|²:
// w = U Vᵀ, where U Σ Vᵀ = Yᵀ X and X and Y hold a vector a row (Hu et al. 2019, equation 1).
func procrustes(s *native.Stream, w native.Matrix, source, target space) {
	var memory native.Buffer
	defer s.Free(&memory)
	matrix := func(rows int) native.Matrix { return memory.Matrix(native.F32, rows, source.Dim) }
	x, y := matrix(len(source.rows)), matrix(len(target.rows))
	svd := native.SVD{A: matrix(source.Dim), U: matrix(source.Dim), VT: matrix(source.Dim), Values: matrix(1)}
	s.Alloc(&memory)
	source.upload(s, x)
	target.upload(s, y)

	s.MatMul(native.MatMul{A: y, TransposeA: true, B: x, C: svd.A})
	s.SVD(svd)
	s.MatMul(native.MatMul{A: svd.U, B: svd.VT, C: w})
}

// normalised scales each vector to unit length, takes off their mean, and scales them again.
func normalised(v *vectors.Vectors) *vectors.Vectors {
	out := &vectors.Vectors{Words: v.Words, Dim: v.Dim, Data: make([]float32, len(v.Data))}
	rows := spaceOf(v).rows
	sums := make([]float64, v.Dim)
	for _, row := range rows {
		setUnit(out.Row(row), v.Row(row))
		for j, x := range out.Row(row) {
			sums[j] += float64(x)
		}
	}
	mean := make([]float32, v.Dim)
	for j, sum := range sums {
		mean[j] = float32(sum / float64(len(rows)))
	}
	for _, row := range rows {
		x := out.Row(row)
		for j := range x {
			x[j] -= mean[j]
		}
		setUnit(x, x)
	}
	return out
}

// IdenticalWords pairs with itself each word that has a vector in both languages:
// a seed for when there is no other.
func IdenticalWords(source, target *vectors.Vectors) Lexicon {
	var seed Lexicon
	x, y := spaceOf(source), indexOf(target)
	for id := range x.rows {
		if _, found := y.find(x.word(id)); found {
			seed = append(seed, Entry{x.word(id), x.word(id), 1})
		}
	}
	return seed
}

// An index finds the row of a word that has a vector.
type index struct{ exact, folded map[string]int }

func fold(word string) string { return token.Fold(norm.NFC.String(word)) }

func indexOf(v *vectors.Vectors) index {
	x := index{make(map[string]int, len(v.Words)), make(map[string]int, len(v.Words))}
	for _, row := range slices.Backward(spaceOf(v).rows) { // so that the first wins
		x.exact[v.Words[row]], x.folded[fold(v.Words[row])] = row, row
	}
	return x
}

func (x index) find(word string) (row int, found bool) {
	if row, found = x.exact[word]; !found {
		row, found = x.folded[fold(word)]
	}
	return row, found
}

// lookUp returns the rows of each distinct pair of the seed whose words both have a vector.
func lookUp(seed Lexicon, source, target index) (sourceRows, targetRows []int) {
	seen := map[[2]int]bool{}
	for _, e := range seed {
		s, hasSource := source.find(e.Source)
		t, hasTarget := target.find(e.Target)
		if hasSource && hasTarget && !seen[[2]int{s, t}] {
			seen[[2]int{s, t}] = true
			sourceRows, targetRows = append(sourceRows, s), append(targetRows, t)
		}
	}
	return sourceRows, targetRows
}

// seedSpaces returns the vectors of the seed's usable pairs, and reports how many those are.
func seedSpaces(ctx context.Context, source, target *vectors.Vectors, seed Lexicon) (x, y space, err error) {
	sourceIndex, targetIndex := indexOf(source), indexOf(target)
	x, y = space{Vectors: source}, space{Vectors: target}
	x.rows, y.rows = lookUp(seed, sourceIndex, targetIndex)
	swapped, _ := lookUp(seed, targetIndex, sourceIndex)
	usable := len(x.rows)
	switch {
	case usable == 0 && len(swapped) > 0:
		return x, y, fault.Input("none of the %d seed pairs has a vector for both words; %d would if the columns were swapped", len(seed), len(swapped))
	case usable == 0:
		return x, y, fault.Input("none of the %d seed pairs has a vector for both words: check that the seed and the vectors are of the same languages", len(seed))
	case len(swapped) > usable:
		progress.Warnf(ctx, "more seed pairs (%d) would be usable if the columns were swapped", len(swapped))
	}
	progress.Logf(ctx, "seed: %d of %d pairs are usable (%.1f%%)", usable, len(seed), 100*float64(usable)/float64(len(seed)))
	if usable < source.Dim {
		progress.Warnf(ctx, "%d seed pairs are too few to fix a mapping of %d dimensions; give a larger seed", usable, source.Dim)
	}
	return x, y, nil
}
