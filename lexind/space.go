package lexind

import (
	"math"
	"slices"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
)

// blockRows is how many vectors go to a device, or into a product, at a time.
const blockRows = 1024

// checkSpaces refuses vectors that cannot be compared.
func checkSpaces(source, target *vectors.Vectors) error {
	for i, v := range []*vectors.Vectors{source, target} {
		side := [...]string{"source", "target"}[i]
		if v == nil || len(v.Words) == 0 {
			return fault.Input("there are no %s vectors", side)
		}
		if v.Dim < 1 || len(v.Data) != len(v.Words)*v.Dim {
			return fault.Input("%d values do not fill %d %s vectors of %d dimensions", len(v.Data), len(v.Words), side, v.Dim)
		}
		if at := slices.IndexFunc(v.Data, func(x float32) bool { return x-x != 0 }); at >= 0 {
			return fault.Input("the %s vector of %q is not finite", side, v.Words[at/v.Dim])
		}
		if isZero(v.Data) {
			return fault.Input("the %s vectors are all zero", side)
		}
	}
	if source.Dim != target.Dim {
		return fault.Input("the source vectors have %d dimensions and the target vectors %d", source.Dim, target.Dim)
	}
	return nil
}

func isZero(x []float32) bool { return !slices.ContainsFunc(x, func(v float32) bool { return v != 0 }) }

// setUnit sets dst to x at unit length, or to 0 if x is 0.
func setUnit(dst, x []float32) {
	var squares, scale float64
	for _, v := range x {
		squares += float64(v) * float64(v)
	}
	if squares > 0 {
		scale = 1 / math.Sqrt(squares)
	}
	for i, v := range x {
		dst[i] = float32(float64(v) * scale)
	}
}

// A space is some rows of a set of vectors, none of them zero. An id is a position in rows.
type space struct {
	*vectors.Vectors
	rows []int
}

// spaceOf has all the rows that are not zero.
func spaceOf(v *vectors.Vectors) space {
	s := space{Vectors: v}
	for i := range v.Words {
		if !isZero(v.Row(i)) {
			s.rows = append(s.rows, i)
		}
	}
	return s
}

func (sp space) word(id int) string { return sp.Words[sp.rows[id]] }

func (sp space) subset(ids []int) space {
	rows := make([]int, len(ids))
	for i, id := range ids {
		rows[i] = sp.rows[id]
	}
	return space{sp.Vectors, rows}
}

// upload fills m with the space's vectors, at unit length.
func (sp space) upload(s *native.Stream, m native.Matrix) {
	block := make([]float32, min(blockRows, len(sp.rows))*sp.Dim)
	for first := 0; first < len(sp.rows); first += blockRows {
		rows := sp.rows[first:min(first+blockRows, len(sp.rows))]
		for i, row := range rows {
			setUnit(block[i*sp.Dim:], sp.Row(row))
		}
		s.SetFloats(m.RowRange(first, first+len(rows)), block[:len(rows)*sp.Dim])
	}
}
