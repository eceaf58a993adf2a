package conformance

import (
	"cmp"
	"fmt"
	"math"

	"github.com/godali/godali/native"
)

func init() {
	clipCases()
	stepCases()
}

func (p *problem) state(s native.StepState) *operand {
	return p.given("state", native.F32, 1, 4, func(_, j int) float64 {
		return float64([...]float32{s.Norm, s.Factor, s.Steps, s.Skipped}[j])
	})
}

// A clipCase is a case of clip.
type clipCase struct {
	n       int
	sd      float64
	last    float64 // if not 0, the last element
	skipped float32 // in a row, so far
}

func clipCases() {
	add := func(name string, traits trait, c clipCase) { register("clip", name, traits|onlyF32, c.build) }
	add("empty", 0, clipCase{})
	add("one", 0, clipCase{n: 1, last: -3})
	add("zero", 0, clipCase{n: 37})
	add("short", 0, clipCase{n: 37, sd: 0.01})
	add("at_the_limit", 0, clipCase{n: 37, last: maxNorm})
	add("clipped", quick, clipCase{n: 1031, sd: 1})
	add("several_blocks", 0, clipCase{n: 49157, sd: 0.1, last: 20})
	add("nan", quick, clipCase{n: 16411, sd: 1, last: math.NaN()})
	add("infinity", 0, clipCase{n: 37, sd: 1, last: math.Inf(-1), skipped: 1})
	add("recovers", 0, clipCase{n: 37, sd: 1, skipped: maxSkipped - 1})
	add("given_up", 0, clipCase{n: 37, sd: 1, skipped: maxSkipped})
	add("table", realistic, clipCase{n: vocabulary * modelWidth, sd: 0.01})
}

const (
	maxNorm    = 1.5
	maxSkipped = 3
)

func (c clipCase) build(p *problem) {
	const steps = 7
	gradient := p.given("gradient", native.F32, 1, c.n, p.normal(c.sd))
	if c.last != 0 {
		gradient.set(0, c.n-1, c.last)
	}
	state := p.state(native.StepState{Norm: 9, Factor: 0.5, Steps: steps, Skipped: c.skipped})
	p.run = func(s *native.Stream) { s.Clip(state.matrix(), gradient.matrix(), maxNorm, maxSkipped) }
	p.reference = func() {
		norm := math.Sqrt(dot(gradient.values, gradient.values))
		state.expect(0, 0, norm, sumSlack(c.n, norm))
		after := []float64{min(1, maxNorm/norm), steps + 1, 0}
		if !finite(norm) || c.skipped >= maxSkipped {
			after = []float64{0, steps, float64(c.skipped) + 1}
		}
		for j, want := range after {
			state.expectExactly(0, 1+j, want)
		}
		if factor := after[0]; factor > 0 && factor < 1 {
			state.expect(0, 1, factor, sumSlack(c.n, factor))
		}
	}
}

// A stepCase is a case of adam, momentum and descend.
type stepCase struct {
	m, n             int
	size             float64 // of gradients and moments; 0 means 1
	first            bool    // the moments are 0
	zero             bool    // so is the gradient
	skipped          bool    // and the gradient, or direction, is NaN
	noDecay, noRound bool
	l2               float32
}

func stepCases() {
	add := func(name string, traits trait, c stepCase) {
		register("adam", name, traits|onlyF32, c.adam)
		register("descend", name, traits, c.descend)
		if !c.noRound {
			register("momentum", name, traits, c.momentum)
		}
	}
	eachShape(func(name string, traits trait, m, n int) { add(name, traits, stepCase{m: m, n: n}) })
	add("first_step", 0, stepCase{m: 3, n: 37, first: true})
	add("all_zero", 0, stepCase{m: 3, n: 37, first: true, zero: true})
	add("near_epsilon", 0, stepCase{m: 3, n: 37, size: 1e-8})
	add("large", 0, stepCase{m: 3, n: 37, size: 1e12})
	add("skipped", quick, stepCase{m: 3, n: 37, skipped: true})
	add("plain", 0, stepCase{m: 3, n: 37, noDecay: true, noRound: true})
	register("adam", "l2", onlyF32, stepCase{m: 3, n: 37, size: 10, l2: 0.25}.adam)
	add("hidden", realistic, stepCase{m: hiddenWidth, n: modelWidth})
}

func (c stepCase) state(p *problem) (state *operand, factor, steps float64) {
	s := native.StepState{Norm: 2, Factor: 0.75, Steps: 12}
	if c.first {
		s.Steps = 1
	}
	if c.skipped {
		s.Factor, s.Skipped = 0, 1
	}
	return p.state(s), float64(s.Factor), float64(s.Steps)
}

func (c stepCase) gradient(p *problem, name string, t native.Type) *operand {
	sd := cmp.Or(c.size, 1)
	switch {
	case c.skipped:
		sd = math.NaN()
	case c.zero:
		sd = 0
	}
	return p.given(name, t, c.m, c.n, p.normal(sd))
}

func (c stepCase) moment(p *problem, name string) *operand {
	sd := cmp.Or(c.size, 1)
	if c.first {
		sd = 0
	}
	return p.updated(p.given(name, native.F32, c.m, c.n, p.normal(sd)))
}

// An update is the reference for gd_update.
type update struct {
	weights, rounded, rate, state *operand
	scale, decay                  float32
}

func (c stepCase) update(p *problem, state *operand) update {
	u := update{
		weights: p.updated(p.input("weights", native.F32, c.m, c.n)),
		rate:    p.given("rate", native.F32, 1, 1, func(int, int) float64 { return 0.3 }),
		state:   state, scale: 1.25, decay: 0.1,
	}
	if c.noDecay {
		u.decay = 0
	}
	if !c.noRound {
		u.rounded = p.output("rounded", native.BF16, c.m, c.n)
	}
	if !c.noRound && !c.skipped {
		p.verify = func() error {
			for at, weight := range u.weights.got {
				if got := u.rounded.got[at]; got != rounded(native.BF16, weight) {
					return fmt.Errorf("%s is %g, which is not %g rounded", u.rounded.element(at), got, weight)
				}
			}
			return nil
		}
	}
	return u
}

func (u update) argument() native.Update {
	return native.Update{
		Weights: u.weights.matrix(), Rounded: u.rounded.matrix(), Rate: u.rate.matrix(), State: u.state.matrix(),
		Scale: u.scale, Decay: u.decay,
	}
}

// expect says that weight [i][j] moves against a value with the given slack.
func (u update) expect(i, j int, value, slack float64) {
	rate := u.rate.at(0, 0)
	kept, step := u.weights.at(i, j)*(1-rate*float64(u.decay)), rate*float64(u.scale)
	slack = step*slack + sumSlack(2, math.Abs(kept)+math.Abs(step*value))
	u.weights.expect(i, j, kept-step*value, slack)
	u.rounded.expect(i, j, kept-step*value, slack)
}

func (c stepCase) adam(p *problem) {
	a := native.Adam{Beta1: 0.9, Beta2: 0.98, Epsilon: 1e-8, L2: c.l2}
	state, factor, steps := c.state(p)
	u, gradient := c.update(p, state), p.updated(c.gradient(p, "gradient", native.F32))
	mean, square := c.moment(p, "mean"), c.moment(p, "square")
	square.fill(func(i, j int) float64 { return square.at(i, j) * square.at(i, j) })
	p.run = func(s *native.Stream) {
		a.Update, a.Gradient, a.Mean, a.Square = u.argument(), gradient.matrix(), mean.matrix(), square.matrix()
		s.Adam(a)
	}
	p.reference = func() {
		gradient.expectZero()
		if c.skipped {
			return
		}
		beta1, beta2 := float64(a.Beta1), float64(a.Beta2)
		bias1, bias2 := 1-math.Pow(beta1, steps), 1-math.Pow(beta2, steps)
		gradient.each(func(i, j int) {
			g := factor*gradient.at(i, j) + float64(c.l2)*u.weights.at(i, j)
			m, v := mean.at(i, j)+(1-beta1)*(g-mean.at(i, j)), square.at(i, j)+(1-beta2)*(g*g-square.at(i, j))
			slack := sumSlack(2, math.Abs(mean.at(i, j))+(1-beta1)*math.Abs(g))
			mean.expect(i, j, m, slack)
			square.expect(i, j, v, sumSlack(2, v))
			divisor := bias1 * (math.Sqrt(v/bias2) + float64(a.Epsilon))
			// An error in a power grows when the power is taken from 1.
			u.expect(i, j, m/divisor, (slack+math.Abs(m)*(2e-6+4*roundF32*(1/bias1+1/bias2)))/divisor)
		})
	}
}

func (c stepCase) momentum(p *problem) {
	const beta = 0.9375
	state, factor, _ := c.state(p)
	gradient, velocity := p.updated(c.gradient(p, "gradient", native.F32)), c.moment(p, "velocity")
	direction := p.output("direction", p.t, c.m, c.n)
	p.run = func(s *native.Stream) {
		s.Momentum(native.Momentum{
			Gradient: gradient.matrix(), Velocity: velocity.matrix(), Direction: direction.matrix(), State: state.matrix(), Beta: beta,
		})
	}
	p.reference = func() {
		gradient.expectZero()
		direction.expectZero()
		if c.skipped {
			return
		}
		u, slack := make([]float64, c.m*c.n), make([]float64, c.m*c.n)
		for at, old := range velocity.values {
			g := factor * gradient.values[at]
			u[at], slack[at] = g+beta*(beta*old+g), sumSlack(2, math.Abs(old)+math.Abs(g))
			velocity.expect(at/c.n, at%c.n, beta*old+g, slack[at])
		}
		norm := math.Sqrt(dot(u, u))
		for at := 0; at < len(u) && norm > 0; at++ {
			direction.expect(at/c.n, at%c.n, u[at]/norm, (2*slack[at]+sumSlack(len(u), math.Abs(u[at])))/norm)
		}
	}
}

func (c stepCase) descend(p *problem) {
	state, _, _ := c.state(p)
	u, direction := c.update(p, state), c.gradient(p, "direction", p.t)
	p.run = func(s *native.Stream) { s.Descend(u.argument(), direction.matrix()) }
	p.reference = func() {
		if !c.skipped {
			direction.each(func(i, j int) { u.expect(i, j, direction.at(i, j), 0) })
		}
	}
}
