package conformance

import (
	"math"

	"github.com/godali/godali/native"
)

// The sizes of a step of the lstm model.
const (
	stepRows  = 64
	lstmWidth = 512
)

func init() {
	reorderCases()
	lstmCases()
	additiveCases()
}

func reorderCases() {
	add := func(name string, traits trait, m, d int) {
		register("reorder", name, traits, func(p *problem) {
			n := m/2 + 2
			rows := p.given("rows", native.I32, 1, m, func(_, j int) float64 { return float64((j*7+1)%(n+1) - 1) })
			from, to := p.input("from", p.t, n, d), p.output("to", p.t, m, d)
			p.run = func(s *native.Stream) { s.Reorder(to.matrix(), from.matrix(), rows.matrix()) }
			p.reference = func() {
				to.each(func(i, j int) {
					if row := int(rows.at(0, i)); row < 0 {
						to.expectExactly(i, j, 0)
					} else {
						to.expectExactly(i, j, from.at(row, j))
					}
				})
			}
		})
	}
	eachShape(add)
	add("batch", realistic, batchRows, lstmWidth)
}

// An lstmCase is a case of lstm_forward and lstm_backward.
type lstmCase struct {
	m, d  int
	first bool // it has no past
	rate  float32
}

func lstmCases() {
	add := func(name string, traits trait, c lstmCase) {
		register("lstm_forward", name, traits, func(p *problem) { c.forward(p) })
		register("lstm_backward", name, traits, c.backward)
	}
	add("no_rows", 0, lstmCase{d: 8})
	add("first_step", 0, lstmCase{m: 3, d: 8, first: true})
	add("dropout", quick, lstmCase{m: 7, d: 40, rate: 0.3})
	add("many_rows", 0, lstmCase{m: 531, d: 8, rate: 0.2})
	add("long_rows", 0, lstmCase{m: 2, d: 1032})
	add("step", realistic, lstmCase{m: stepRows, d: lstmWidth, rate: 0.2})
}

// An lstmStep is the operands of lstm_forward.
type lstmStep struct {
	gates, past, cell, hidden, output *operand
	drop                              dropout
}

func (f *lstmStep) arguments() native.LSTM {
	return native.LSTM{
		Gates: f.gates.matrix(), Past: f.past.matrix(), Cell: f.cell.matrix(), Hidden: f.hidden.matrix(), Output: f.output.matrix(),
		Dropout: f.drop.argument(),
	}
}

// unit gives the four activated gates of a unit, its cell, and the error allowed in what is made of them.
func (f *lstmStep) unit(i, j int) (in, forget, candidate, out, cell, slack float64) {
	gate := func(k int) float64 { return f.gates.at(i, k*f.cell.cols+j) }
	in, forget, candidate, out = sigmoid(gate(0)), sigmoid(gate(1)), math.Tanh(gate(2)), sigmoid(gate(3))
	return in, forget, candidate, out, forget*f.past.at(i, j) + in*candidate, curveSlack * (4 + math.Abs(f.past.at(i, j)))
}

func (c lstmCase) forward(p *problem) *lstmStep {
	f := &lstmStep{
		gates: p.given("gates", native.F32, c.m, 4*c.d, p.saturating), cell: p.output("cell", native.F32, c.m, c.d),
		hidden: p.output("hidden", p.t, c.m, c.d), output: p.output("output", p.t, c.m, c.d), drop: dropout{p.tokens(c.m, 1, 1), c.rate},
	}
	if !c.first {
		f.past = p.input("past", native.F32, c.m, c.d)
	}
	p.run = func(s *native.Stream) { s.LSTMForward(f.arguments()) }
	p.reference = func() {
		f.cell.each(func(i, j int) {
			_, _, _, out, cell, slack := f.unit(i, j)
			f.cell.expect(i, j, cell, slack)
			f.hidden.expect(i, j, out*math.Tanh(cell), slack)
			f.output.expect(i, j, f.drop.factor(i, j)*out*math.Tanh(cell), f.drop.factor(i, j)*slack)
		})
	}
	return f
}

func (c lstmCase) backward(p *problem) {
	f := c.forward(p)
	forwardReference := p.reference
	p.prepare = p.run
	dOutput, dHidden := p.input("d_output", p.t, c.m, c.d), p.input("d_hidden", native.F32, c.m, c.d)
	dCell, dGates := p.updated(p.input("d_cell", native.F32, c.m, c.d)), p.output("d_gates", p.t, c.m, 4*c.d)
	p.run = func(s *native.Stream) {
		s.LSTMBackward(f.arguments(), native.LSTMGradients{
			Output: dOutput.matrix(), Hidden: dHidden.matrix(), Cell: dCell.matrix(), Gates: dGates.matrix(),
		})
	}
	byHidden := func(i, j int) float64 { return dHidden.at(i, j) + f.drop.factor(i, j)*dOutput.at(i, j) }
	p.reference = func() {
		forwardReference()
		dCell.each(func(i, j int) {
			in, forget, candidate, out, cell, slack := f.unit(i, j)
			y, past := math.Tanh(cell), f.past.at(i, j)
			byCell := dCell.at(i, j) + byHidden(i, j)*out*(1-y*y)
			slack *= (1 + math.Abs(past)) * (1 + math.Abs(dCell.at(i, j)) + 2*math.Abs(byHidden(i, j)))
			for k, want := range []float64{
				byCell * candidate * in * (1 - in), byCell * past * forget * (1 - forget),
				byCell * in * (1 - candidate*candidate), byHidden(i, j) * y * out * (1 - out),
			} {
				dGates.expect(i, k*c.d+j, want, slack)
			}
			dCell.expect(i, j, byCell*forget, slack)
		})
	}
	loss := func() (total float64) {
		dCell.each(func(i, j int) {
			_, _, _, out, cell, _ := f.unit(i, j)
			total += dCell.at(i, j)*cell + byHidden(i, j)*out*math.Tanh(cell)
		})
		return total
	}
	p.differentiate(dGates, f.gates, false, loss)
	if !c.first {
		p.differentiate(dCell, f.past, false, loss)
	}
}
