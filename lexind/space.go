package lexind

import (
	"slices"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/floats"
	"github.com/godali/godali/internal/parallel"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
)

// The least work that is worth a goroutine.
const (
	wordGrain  = 1 << 12
	valueGrain = 1 << 18
)

// checkSpaces refuses vectors that cannot be compared.
func checkSpaces(source, target *vectors.Vectors) error {
	for i, v := range []*vectors.Vectors{source, target} {
		side := [...]string{"source", "target"}[i]
		if v == nil || len(v.Words) == 0 {
			return fault.Input("there are no %s vectors", side)
		}
		if v.Dim < 1 || v.Dim > vectors.MaxDim || len(v.Data) != len(v.Words)*v.Dim {
			return fault.Input("%d values do not fill %d %s vectors of %d dimensions", len(v.Data), len(v.Words), side, v.Dim)
		}
		if bad := floats.FirstNotFinite(v.Data); bad >= 0 {
			return fault.Input("the %s vector of %q is not finite", side, v.Words[bad/v.Dim])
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

// A space is some rows of a set of vectors, none of them zero. An id is a position in rows.
type space struct {
	*vectors.Vectors
	rows []int
}

// spaceOf has all the rows that are not zero.
func spaceOf(v *vectors.Vectors) space { return space{v, nonZeroRows(1, v)} }

func nonZeroRows(threads int, v *vectors.Vectors) []int {
	return parallel.Gather(threads, len(v.Words), wordGrain, func(from, to int) []int {
		rows := make([]int, 0, to-from)
		for i := from; i < to; i++ {
			if !isZero(v.Row(i)) {
				rows = append(rows, i)
			}
		}
		return rows
	})
}

func (sp space) word(id int) string { return sp.Words[sp.rows[id]] }

// runs calls f for each run of the space's rows that lie together in values, a matrix like its Data.
func (sp space) runs(values []float32, f func(from, to int, run []float32)) {
	for from, to := 0, 1; from < len(sp.rows); to++ {
		if to == len(sp.rows) || sp.rows[to] != sp.rows[to-1]+1 {
			f(from, to, values[sp.rows[from]*sp.Dim:][:(to-from)*sp.Dim])
			from = to
		}
	}
}

func (s *session) upload(sp space) native.Matrix {
	m := s.zeros(len(sp.rows), sp.Dim)
	sp.runs(sp.Data, func(from, to int, run []float32) { s.SetFloats(m.RowRange(from, to), run) })
	return m
}

// download gives the space's words the vectors in m, and leaves the others 0. It may use the space's own memory.
func (s *session) download(sp space, m native.Matrix, overwrite bool) *vectors.Vectors {
	v := &vectors.Vectors{Words: sp.Words, Dim: sp.Dim, Data: sp.Data}
	if !overwrite {
		v.Data = make([]float32, len(sp.Data))
	} else if len(sp.rows) < len(sp.Words) {
		clear(v.Data) // of negative zeros
	}
	sp.runs(v.Data, func(from, to int, run []float32) { s.Floats(m.RowRange(from, to), run) })
	return v
}
