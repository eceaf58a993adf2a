package gonmt

import (
	"fmt"
	"slices"

	"github.com/godali/godali/native"
)

// A recurrentTeacher keeps in its time loops only what depends on the step before. The products with
// the inputs, the readout and every weight's gradient are taken over all steps at once.
//
// Where steps are recorded as graphs, timelines are even and their lengths rounded, so that a few graphs
// serve all batches. Elsewhere a step has only its live rows.
type recurrentTeacher struct {
	*recurrentEncoder
	targetTime timeline
	all        decoderRows
	stepSpans  native.Matrix

	// The loss sees the target's tokens end to end, without the steps' spare rows.
	labels, output, dOutput native.Matrix
	outputRows              int
	toOutput, fromOutput    rowList

	previous                           [2]rowList      // of each side's timeline
	encoderGradients, decoderGradients []lstmGradients // of the directions, and of the layers
	dReadout, dPieces, dFeatures       native.Matrix
	dQueries, dScore                   native.Matrix
	keysSum, memorySum, dKeys, dMemory native.Matrix // the gradients as F32 sums, and in the working type
}

// lstmGradients are those of an lstmState. Of hidden and cell they hold one step's.
type lstmGradients struct {
	lstmState
	past native.Matrix // not a gradient: each row's hidden state of the step before
}

func planLSTMGradients(plan *native.Buffer, t native.Type, rows, width int) lstmGradients {
	return lstmGradients{lstmState{
		gates: plan.Matrix(t, rows, 4*width), output: plan.Matrix(t, rows, width),
		cell: plan.Matrix(native.F32, rows, width), hidden: plan.Matrix(native.F32, rows, width),
	}, plan.Matrix(t, rows, width)}
}

func (r *recurrent) planTeacher(plan *native.Buffer, n *network, tokens, longest int) teacher {
	rows, w := timelineRows(tokens), n.working
	if n.recorded {
		rows = 4 * tokens
	}
	t := &recurrentTeacher{
		recurrentEncoder: r.planEncoder(plan, n, tokens, rows),
		all:              planDecoderRows(plan, n, r, rows, longest),
		stepSpans:        plan.Matrix(native.I32, rows, 4),
		labels:           plan.Matrix(native.I32, tokens, 4),
		output:           plan.Matrix(w, tokens, n.Readout), dOutput: plan.Matrix(w, tokens, n.Readout),
		toOutput: planRowList(plan, tokens), fromOutput: planRowList(plan, rows),

		previous: [2]rowList{planRowList(plan, rows), planRowList(plan, rows)},
		dPieces:  plan.Matrix(w, rows, r.readout.weight.rows), dFeatures: plan.Matrix(w, rows, r.readout.weight.cols),
		dQueries: plan.Matrix(w, rows, n.Attention), dScore: plan.Matrix(native.F32, rows, n.Attention),
		keysSum: plan.Matrix(native.F32, tokens, n.Attention), memorySum: plan.Matrix(native.F32, tokens, 2*n.EncoderWidth),
		dKeys: plan.Matrix(w, tokens, n.Attention), dMemory: plan.Matrix(w, tokens, 2*n.EncoderWidth),
	}
	if t.dReadout = t.dPieces; n.Maxout {
		t.dReadout = plan.Matrix(w, rows, n.Readout)
	}
	for range n.sideBySide(len(r.encoders)) {
		t.encoderGradients = append(t.encoderGradients, planLSTMGradients(plan, w, rows, n.EncoderWidth))
	}
	for range r.decoder {
		t.decoderGradients = append(t.decoderGradients, planLSTMGradients(plan, w, rows, n.Width))
	}
	t.decoderGradients[len(r.decoder)-1].output, _, _ = n.splitFeatures(t.dFeatures)
	return t
}

func (t *recurrentTeacher) upload(s *native.Stream, r reading) (taken int, shape any) {
	var sources, targets [][]int32
	var keys []uint64
	var sourceTokens, targetTokens, evenSteps int
	for _, i := range r.pairs {
		source, target := r.data.pair(i)
		steps := 0
		if t.recorded {
			steps = max(evenSteps, roundRows(max(len(source), len(target)), 1))
		}
		if max(sourceTokens+len(source), targetTokens+len(target)) > t.labels.Rows() || steps*stepRows(len(keys)+1) > t.all.tokens.Rows() {
			break
		}
		sources, targets, keys = append(sources, source), append(targets, target), append(keys, hash(r.key, uint64(i)))
		sourceTokens, targetTokens, evenSteps = sourceTokens+len(source), targetTokens+len(target), steps
	}
	t.dropout, t.outputRows = r.dropout, roundTokens(targetTokens, t.labels, evenSteps)
	t.recurrentEncoder.upload(s, sources, keys, evenSteps)
	t.uploadTargets(s, targets, keys, r.start, evenSteps)
	t.previous[sourceSide].set(s, t.time.previous())
	t.previous[targetSide].set(s, t.targetTime.previous())
	return len(keys), fmt.Sprint(t.time.starts, t.targetTime.starts, t.memoryRows, t.outputRows)
}

func (t *recurrentTeacher) uploadTargets(s *native.Stream, targets [][]int32, keys []uint64, start int32, evenSteps int) {
	time := &t.targetTime
	sorted, order := longestFirst(targets)
	if time.arrange(sorted); evenSteps > 0 {
		time.arrangeEvenly(len(sorted), evenSteps)
	}
	spans := make([]native.Span, time.starts[1])
	for place := range spans {
		if place < len(order) {
			spans[place] = t.spans[order[place]]
		}
		spans[place].QueryStart, spans[place].Queries = int32(place), 1
	}
	labels, rows := packed{start: start}, slices.Repeat([]native.Token{spareToken}, time.rows())
	toOutput, fromOutput := noRows(t.outputRows), noRows(len(rows))
	for place, i := range order {
		first := len(labels.tokens)
		labels.add(targets[i], keys[i], true)
		for step, token := range labels.tokens[first:] {
			row := time.starts[step] + place
			rows[row], toOutput[first+step], fromOutput[row] = token, int32(row), int32(first+step)
		}
	}
	spare := slices.Repeat([]native.Token{spareToken}, t.outputRows-len(labels.tokens))
	s.SetTokens(t.labels.Top(t.outputRows), append(labels.tokens, spare...))
	s.SetTokens(t.all.tokens.Top(len(rows)), rows)
	s.SetSpans(t.stepSpans.Top(len(spans)), spans)
	t.toOutput.set(s, toOutput)
	t.fromOutput.set(s, fromOutput)
}

// at gives the decoder's rows in a step, its layers' states in the step before, and the step's spans.
func (t *recurrentTeacher) at(step int) (now decoderRows, past []lstmState, spans native.Matrix) {
	now, past = t.all.rows(t.targetTime.at(step)), make([]lstmState, len(t.decoder))
	for k, state := range t.all.states {
		_, past[k] = t.targetTime.states(state, step)
	}
	return now, past, t.stepSpans.Top(now.tokens.Rows())
}

func (t *recurrentTeacher) read(s *native.Stream) (tokens, output, dOutput native.Matrix) {
	t.encode(s)
	all := t.all.rows(0, t.targetTime.rows())
	t.embed(s, all)
	for step := range t.targetTime.steps() {
		now, past, spans := t.at(step)
		t.advance(s, now, past, spans)
	}
	t.readOut(s, all)
	t.toOutput.gather(s, t.output.Top(t.outputRows), all.output)
	return t.labels.Top(t.outputRows), t.output.Top(t.outputRows), t.dOutput.Top(t.outputRows)
}

func (t *recurrentTeacher) learn(s *native.Stream) {
	rows, widest := t.targetTime.rows(), t.targetTime.starts[1]
	all := t.all.rows(0, rows)
	t.fromOutput.gather(s, t.dReadout.Top(rows), t.dOutput)
	if t.Maxout {
		s.MaxoutBackward(t.dPieces.Top(rows), t.dReadout.Top(rows), all.pieces)
	}
	t.backward(s, t.readout, all.features, t.dPieces.Top(rows), native.MatMul{C: t.dFeatures.Top(rows)})

	s.Zero(t.keysSum.Top(t.memoryRows))
	s.Zero(t.memorySum.Top(t.memoryRows))
	s.Zero(t.dScore.Top(widest))
	for _, g := range t.decoderGradients {
		g.begin(s, widest)
	}
	for step := t.targetTime.steps() - 1; step >= 0; step-- {
		t.retreat(s, step)
	}
	s.ColumnSums(t.score.in(t.gradient), t.dScore.Top(widest))
	t.learnDecoderWeights(s, all)
	t.learnEncoder(s)
}

// begin clears what flows back into the last step of each sentence.
func (g lstmGradients) begin(s *native.Stream, rows int) {
	s.Zero(g.cell.Top(rows))
	s.Zero(g.hidden.Top(rows))
}

// recurBackward is the backward pass of a layer's step, up to its gates, for rows [from, to). It returns their gradient.
func (n *network) recurBackward(s *native.Stream, l lstmLayer, cells native.LSTM, g lstmGradients, from, to int) native.Matrix {
	dGates, dHidden := g.gates.RowRange(from, to), g.hidden.Top(to-from)
	s.LSTMBackward(cells, native.LSTMGradients{Output: g.output.RowRange(from, to), Hidden: dHidden, Cell: g.cell.Top(to - from), Gates: dGates})
	if !cells.Past.Absent() {
		n.stepBackward(s, l.recurrent, dGates, dHidden, native.Matrix{})
	}
	return dGates
}

// retreat is the backward pass of advance.
func (t *recurrentTeacher) retreat(s *native.Stream, step int) {
	now, past, spans := t.at(step)
	from, to := t.targetTime.at(step)
	_, dContext, _ := t.splitFeatures(t.dFeatures.RowRange(from, to))
	for k, layer := range slices.Backward(t.decoder) {
		dGates := t.recurBackward(s, layer, layer.cells(now.states[k], past[k], now.tokens, t.dropout), t.decoderGradients[k], from, to)
		if k == 0 {
			t.stepBackward(s, t.context, dGates, dContext, dContext)
		} else {
			t.stepBackward(s, layer.in.weight, dGates, t.decoderGradients[k-1].output.RowRange(from, to), native.Matrix{})
		}
	}
	dQueries := t.dQueries.RowRange(from, to)
	s.AdditiveBackward(t.attention(now, spans), native.AdditiveGradients{
		Out: dContext, Q: dQueries, K: t.keysSum, V: t.memorySum, Score: t.dScore.Top(to - from),
	})
	if step > 0 {
		dTop := t.decoderGradients[len(t.decoder)-1].hidden.Top(to - from)
		t.stepBackward(s, t.query, dQueries, dTop, dTop)
	}
}

// learnRecurrence adds to the gradient of a layer's recurrent weights, and leaves g.past set.
func (t *recurrentTeacher) learnRecurrence(s *native.Stream, side int, l lstmLayer, hidden native.Matrix, g lstmGradients) {
	past := g.past.Top(hidden.Rows())
	t.previous[side].gather(s, past, hidden)
	t.learnWeights(s, linear{weight: l.recurrent}, past, g.gates.Top(hidden.Rows()))
}

func (t *recurrentTeacher) learnDecoderWeights(s *native.Stream, all decoderRows) {
	rows := all.tokens.Rows()
	for k, layer := range t.decoder {
		t.learnRecurrence(s, targetSide, layer, all.states[k].hidden, t.decoderGradients[k])
		if k > 0 {
			t.learnWeights(s, layer.in, all.states[k-1].output, t.decoderGradients[k].gates.Top(rows))
		}
	}
	t.learnWeights(s, linear{weight: t.query}, t.decoderGradients[len(t.decoder)-1].past.Top(rows), t.dQueries.Top(rows))

	_, context, embedding := t.splitFeatures(all.features)
	_, _, dEmbedding := t.splitFeatures(t.dFeatures.Top(rows))
	dGates := t.decoderGradients[0].gates.Top(rows)
	t.learnWeights(s, linear{weight: t.context}, context, dGates)
	s.Convert(all.embedded, dEmbedding)
	t.backward(s, t.decoder[0].in, embedding, dGates, native.MatMul{C: all.embedded, Addend: all.embedded})
	s.EmbedBackward(t.lookUp(targetSide, all.tokens, all.embedded), all.embedded, t.embeddings[targetSide].in(t.gradient))
}

// learnEncoder is the backward pass of encode.
func (t *recurrentTeacher) learnEncoder(s *native.Stream) {
	dKeys, memorySum := t.dKeys.Top(t.memoryRows), t.memorySum.Top(t.memoryRows)
	s.Convert(dKeys, t.keysSum.Top(t.memoryRows))
	t.backward(s, t.keys, t.memory.Top(t.memoryRows), dKeys, native.MatMul{C: memorySum, Addend: memorySum})
	t.settle(s, t.decoder[0].in.weight.offset)
	s.Convert(t.dMemory.Top(t.memoryRows), memorySum)

	rows := t.time.rows()
	dEmbedded := t.embedded.Top(rows)
	for i, d := range t.directions {
		g := t.encoderGradients[i%len(t.encoderGradients)]
		d.fromMemory.gather(s, g.output.Top(rows), t.half(t.dMemory, i))
		for k, layer := range slices.Backward(t.encoders[i]) {
			g.begin(s, t.time.starts[1])
			for step := t.time.steps() - 1; step >= 0; step-- {
				now, past := t.time.states(d.states[k], step)
				from, to := t.time.at(step)
				t.recurBackward(s, layer, layer.cells(now, past, d.tokens.RowRange(from, to), t.dropout), g, from, to)
			}
			t.learnRecurrence(s, sourceSide, layer, d.states[k].hidden.Top(rows), g)
			x, dx := d.input, dEmbedded
			if k > 0 {
				x, dx = d.states[k-1].output, g.output.Top(rows)
			}
			t.backward(s, layer.in, x.Top(rows), g.gates.Top(rows), native.MatMul{C: dx})
		}
		if i == len(t.directions)-1 {
			t.settle(s, 0)
		}
		s.EmbedBackward(t.lookUp(sourceSide, d.tokens.Top(rows), dEmbedded), dEmbedded, t.embeddings[sourceSide].in(t.gradient))
	}
}
