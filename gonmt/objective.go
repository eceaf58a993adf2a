package gonmt

import "github.com/godali/godali/native"

// An objective is the loss of a network on sentence pairs, and its gradient.
type objective struct {
	decoder   *pass
	gradients gradients
	logits    native.Matrix // of a few rows at a time
	losses    native.Matrix
	weight    native.Matrix // of a token's loss in the gradient
	totals    native.Matrix // smoothed and plain loss, summed since they were last taken
	smoothing float32

	source, target packed
	cross          []native.Span
}

// planObjective reserves memory for that many rows a side; larger batches are run in parts.
func planObjective(plan *native.Buffer, n *network, rows, longest int, tileBytes int64) *objective {
	rows = roundRows(max(rows, longest), batchPrecision)
	encoder := planPass(plan, n, &n.encoder, nil, rows, maxSpans(rows), longest)
	tileRows := max(1, int(tileBytes)/(n.vocabulary*n.working.Size())/256) * 256
	return &objective{
		decoder:   planPass(plan, n, &n.decoder, encoder, rows, maxSpans(rows), longest),
		gradients: planGradients(plan, n, rows),
		logits:    plan.Matrix(n.working, min(rows, tileRows), n.vocabulary),
		losses:    plan.Matrix(native.F32, rows, 2),
		weight:    plan.Matrix(native.F32, 1, 1),
		totals:    plan.Matrix(native.F32, 1, 2),
	}
}

// A lesson says how to learn from a batch. The zero value only measures the loss.
type lesson struct {
	weight  float32 // of each token's loss
	dropout float32
	key     uint64 // names the seed and step, for dropout
}

// run adds the pairs' loss to the totals and, given a lesson, its gradient to the network's.
func (o *objective) run(s *native.Stream, data *dataset, pairs []int, l lesson) {
	defer s.Range("loss")()
	o.decoder.dropout, o.decoder.source.dropout = l.dropout, l.dropout
	s.SetFloats(o.weight, []float32{l.weight})
	for len(pairs) > 0 {
		pairs = pairs[o.upload(s, data, pairs, l.key):]
		p := o.decoder
		part := partKey{o, p.source.rows, p.rows, p.spans, l.dropout, l.weight != 0}
		s.Replay(part, func() { o.runPart(s, part.learn) })
	}
}

// A partKey holds all that decides the calls of runPart.
type partKey struct {
	objective               *objective
	sourceRows, rows, spans int
	dropout                 float32
	learn                   bool
}

// upload packs as many of the pairs as fit, and returns their number.
func (o *objective) upload(s *native.Stream, data *dataset, pairs []int, key uint64) int {
	o.source.reset()
	o.target.reset()
	capacity, taken := o.losses.Rows(), 0
	for _, i := range pairs {
		source, target := data.pair(i)
		if max(len(o.source.tokens)+len(source), len(o.target.tokens)+len(target)) > capacity {
			break
		}
		o.source.add(source, hash(key, uint64(i)), false)
		o.target.add(target, hash(key, uint64(i)), true)
		taken++
	}
	o.source.pad(o.decoder.longest)
	o.target.pad(o.decoder.longest)
	spans := roundRows(max(len(o.source.spans), len(o.target.spans)), 1)
	o.source.upload(s, o.decoder.source, spans)
	o.target.upload(s, o.decoder, spans)
	o.cross = append(o.cross[:0], o.target.spans...)
	for i, source := range o.source.spans {
		o.cross[i].KeyStart, o.cross[i].Keys = source.KeyStart, source.Keys
	}
	s.SetSpans(o.decoder.crossSpans.Top(spans), o.cross)
	return taken
}

// runPart depends on the uploaded batch only through its rounded numbers of rows and spans.
func (o *objective) runPart(s *native.Stream, learn bool) {
	p := o.decoder
	p.encode(s)
	p.run(s)
	for from := 0; from < p.rows; from += o.logits.Rows() {
		to := min(p.rows, from+o.logits.Rows())
		x := p.output().RowRange(from, to)
		loss := native.CrossEntropy{
			Tokens: p.tokens.RowRange(from, to), Logits: o.logits.Top(to - from), Losses: o.losses.RowRange(from, to), Smoothing: o.smoothing,
		}
		if learn {
			loss.Weight = o.weight
		}
		p.forward(s, p.projection(), x, loss.Logits, false)
		s.CrossEntropy(loss)
		if learn {
			p.backward(s, p.projection(), x, loss.Logits, native.MatMul{C: o.gradients.y.RowRange(from, to)})
		}
	}
	s.ColumnSums(o.totals, p.top(o.losses))
	if learn {
		p.runBackward(s, o.gradients, o.gradients.y)
		p.source.runBackward(s, o.gradients, o.gradients.encoded)
	}
}

// takeTotals waits for the summed losses and starts them again.
func (o *objective) takeTotals(s *native.Stream) (smoothed, plain float64) {
	totals := make([]float32, 2)
	s.Floats(o.totals, totals)
	s.Zero(o.totals)
	return float64(totals[0]), float64(totals[1])
}
