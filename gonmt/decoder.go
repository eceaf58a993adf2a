package gonmt

import "github.com/godali/godali/native"

// A transformerDecoder puts each step's keys and values in new slots of a cache, and lists for each
// hypothesis the slots of its past.
type transformerDecoder struct {
	*pass
	histories, logits native.Matrix
	slots, nextSlot   int

	sources           packed
	hostSpans         []native.Span
	hostHistory, past []int32 // of this step and the one before
}

func (t *transformer) planDecoder(plan *native.Buffer, n *network, limit batchLimit) decoder {
	rows, sourceRows := stepRows(limit.rows), roundRows(limit.sourceRows, batchPrecision)
	longest := max(limit.length, rows)
	encoder := planPass(plan, n, &t.encoder, nil, sourceRows, maxSpans(sourceRows), longest)
	d := &transformerDecoder{
		pass:      planPass(plan, n, &t.decoder, encoder, rows, stepSpans(rows), longest),
		histories: plan.Matrix(native.I32, rows, historyWidth(limit.length)),
		logits:    plan.Matrix(native.F32, rows, n.vocabulary),
		slots:     limit.slots,
	}
	for i, sub := range t.decoder.sublayers {
		if sub.kind == selfAttention { // spare rows write to the slots past d.slots
			d.at[i].cache = plan.Matrix(n.working, d.slots+rows, 2*n.Width)
		}
	}
	return d
}

// historyWidth is the columns of history that are uploaded for hypotheses of that length.
func historyWidth(length int) int { return max(32, roundRows(length, 0)) }

func (d *transformerDecoder) begin(s *native.Stream, sources [][]int32) {
	d.sources.reset()
	for _, ids := range sources {
		d.sources.add(ids, 0, false)
	}
	d.sources.pad(d.longest)
	d.sources.upload(s, d.source, roundRows(len(d.sources.spans), 1))
	d.encode(s)
	d.source.rows = d.source.tokens.Rows() // steps find their keys by the spans, so one graph serves every batch
	d.nextSlot = 0
}

// A stepKey holds all that decides the calls of a step.
type stepKey struct {
	decoder              *transformerDecoder
	rows, spans, history int
}

func (d *transformerDecoder) step(s *native.Stream, st *step) native.Matrix {
	d.hostSpans = st.spans(d.hostSpans, d.sources.spans)
	d.rows, d.spans = len(st.tokens), len(d.hostSpans)
	width := d.extendHistory(st)
	d.history = d.top(d.histories).ColRange(0, width)
	s.SetTokens(d.top(d.tokens), st.tokens)
	s.SetSpans(d.crossSpans.Top(d.spans), d.hostSpans)
	s.SetInts(d.history, d.hostHistory)
	s.Replay(stepKey{d, d.rows, d.spans, width}, func() {
		d.run(s)
		d.forward(s, d.projection, d.output(), d.top(d.logits), false)
	})
	return d.top(d.logits)
}

// extendHistory gives each row its parent's slots and a new one, and returns the rows' width.
func (d *transformerDecoder) extendHistory(st *step) int {
	width, pastWidth := historyWidth(st.position+1), historyWidth(st.position)
	d.hostHistory, d.past = d.past, d.hostHistory
	d.hostHistory = append(d.hostHistory[:0], make([]int32, d.rows*width)...)
	for i, parent := range st.parents {
		row := d.hostHistory[i*width:]
		if i >= st.live() {
			row[0] = int32(d.slots + i)
			continue
		}
		if st.position > 0 {
			copy(row, d.past[int(parent)*pastWidth:][:st.position])
		}
		row[st.position] = int32(d.nextSlot)
		d.nextSlot++
	}
	return width
}
