package align

import "slices"

// jumps weigh the step d from one aligned position to the next. Their geometric
// tails let a sum over all steps be taken in linear time.
type jumps struct {
	stay, next        float32 // d = 0, d = 1
	ahead, aheadDecay float32 // d >= 2: ahead aheadDecay^(d-2)
	back, backDecay   float32 // d <= -1: back backDecay^(-d-1)
	anywhere          float32 // added for every d
}

// spread sets out[i] to the sum over k of in[k] weight(i-k).
func (w *jumps) spread(out, in []float32) {
	out = out[:len(in)]
	var tail, total float32
	for i := len(in) - 1; i >= 0; i-- {
		x := in[i]
		out[i] = w.stay*x + w.back*tail
		tail = tail*w.backDecay + x
		total += x
	}
	var previous float32
	tail, total = 0, total*w.anywhere
	for i, x := range in {
		out[i] += w.next*previous + total + w.ahead*tail
		tail = tail*w.aheadDecay + previous
		previous = x
	}
}

// gather is the transpose of spread: out[k] is the sum over i of in[i] weight(i-k). It reverses in.
func (w *jumps) gather(out, in []float32) {
	slices.Reverse(in)
	w.spread(out, in)
	slices.Reverse(out[:len(in)])
}

// nullShare is the prior probability that a token translates nothing.
const nullShare = 0.2

// A lattice is one direction's view of a pair: each observed token is emitted from a position
// in the other sentence, or from nowhere, which leaves the position as it was.
// Positions count from 1; the first and last columns stand for the sentence's start and end.
type lattice struct {
	rows, width int
	cells       []float32 // rows x width: emission probabilities, which posteriors turns into P(token from position)
	null        []float32 // by row: the probability of being emitted from nowhere

	arrived                  []float32 // rows x width: the forward probabilities of emitting from a position
	scale                    []float32 // by row: what keeps the forward probabilities summing to 1
	leave, state, work, sums []float32 // by position
}

func resize(s []float32, n int) []float32 { return slices.Grow(s[:0], n)[:n] }

// reset shapes the lattice. The caller then fills null, and cells but for the first and last columns.
func (l *lattice) reset(observed, positions int) {
	l.rows, l.width = observed, positions+2
	l.cells, l.arrived = resize(l.cells, l.rows*l.width), resize(l.arrived, l.rows*l.width)
	l.null, l.scale = resize(l.null, l.rows), resize(l.scale, l.rows)
	for _, s := range []*[]float32{&l.leave, &l.state, &l.work, &l.sums} {
		*s = resize(*s, l.width)
	}
	for j := range l.rows {
		l.cells[j*l.width], l.cells[(j+1)*l.width-1] = 0, 0
	}
}

// posteriors runs the forward-backward algorithm.
func (l *lattice) posteriors(w *jumps) {
	for i := range l.work {
		l.work[i] = 1
	}
	l.work[0] = 0
	w.gather(l.sums, l.work)
	for i, sum := range l.sums {
		l.leave[i] = (1 - nullShare) / sum // turns the weights of the jumps from i into probabilities
	}
	l.forward(w)
	l.backward(w)
}

func (l *lattice) forward(w *jumps) {
	n := l.width
	state, leave, work := l.state[:n], l.leave[:n], l.work[:n]
	clear(state)
	clear(work)
	state[0], work[0] = 1, leave[0]
	for j := range l.rows {
		emit, arrived, null := l.cells[j*n:][:n], l.arrived[j*n:][:n], nullShare*l.null[j]
		w.spread(arrived, work)
		total := null
		for i, e := range emit {
			arrived[i] *= e
			total += arrived[i]
		}
		scale := 1 / total
		for i, a := range arrived {
			state[i] = (a+null*state[i])*scale + vanishing
			work[i] = state[i] * leave[i]
		}
		l.scale[j] = scale
	}
}

// vanishing keeps unlikely states from decaying into subnormal numbers, which are slow.
const vanishing = 1e-20

func (l *lattice) backward(w *jumps) {
	n := l.width
	future, leave, work, sums := l.state[:n], l.leave[:n], l.work[:n], l.sums[:n]
	clear(work)
	work[n-1] = 1
	w.gather(sums, work)
	var total float32
	for i := range sums {
		sums[i] *= leave[i]
		total += sums[i] * l.state[i]
	}
	for i := range future {
		future[i] = sums[i] / total
	}
	for j := l.rows - 1; j >= 0; j-- {
		cells, arrived, scale := l.cells[j*n:][:n], l.arrived[j*n:][:n], l.scale[j]
		for i, f := range future {
			f *= scale
			work[i], cells[i] = cells[i]*f, arrived[i]*f
		}
		w.gather(sums, work)
		null := nullShare * l.null[j] * scale
		for i, sum := range sums {
			future[i] = sum*leave[i] + null*future[i]
		}
	}
}
