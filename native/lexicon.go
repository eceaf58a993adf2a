package native

// #include "calls.h"
import "C"

import "math"

// UnitRows adds shift (optional, 1 x d) to each row of x (m x d, F32), and scales those that are not 0 to length 1.
func (s *Stream) UnitRows(x, shift Matrix) {
	c := s.begin("unit_rows")
	args := C.gd_unit_rows_args{x: c.matrix("x", x, F32, x.rows, x.cols), shift: c.in().optional("shift", shift, F32, 1, x.cols)}
	if c.ready() {
		c.done(C.call_unit_rows(s.table, s.handle, &args))
	}
}

// SVD describes A = U diag(Values) VT, worked out in float64. The values fall,
// and U and VT are orthogonal whatever the rank of A, which must be finite.
type SVD struct {
	A, U, VT Matrix // n x n, F32
	Values   Matrix // 1 x n, F32
}

// SVD finds a singular value decomposition.
func (s *Stream) SVD(a SVD) {
	c := s.beginAlone("svd")
	n := a.A.rows
	args := C.gd_svd_args{
		a:      c.matrix("A", a.A, F32, n, n),
		u:      c.matrix("U", a.U, F32, n, n),
		vt:     c.matrix("VT", a.VT, F32, n, n),
		values: c.matrix("Values", a.Values, F32, 1, n),
	}
	if c.ready() {
		c.done(C.call_svd(s.table, s.handle, &args))
	}
}

// A NeighbourBlock is a block of vectors, each with a list of the best matches
// that it has met so far. A list is ordered by falling score, then by rising id,
// and an unused place has the score -Inf.
type NeighbourBlock struct {
	Vectors Matrix // rows x d, F32, none longer than 1.001
	Penalty Matrix // optional, 1 x rows, F32, at most 4 in size: taken off a vector's score in the other block's lists
	Scores  Matrix // optional, rows x k, F32
	IDs     Matrix // with Scores, rows x k, I32
	FirstID int    // of row 0
}

// maxNeighbourDim is the most dimensions that Neighbours takes.
const maxNeighbourDim = 1 << 16

// Neighbours merges each vector of y into the lists of x with the score x[i]·y[j] - y.Penalty[j], and likewise
// x into y. The scores are exact in fp32, whatever precision the device uses to rule pairs out.
func (s *Stream) Neighbours(x, y NeighbourBlock) {
	c := s.begin("neighbours")
	d := x.Vectors.cols
	c.require(d > 0 && d <= maxNeighbourDim, "the vectors have no dimensions, or too many")
	args := C.gd_neighbours_args{x: c.neighbourBlock("x", x, d), y: c.neighbourBlock("y", y, d)}
	if c.ready() {
		c.done(C.call_neighbours(s.table, s.handle, &args))
	}
}

func (c call) neighbourBlock(name string, b NeighbourBlock, d int) C.gd_neighbour_block {
	rows, k := b.Vectors.rows, b.Scores.cols
	c.require(b.FirstID >= 0 && b.FirstID <= math.MaxInt32-rows, "the ids do not fit in an int32")
	block := C.gd_neighbour_block{
		vectors:  c.matrix(name+".Vectors", b.Vectors, F32, rows, d),
		penalty:  c.optional(name+".Penalty", b.Penalty, F32, 1, rows),
		first_id: C.int32_t(b.FirstID),
	}
	if !b.Scores.Absent() || !b.IDs.Absent() {
		c.require(k > 0, "a list has no places")
		block.scores = c.matrix(name+".Scores", b.Scores, F32, rows, k)
		block.ids = c.matrix(name+".IDs", b.IDs, I32, rows, k)
	}
	return block
}
