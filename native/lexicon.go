package native

// #include "calls.h"
import "C"

import "math"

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
	if c.ok() {
		c.done(C.call_svd(s.table, s.handle, &args))
	}
}

// A NeighbourBlock is a block of vectors, each with a list of the best matches
// that it has met so far. A list is ordered by falling score, then by rising id,
// and an unused place has the score -Inf.
type NeighbourBlock struct {
	Vectors Matrix // rows x d, F32
	Penalty Matrix // optional, 1 x rows, F32: taken off a vector's score in the other block's lists
	Scores  Matrix // optional, rows x k, F32
	IDs     Matrix // with Scores, rows x k, I32
	FirstID int    // of row 0
}

// Neighbours describes the meeting of two blocks: each vector of Y is merged into
// the lists of X with the score X[i]·Y[j] - Y.Penalty[j], and likewise X into Y.
// The screen only rules pairs out; the scores do not depend on it.
type Neighbours struct {
	X, Y   NeighbourBlock // of m and n rows
	Screen Matrix         // m x n, F32: Screen[i][j] + Slack is at least X[i]·Y[j]
	Slack  float32
}

// Neighbours updates lists of nearest neighbours.
func (s *Stream) Neighbours(a Neighbours) {
	c := s.begin("neighbours")
	d := a.X.Vectors.cols
	args := C.gd_neighbours_args{
		x:      c.neighbourBlock("X", a.X, d),
		y:      c.neighbourBlock("Y", a.Y, d),
		screen: c.matrix("Screen", a.Screen, F32, a.X.Vectors.rows, a.Y.Vectors.rows),
		slack:  C.float(a.Slack),
	}
	if c.ok() {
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
