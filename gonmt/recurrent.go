package gonmt

import (
	"fmt"
	"math"
	"slices"

	"github.com/godali/godali/native"
)

// An lstmLayer's gates are in(x) + recurrent h, for its input x and its own hidden state h of the step before.
type lstmLayer struct {
	in        linear
	recurrent *parameter
	site      uint32 // of the dropout on its output
}

// A recurrent is the layers of Bahdanau et al. (2015), with stacked LSTMs. Two stacks read the source, one
// from each end, and their outputs side by side are the memory. With s the decoder's top state, step t is
//
//	c = attention(s[t-1], memory);  s[t] = LSTM([embedding; c]);  logits = projection(readout([s[t]; c; embedding]))
type recurrent struct {
	encoders [2][]lstmLayer // left to right, and right to left
	decoder  []lstmLayer
	context  *parameter // what c adds to the gates of the decoder's first layer

	query, score *parameter
	keys         linear
	readout      linear
}

func newRecurrent(l *layout, vocabularies [2]int) *recurrent {
	l.newEmbeddings(vocabularies, l.Embedding, 1)
	var site uint32
	newStack := func(name string, layers, width int) (stack []lstmLayer) {
		for in := l.Embedding; len(stack) < layers; in = width {
			prefix := fmt.Sprintf("%s.%d", name, len(stack))
			site++
			layer := lstmLayer{l.newLinear(prefix+".in", in, 4*width, 1), l.newMatrix(prefix+".recurrent.weight", width, 4*width, 1), site}
			layer.in.bias.ones = [2]int{width, 2 * width} // the forget gates start open
			stack = append(stack, layer)
		}
		return stack
	}
	memory, readout := 2*l.EncoderWidth, l.Readout
	if l.Maxout {
		readout *= 2
	}
	l.projection = linear{
		l.newTable("output.weight", l.vocabulary, l.Readout, 1/math.Sqrt(float64(l.Readout))), l.newVector("output.bias", l.vocabulary),
	}
	return &recurrent{
		encoders: [2][]lstmLayer{
			newStack("encoder.forward", l.EncoderLayers, l.EncoderWidth), newStack("encoder.backward", l.EncoderLayers, l.EncoderWidth),
		},
		decoder: newStack("decoder", l.DecoderLayers, l.Width),
		context: l.newMatrix("decoder.0.context.weight", memory, 4*l.Width, 1),
		query:   l.newMatrix("decoder.attention.query.weight", l.Width, l.Attention, 1),
		score:   l.newTable("decoder.attention.score", 1, l.Attention, 1/math.Sqrt(float64(l.Attention))),
		keys:    l.newLinear("decoder.attention.memory", memory, l.Attention, 1),
		readout: l.newLinear("decoder.readout", l.Width+memory+l.Embedding, readout, 1),
	}
}

// An lstmState is what one layer computes, a row a token.
type lstmState struct {
	gates, cell    native.Matrix // F32
	hidden, output native.Matrix // before and after dropout
}

func planLSTMState(plan *native.Buffer, t native.Type, rows, width int) lstmState {
	return lstmState{
		plan.Matrix(native.F32, rows, 4*width), plan.Matrix(native.F32, rows, width), plan.Matrix(t, rows, width), plan.Matrix(t, rows, width),
	}
}

func (st lstmState) rows(from, to int) lstmState {
	return lstmState{st.gates.RowRange(from, to), st.cell.RowRange(from, to), st.hidden.RowRange(from, to), st.output.RowRange(from, to)}
}

// cells describes a step of the layer. past is empty at the first.
func (l lstmLayer) cells(now, past lstmState, tokens native.Matrix, dropout float32) native.LSTM {
	return native.LSTM{
		Gates: now.gates, Past: past.cell, Cell: now.cell, Hidden: now.hidden, Output: now.output,
		Dropout: native.Dropout{Tokens: tokens, Rate: dropout, Site: l.site},
	}
}

// stepForward is the product, in one step of many, y = x weight' + bias + addend. The device may keep the weight repacked.
func (n *network) stepForward(s *native.Stream, l linear, x, y, addend native.Matrix) {
	product := n.product(l, x, y)
	product.Addend, product.ConstantB = addend, true
	s.MatMul(product)
}

// stepBackward is likewise dx = dy weight + addend.
func (n *network) stepBackward(s *native.Stream, weight *parameter, dy, dx, addend native.Matrix) {
	s.MatMul(native.MatMul{A: dy, B: n.operand(weight), C: dx, Addend: addend, ConstantB: true})
}

// lookUp describes the embedding of one side's tokens in x, which is F32.
func (n *network) lookUp(side int, tokens, x native.Matrix) native.Embed {
	return native.Embed{Tokens: tokens, Table: n.embeddings[side].in(n.weights), Positions: n.positions, X: x, Scale: 1}
}

// A timeline lays sentences out step by step: first the first token of each, then every second token, and so
// on. The longest come first, so a sentence has the same place in each step, and steps only get shorter. Spare
// rows round the steps up; they have no gradient.
type timeline struct {
	starts []int // of each step's rows, and the end
}

// timelineRows is the most rows of a timeline of that many tokens.
func timelineRows(tokens int) int {
	return roundRows(tokens+tokens>>searchPrecision, batchPrecision)
}

// arrange lays out sentences, longest first.
func (t *timeline) arrange(sentences [][]int32) {
	t.starts = append(t.starts[:0], 0)
	live := len(sentences)
	for step := range sentences[0] {
		for len(sentences[live-1]) <= step {
			live--
		}
		t.starts = append(t.starts, t.rows()+stepRows(live))
	}
	spare := roundRows(t.rows(), batchPrecision) - t.rows() // they join the first step
	for i := 1; i < len(t.starts); i++ {
		t.starts[i] += spare
	}
}

// arrangeEvenly gives every sentence a row in each of that many steps.
func (t *timeline) arrangeEvenly(sentences, steps int) {
	t.starts = t.starts[:0]
	for step := range steps + 1 {
		t.starts = append(t.starts, step*stepRows(sentences))
	}
}

func (t *timeline) steps() int { return len(t.starts) - 1 }
func (t *timeline) rows() int  { return t.starts[t.steps()] }

// at is a step's rows.
func (t *timeline) at(step int) (from, to int) { return t.starts[step], t.starts[step+1] }

// states gives a layer's state in a step, and in the same sentences' step before, if there is one.
func (t *timeline) states(all lstmState, step int) (now, past lstmState) {
	from, to := t.at(step)
	if step > 0 {
		past = all.rows(t.starts[step-1], t.starts[step-1]+to-from)
	}
	return all.rows(from, to), past
}

// previous lists for each row that of the same sentence in the step before, or -1.
func (t *timeline) previous() []int32 {
	rows := noRows(t.rows())
	for step := 1; step < t.steps(); step++ {
		from, to := t.at(step)
		for i := range to - from {
			rows[from+i] = int32(t.starts[step-1] + i)
		}
	}
	return rows
}

func noRows(n int) []int32 { return slices.Repeat([]int32{-1}, n) }

// A rowList names, for each row of one matrix, a row of another or -1.
type rowList struct{ native.Matrix }

func planRowList(plan *native.Buffer, rows int) rowList {
	return rowList{plan.Matrix(native.I32, 1, rows)}
}

func (l rowList) set(s *native.Stream, rows []int32) { s.SetInts(l.ColRange(0, len(rows)), rows) }

func (l rowList) gather(s *native.Stream, to, from native.Matrix) {
	s.Reorder(to, from, l.ColRange(0, to.Rows()))
}
