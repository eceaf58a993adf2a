package conformance

import (
	"math"
	"slices"

	"github.com/godali/godali/native"
)

// An additiveCase is a case of additive_forward and additive_backward.
type additiveCase struct {
	sizes    [][2]int // each span's queries and keys
	width, d int
	sharp    bool // its scores would overflow a plain exponential
}

func additiveCases() {
	add := func(name string, traits trait, c additiveCase) {
		register("additive_forward", name, traits, func(p *problem) { c.forward(p) })
		register("additive_backward", name, traits, c.backward)
	}
	add("no_spans", 0, additiveCase{width: 8, d: 8})
	add("one", 0, additiveCase{sizes: [][2]int{{1, 1}}, width: 1, d: 1})
	add("odd", quick, additiveCase{sizes: [][2]int{{1, 11}, {2, 0}, {0, 3}, {9, 5}}, width: 37, d: 21})
	add("many_keys", 0, additiveCase{sizes: [][2]int{{1, 301}}, width: 8, d: 8})
	add("long_rows", 0, additiveCase{sizes: [][2]int{{2, 3}}, width: 1031, d: 1035})
	add("sharp", 0, additiveCase{sizes: [][2]int{{2, 7}}, width: 16, d: 8, sharp: true})
	add("step", realistic, additiveCase{sizes: slices.Repeat([][2]int{{1, 25}}, stepRows), width: lstmWidth, d: lstmWidth})
}

// An additivePass is the operands of additive_forward.
type additivePass struct {
	spans, q, k, score, v, out, weights *operand
	list                                [][4]int
}

func (f *additivePass) arguments() native.Additive {
	return native.Additive{
		Spans: f.spans.matrix(), Q: f.q.matrix(), K: f.k.matrix(), Score: f.score.matrix(), V: f.v.matrix(),
		Out: f.out.matrix(), Weights: f.weights.matrix(),
	}
}

// eachQuery calls do with a query's span and row, the span's first key, and the query's weights.
func (f *additivePass) eachQuery(do func(span, i, first int, weights []float64)) {
	for s, span := range f.list {
		for i := span[0]; i < span[0]+span[1]; i++ {
			weights := make([]float64, span[3])
			for j := range weights {
				for x, score := range f.score.values {
					weights[j] += score * math.Tanh(f.q.at(i, x)+f.k.at(span[2]+j, x))
				}
			}
			if len(weights) > 0 {
				lse := logSumExp(weights)
				for j, score := range weights {
					weights[j] = math.Exp(score - lse)
				}
			}
			do(s, i, span[2], weights)
		}
	}
}

// relativeSlack is the error allowed in a weight, as a share of it.
func (f *additivePass) relativeSlack() float64 {
	total := 0.0
	for _, score := range f.score.values {
		total += math.Abs(score)
	}
	return 2*(curveSlack*total+sumSlack(f.q.cols, total)) + 1e-5
}

func (c additiveCase) forward(p *problem) *additivePass {
	f := new(additivePass)
	m, n, longest := 1, 1, 1 // a row in no span lies before and after each
	for _, size := range c.sizes {
		f.list = append(f.list, [4]int{m, size[0], n, size[1]})
		m, n, longest = m+size[0]+1, n+size[1]+1, max(longest, size[1])
	}
	sd := 2 / math.Sqrt(float64(c.width))
	if c.sharp {
		sd *= 60
	}
	f.spans = p.given("spans", native.I32, len(f.list), 4, func(i, j int) float64 { return float64(f.list[i][j]) })
	f.q, f.k, f.v = p.input("q", p.t, m, c.width), p.input("k", p.t, n, c.width), p.input("v", p.t, n, c.d)
	f.score = p.given("score", native.F32, 1, c.width, p.normal(sd))
	f.out, f.weights = p.output("out", p.t, m, c.d), p.output("weights", native.F32, m, longest)
	p.run = func(s *native.Stream) { s.AdditiveForward(f.arguments()) }
	p.reference = func() {
		slack := f.relativeSlack()
		f.eachQuery(func(_, i, first int, weights []float64) {
			for j, weight := range weights {
				f.weights.expect(i, j, weight, slack*weight+1e-30)
			}
			for x := range c.d {
				var sum, size float64
				for j, weight := range weights {
					sum, size = sum+weight*f.v.at(first+j, x), size+weight*math.Abs(f.v.at(first+j, x))
				}
				f.out.expect(i, x, sum, slack*size)
			}
		})
	}
	return f
}

func (c additiveCase) backward(p *problem) {
	f := c.forward(p)
	forwardReference := p.reference
	p.prepare = p.run
	dOut := p.input("d_out", p.t, f.q.rows, c.d)
	summed := func(name string, rows, cols int) tally {
		t := newTally(p.updated(p.input(name, native.F32, rows, cols)))
		for i := range rows {
			t.add(i, 0, 1, sumSlack(1024, 1), t.row(i))
		}
		return t
	}
	dq, dScore := newTally(p.output("dq", p.t, f.q.rows, c.width)), summed("d_score", len(f.list), c.width)
	dk, dv := summed("dk", f.k.rows, c.width), summed("dv", f.k.rows, c.d)
	p.run = func(s *native.Stream) {
		s.AdditiveBackward(f.arguments(), native.AdditiveGradients{
			Out: dOut.matrix(), Q: dq.matrix(), K: dk.matrix(), V: dv.matrix(), Score: dScore.matrix(),
		})
	}
	p.reference = func() {
		forwardReference()
		relative := f.relativeSlack()
		f.eachQuery(func(span, i, first int, weights []float64) {
			var mean, largest float64 // of the gradients by the weights
			for j, weight := range weights {
				byWeight := dot(dOut.row(i), f.v.row(first+j))
				mean, largest = mean+weight*byWeight, max(largest, math.Abs(byWeight))
			}
			for j, weight := range weights {
				dv.add(first+j, 0, weight, relative*weight, dOut.row(i))
				byScore, slack := weight*(dot(dOut.row(i), f.v.row(first+j))-mean), relative*weight*(3*largest+1)
				for x, score := range f.score.values {
					y := math.Tanh(f.q.at(i, x) + f.k.at(first+j, x))
					dScore.add(span, x, byScore*y, slack, []float64{1})
					dq.add(i, x, byScore*(1-y*y), slack, []float64{score})
					dk.add(first+j, x, byScore*(1-y*y), slack, []float64{score})
				}
			}
		})
		for s, span := range f.list {
			dq.expectRows(span[0], span[1])
			dk.expectRows(span[2], span[3])
			dv.expectRows(span[2], span[3])
			dScore.expectRows(s, 1)
		}
	}
	loss := func() (total float64) {
		f.eachQuery(func(_, i, first int, weights []float64) {
			for j, weight := range weights {
				total += weight * dot(dOut.row(i), f.v.row(first+j))
			}
		})
		return total
	}
	p.differentiate(dq.operand, f.q, false, loss)
	p.differentiate(dk.operand, f.k, true, loss)
	p.differentiate(dv.operand, f.v, true, loss)
	if len(f.list) == 1 {
		p.differentiate(dScore.operand, f.score, true, loss)
	}
}
