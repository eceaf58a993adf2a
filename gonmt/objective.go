package gonmt

import "github.com/godali/godali/native"

// A teacher runs a network over whole sentence pairs, feeding the decoder the true target.
type teacher interface {
	// upload takes as many of the pairs as fit. shape is all that decides the calls of read and learn,
	// apart from the dropout rate, and must be comparable.
	upload(s *native.Stream, r reading) (taken int, shape any)
	// read is the forward pass. It gives the target's tokens, and for each a row to turn into logits
	// and room for that row's gradient.
	read(s *native.Stream) (tokens, output, dOutput native.Matrix)
	// learn adds to the weights' gradient, once dOutput is filled, and settles all the matrices' as it goes.
	learn(s *native.Stream)
}

// An objective is the loss of a network on sentence pairs, and its gradient.
type objective struct {
	*network
	teacher   teacher
	logits    native.Matrix // of a few rows at a time
	losses    native.Matrix
	weight    native.Matrix // of a token's loss in the gradient
	totals    native.Matrix // smoothed and plain loss, summed since they were last taken
	smoothing float32
	start     int32 // the id that opens a target
}

// planObjective reserves memory for that many rows a side; larger batches are run in parts.
func planObjective(plan *native.Buffer, n *network, rows, longest int, tileBytes int64) *objective {
	rows = roundRows(max(rows, longest), batchPrecision)
	tileRows := max(1, int(tileBytes)/(n.vocabulary*n.working.Size())/256) * 256
	if weights := n.projection.weight; 4*int64(weights.size()) > 2*tileBytes { // each tile reads and writes their whole gradient
		tileRows = max(tileRows, 2*weights.cols)
	}
	return &objective{
		network: n,
		teacher: n.planTeacher(plan, n, rows, longest),
		logits:  plan.Matrix(n.working, min(rows, tileRows), n.vocabulary),
		losses:  plan.Matrix(native.F32, rows, 2),
		weight:  plan.Matrix(native.F32, 1, 1),
		totals:  plan.Matrix(native.F32, 1, 2),
	}
}

// A reading is some pairs of a dataset, and how to read them.
type reading struct {
	lesson
	data  *dataset
	pairs []int
	start int32
}

// A lesson says how to learn from a batch. The zero value only measures the loss.
type lesson struct {
	weight  float32 // of each token's loss
	dropout float32
	key     uint64 // names the seed and step, for dropout
	summed  bool   // the last backward pass starts to sum the gradient over the ranks
}

// run adds the pairs' loss to the totals and, given a lesson, its gradient to the network's.
func (o *objective) run(s *native.Stream, data *dataset, pairs []int, l lesson) {
	defer s.Range("loss")()
	s.SetFloats(o.weight, []float32{l.weight})
	if l.summed && len(pairs) == 0 {
		o.unsummed = o.matrixSize
		o.settle(s, 0)
	}
	for len(pairs) > 0 {
		taken, shape := o.teacher.upload(s, reading{l, data, pairs, o.start})
		pairs = pairs[taken:]
		part := partKey{o, shape, l.dropout, l.weight != 0, l.summed && len(pairs) == 0}
		s.Replay(part, func() { o.runPart(s, part.learn, part.summed) })
	}
}

// A partKey holds all that decides the calls of runPart.
type partKey struct {
	objective *objective
	shape     any
	dropout   float32
	learn     bool
	summed    bool
}

func (o *objective) runPart(s *native.Stream, learn, summed bool) {
	tokens, output, dOutput := o.teacher.read(s)
	for from := 0; from < tokens.Rows(); from += o.logits.Rows() {
		to := min(tokens.Rows(), from+o.logits.Rows())
		x := output.RowRange(from, to)
		loss := native.CrossEntropy{
			Tokens: tokens.RowRange(from, to), Logits: o.logits.Top(to - from), Losses: o.losses.RowRange(from, to), Smoothing: o.smoothing,
		}
		if learn {
			loss.Weight = o.weight
		}
		o.forward(s, o.projection, x, loss.Logits, false)
		s.CrossEntropy(loss)
		if learn {
			o.backward(s, o.projection, x, loss.Logits, native.MatMul{C: dOutput.RowRange(from, to)})
		}
	}
	s.ColumnSums(o.totals, o.losses.Top(tokens.Rows()))
	if summed {
		o.unsummed = o.matrixSize
	}
	if learn {
		o.teacher.learn(s)
	}
}

// takeTotals waits for the summed losses and starts them again.
func (o *objective) takeTotals(s *native.Stream) (smoothed, plain float64) {
	totals := make([]float32, 2)
	s.Floats(o.totals, totals)
	s.Zero(o.totals)
	return float64(totals[0]), float64(totals[1])
}
