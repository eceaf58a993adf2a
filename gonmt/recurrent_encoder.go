package gonmt

import (
	"slices"

	"github.com/godali/godali/native"
)

// A recurrentEncoder turns source sentences into the memory, where they lie end to end.
type recurrentEncoder struct {
	*network
	*recurrent
	dropout float32

	time       timeline
	directions [2]direction
	embedded   native.Matrix // F32; in the backward pass, its gradient

	memory, memoryKeys native.Matrix
	memoryRows         int           // in use
	spans              []native.Span // of each sentence's keys
}

// A direction is one stack's reading of the source.
type direction struct {
	tokens, input native.Matrix
	states        []lstmState
	toMemory      rowList // for each row of the memory, its row here
	fromMemory    rowList // the reverse, for the backward pass
}

// planEncoder reserves room for that many tokens, on a timeline of up to that many rows.
// Only for a backward pass does each layer need memory of its own.
func (r *recurrent) planEncoder(plan *native.Buffer, n *network, tokens, rows int) *recurrentEncoder {
	t := n.working
	e := &recurrentEncoder{
		network: n, recurrent: r, embedded: plan.Matrix(native.F32, rows, n.Embedding),
		memory: plan.Matrix(t, tokens, 2*n.EncoderWidth), memoryKeys: plan.Matrix(t, tokens, n.Attention),
	}
	var state lstmState
	for i := range e.directions {
		d := &e.directions[i]
		d.tokens, d.input = plan.Matrix(native.I32, rows, 4), plan.Matrix(t, rows, n.Embedding)
		d.toMemory, d.fromMemory = planRowList(plan, tokens), planRowList(plan, rows)
		for range r.encoders[i] {
			if state.gates.Absent() || !n.gradient.Absent() {
				state = planLSTMState(plan, t, rows, n.EncoderWidth)
			}
			d.states = append(d.states, state)
		}
	}
	return e
}

// longestFirst returns the sentences in that order, and for each its old place.
func longestFirst(sentences [][]int32) (sorted [][]int32, order []int) {
	for i := range sentences {
		order = append(order, i)
	}
	slices.SortStableFunc(order, func(i, j int) int { return len(sentences[j]) - len(sentences[i]) })
	for _, i := range order {
		sorted = append(sorted, sentences[i])
	}
	return sorted, order
}

// roundTokens rounds the rows of sentences that lie end to end in m. Where the timeline is even, it does so coarsely.
func roundTokens(tokens int, m native.Matrix, evenSteps int) int {
	if evenSteps > 0 {
		return min(roundRows(tokens, 2), m.Rows())
	}
	return roundRows(tokens, batchPrecision)
}

// upload takes sentences with their dropout keys, if any. Unless evenSteps is 0, the timeline is even and that long.
func (e *recurrentEncoder) upload(s *native.Stream, sources [][]int32, keys []uint64, evenSteps int) {
	e.spans = e.spans[:0]
	tokens := 0
	for _, ids := range sources {
		e.spans = append(e.spans, native.Span{KeyStart: int32(tokens), Keys: int32(len(ids))})
		tokens += len(ids)
	}
	e.memoryRows = roundTokens(tokens, e.memory, evenSteps)
	sorted, order := longestFirst(sources)
	if e.time.arrange(sorted); evenSteps > 0 {
		e.time.arrangeEvenly(len(sorted), evenSteps)
	}
	for reversed, d := range e.directions {
		rows := slices.Repeat([]native.Token{spareToken}, e.time.rows())
		toMemory, fromMemory := noRows(e.memoryRows), noRows(len(rows))
		for place, i := range order {
			for position, id := range sources[i] {
				step := [2]int{position, len(sources[i]) - 1 - position}[reversed]
				row, inMemory := e.time.starts[step]+place, e.spans[i].KeyStart+int32(position)
				rows[row].ID, toMemory[inMemory], fromMemory[row] = id, int32(row), inMemory
				if keys != nil {
					rows[row].Key = uint32(hash(keys[i], uint64(position)))
				}
			}
		}
		s.SetTokens(d.tokens.Top(len(rows)), rows)
		d.toMemory.set(s, toMemory)
		d.fromMemory.set(s, fromMemory)
	}
}

// half is a direction's columns of the memory, or of its gradient.
func (e *recurrentEncoder) half(memory native.Matrix, direction int) native.Matrix {
	return memory.Top(e.memoryRows).ColRange(direction*e.EncoderWidth, (direction+1)*e.EncoderWidth)
}

// encode fills the memory. A layer's input is multiplied for all steps at once.
func (e *recurrentEncoder) encode(s *native.Stream) {
	rows := e.time.rows()
	for i, d := range e.directions {
		s.EmbedForward(e.lookUp(sourceSide, d.tokens.Top(rows), e.embedded.Top(rows)))
		x := d.input.Top(rows)
		s.Convert(x, e.embedded.Top(rows))
		for k, layer := range e.encoders[i] {
			e.forward(s, layer.in, x, d.states[k].gates.Top(rows), false)
			for step := range e.time.steps() {
				now, past := e.time.states(d.states[k], step)
				if step > 0 {
					e.stepForward(s, linear{weight: layer.recurrent}, past.hidden, now.gates, now.gates)
				}
				s.LSTMForward(layer.cells(now, past, d.tokens.RowRange(e.time.at(step)), e.dropout))
			}
			x = d.states[k].output.Top(rows)
		}
		d.toMemory.gather(s, e.half(e.memory, i), x)
	}
	e.forward(s, e.keys, e.memory.Top(e.memoryRows), e.memoryKeys.Top(e.memoryRows), false)
}
