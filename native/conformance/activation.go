package conformance

import (
	"math"

	"github.com/godali/godali/native"
)

func init() {
	swishCases()
	maxoutCases()
}

// curveSlack is the absolute error allowed in a sigmoid or a tanh.
const curveSlack = 2e-6

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// saturating draws normal values, of which a few are so large that e^x overflows.
func (p *problem) saturating(i, j int) float64 {
	if (i+j)%11 == 10 {
		return 200 * p.random.NormFloat64()
	}
	return 2 * p.random.NormFloat64()
}

func swishCases() {
	forward := func(p *problem, x, y *operand) {
		p.run = func(s *native.Stream) { s.SwishForward(y.matrix(), x.matrix()) }
		p.reference = func() {
			x.each(func(i, j int) { y.expect(i, j, x.at(i, j)*sigmoid(x.at(i, j)), curveSlack*math.Abs(x.at(i, j))) })
		}
	}
	add := func(name string, traits trait, m, n int) {
		register("swish_forward", name, traits, func(p *problem) {
			forward(p, p.given("x", p.t, m, n, p.saturating), p.output("y", p.t, m, n))
		})
		register("swish_backward", name, traits, func(p *problem) {
			x, g := p.given("x", p.t, m, n, p.saturating), p.updated(p.input("gradient", p.t, m, n))
			p.run = func(s *native.Stream) { s.SwishBackward(g.matrix(), x.matrix()) }
			p.reference = func() {
				x.each(func(i, j int) {
					v, s := x.at(i, j), sigmoid(x.at(i, j))
					g.expect(i, j, g.at(i, j)*s*(1+v*(1-s)), curveSlack*math.Abs(g.at(i, j))*(1+math.Abs(v)))
				})
			}
			p.differentiate(g, x, false, func() (loss float64) {
				x.each(func(i, j int) { loss += g.at(i, j) * x.at(i, j) * sigmoid(x.at(i, j)) })
				return loss
			})
		})
	}
	eachShape(add)
	add("hidden", realistic, batchRows, hiddenWidth)
	register("swish_forward", "in_place", 0, func(p *problem) {
		x := p.updated(p.given("x", p.t, 7, 37, p.saturating))
		forward(p, x, x)
	})
}

func maxoutCases() {
	// pieces gives x, with a tie in its first pair if asked, and the column that wins each pair.
	pieces := func(p *problem, m, n int, tie bool) (*operand, func(i, j int) int) {
		x := p.input("x", p.t, m, 2*n)
		for i := range m {
			for j := range n {
				if tie && j == 0 {
					x.set(i, 1, x.at(i, 0))
				} else if first := x.at(i, 2*j); math.Abs(first-x.at(i, 2*j+1)) < 1e-3 { // too near for finite differences
					x.set(i, 2*j+1, first+1)
				}
			}
		}
		return x, func(i, j int) int {
			if x.at(i, 2*j) < x.at(i, 2*j+1) {
				return 2*j + 1
			}
			return 2 * j
		}
	}
	add := func(name string, traits trait, m, n int) {
		tie := name == "ties"
		register("maxout_forward", name, traits, func(p *problem) {
			x, winner := pieces(p, m, n, tie)
			y := p.output("y", p.t, m, n)
			p.run = func(s *native.Stream) { s.MaxoutForward(y.matrix(), x.matrix()) }
			p.reference = func() { y.each(func(i, j int) { y.expectExactly(i, j, x.at(i, winner(i, j))) }) }
		})
		register("maxout_backward", name, traits, func(p *problem) {
			x, winner := pieces(p, m, n, tie)
			dy, dx := p.input("dy", p.t, m, n), p.output("dx", p.t, m, 2*n)
			p.run = func(s *native.Stream) { s.MaxoutBackward(dx.matrix(), dy.matrix(), x.matrix()) }
			p.reference = func() {
				dx.expectZero()
				dy.each(func(i, j int) { dx.expectExactly(i, winner(i, j), dy.at(i, j)) })
			}
			if !tie {
				p.differentiate(dx, x, false, func() (loss float64) {
					dy.each(func(i, j int) { loss += dy.at(i, j) * max(x.at(i, 2*j), x.at(i, 2*j+1)) })
					return loss
				})
			}
		})
	}
	eachShape(add)
	add("ties", 0, 3, 5)
	add("readout", realistic, batchRows, 500)
}
