package gonmt

import "github.com/godali/godali/native"

// decoderRows is what a recurrent decoder computes, a row a token.
type decoderRows struct {
	tokens   native.Matrix
	embedded native.Matrix // F32; in the backward pass, its gradient
	queries  native.Matrix
	shares   native.Matrix // attention's weights
	states   []lstmState
	features native.Matrix // the top state, the context and the embedding, side by side
	pieces   native.Matrix // their readout
	output   native.Matrix // its maxout, or the same matrix
}

func planDecoderRows(plan *native.Buffer, n *network, r *recurrent, rows, longest int) decoderRows {
	t := n.working
	d := decoderRows{
		tokens: plan.Matrix(native.I32, rows, 4), embedded: plan.Matrix(native.F32, rows, n.Embedding),
		queries: plan.Matrix(t, rows, n.Attention), shares: plan.Matrix(native.F32, rows, min(longest, maxPositions)),
		features: plan.Matrix(t, rows, r.readout.weight.cols), pieces: plan.Matrix(t, rows, r.readout.weight.rows),
	}
	if d.output = d.pieces; n.Maxout {
		d.output = plan.Matrix(t, rows, n.Readout)
	}
	for range r.decoder {
		d.states = append(d.states, planLSTMState(plan, t, rows, n.Width))
	}
	d.states[len(d.states)-1].output, _, _ = n.splitFeatures(d.features)
	return d
}

func (d decoderRows) rows(from, to int) decoderRows {
	for _, m := range []*native.Matrix{&d.tokens, &d.embedded, &d.queries, &d.shares, &d.features, &d.pieces, &d.output} {
		*m = m.RowRange(from, to)
	}
	states := make([]lstmState, len(d.states))
	for k, st := range d.states {
		states[k] = st.rows(from, to)
	}
	d.states = states
	return d
}

// splitFeatures finds the parts of the readout's input, or of its gradient.
func (s Shape) splitFeatures(m native.Matrix) (state, context, embedding native.Matrix) {
	end := s.Width + 2*s.EncoderWidth
	return m.ColRange(0, s.Width), m.ColRange(s.Width, end), m.ColRange(end, m.Cols())
}

// embed does the part of the decoder's steps that depends only on their tokens.
func (e *recurrentEncoder) embed(s *native.Stream, d decoderRows) {
	_, _, embedding := e.splitFeatures(d.features)
	s.EmbedForward(e.lookUp(targetSide, d.tokens, d.embedded))
	s.Convert(embedding, d.embedded)
	e.forward(s, e.decoder[0].in, embedding, d.states[0].gates, false)
}

func (e *recurrentEncoder) attention(d decoderRows, spans native.Matrix) native.Additive {
	_, context, _ := e.splitFeatures(d.features)
	return native.Additive{
		Spans: spans, Q: d.queries, K: e.memoryKeys, Score: e.score.in(e.weights), V: e.memory, Out: context, Weights: d.shares,
	}
}

// advance takes one step of the decoder over the memory, after embed. Empty past states count as 0.
func (e *recurrentEncoder) advance(s *native.Stream, now decoderRows, past []lstmState, spans native.Matrix) {
	var none native.Matrix
	if top := past[len(past)-1].hidden; top.Absent() {
		s.Zero(now.queries)
	} else {
		e.stepForward(s, linear{weight: e.query}, top, now.queries, none)
	}
	attention := e.attention(now, spans)
	s.AdditiveForward(attention)
	for k, layer := range e.decoder {
		gates := now.states[k].gates
		in, x, sum := linear{weight: e.context}, attention.Out, gates
		if k > 0 {
			in, x, sum = layer.in, now.states[k-1].output, none
		}
		if !past[k].hidden.Absent() { // first, so that a graph need not wait for x to start it
			e.stepForward(s, linear{weight: layer.recurrent}, past[k].hidden, gates, sum)
			sum = gates
		}
		e.stepForward(s, in, x, gates, sum)
		s.LSTMForward(layer.cells(now.states[k], past[k], now.tokens, e.dropout))
	}
}

// readOut sets the output of steps that have been taken.
func (e *recurrentEncoder) readOut(s *native.Stream, d decoderRows) {
	e.forward(s, e.readout, d.features, d.pieces, false)
	if e.Maxout {
		s.MaxoutForward(d.output, d.pieces)
	}
}

// A recurrentDecoder begins each step of a search by copying every hypothesis's state from its parent.
type recurrentDecoder struct {
	encoder       *recurrentEncoder
	now           decoderRows
	past          []lstmState
	parents       rowList
	spans, logits native.Matrix
	hostSpans     []native.Span
}

func (r *recurrent) planDecoder(plan *native.Buffer, n *network, limit batchLimit) decoder {
	rows, sourceRows := stepRows(limit.rows), roundRows(limit.sourceRows, batchPrecision)
	d := &recurrentDecoder{
		encoder: r.planEncoder(plan, n, sourceRows, timelineRows(sourceRows)),
		now:     planDecoderRows(plan, n, r, rows, limit.length),
		parents: planRowList(plan, rows),
		spans:   plan.Matrix(native.I32, stepSpans(rows), 4),
		logits:  plan.Matrix(native.F32, rows, n.vocabulary),
	}
	for range r.decoder {
		d.past = append(d.past, lstmState{cell: plan.Matrix(native.F32, rows, n.Width), hidden: plan.Matrix(n.working, rows, n.Width)})
	}
	return d
}

func (d *recurrentDecoder) begin(s *native.Stream, sources [][]int32) {
	d.encoder.upload(s, sources, nil, 0)
	d.encoder.encode(s)
}

func (d *recurrentDecoder) step(s *native.Stream, st *step) native.Matrix {
	e, rows := d.encoder, len(st.tokens)
	d.hostSpans = st.spans(d.hostSpans, e.spans)
	spans, logits := d.spans.Top(len(d.hostSpans)), d.logits.Top(rows)
	s.SetTokens(d.now.tokens.Top(rows), st.tokens)
	s.SetSpans(spans, d.hostSpans)
	if st.position == 0 {
		d.parents.set(s, noRows(rows))
	} else {
		d.parents.set(s, st.parents)
	}
	s.Replay([2]native.Matrix{spans, logits}, func() {
		now, past := d.now.rows(0, rows), make([]lstmState, len(d.past))
		for k, before := range d.now.states {
			past[k] = d.past[k].rows(0, rows)
			d.parents.gather(s, past[k].cell, before.cell)
			d.parents.gather(s, past[k].hidden, before.hidden)
		}
		e.embed(s, now)
		e.advance(s, now, past, spans)
		e.readOut(s, now)
		e.forward(s, e.projection, now.output, logits, false)
	})
	return logits
}
