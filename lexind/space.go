package lexind

import (
	"slices"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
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
		if at := slices.IndexFunc(v.Data, notFinite); at >= 0 {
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

func notFinite(x float32) bool { return x-x != 0 }

func isZero(x []float32) bool { return !slices.ContainsFunc(x, func(v float32) bool { return v != 0 }) }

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

// download gives the space's words the vectors in m, and leaves the others 0.
func (s *session) download(sp space, m native.Matrix) *vectors.Vectors {
	v := &vectors.Vectors{Words: sp.Words, Dim: sp.Dim, Data: make([]float32, len(sp.Data))}
	sp.runs(v.Data, func(from, to int, run []float32) { s.Floats(m.RowRange(from, to), run) })
	return v
}
