package conformance

import (
	"math"

	"github.com/godali/godali/native"
)

// A normCase is a case of norm_forward and norm_backward.
type normCase struct {
	m, d                                 int
	branch, inPlace, noStats, accumulate bool
	post                                 bool // the residual replaces x, and its gradient comes in dx
	rate                                 float32
	x                                    func(x float64) float64 // optional: replaces a random element
}

const normEpsilon = 1e-5

func normCases() {
	add := func(name string, traits trait, c normCase) {
		register("norm_forward", name, traits, func(p *problem) { c.forward(p) })
		if !c.noStats {
			register("norm_backward", name, traits, c.backward)
		}
	}
	add("no_rows", 0, normCase{d: 8, branch: true})
	add("one", 0, normCase{m: 1, d: 1})
	add("plain", 0, normCase{m: 7, d: 37})
	add("no_stats", 0, normCase{m: 7, d: 64, noStats: true})
	add("accumulate", 0, normCase{m: 7, d: 64, accumulate: true})
	add("branch", 0, normCase{m: 7, d: 37, branch: true})
	add("dropout", quick, normCase{m: 7, d: 37, branch: true, accumulate: true, rate: 0.3})
	add("in_place", 0, normCase{m: 7, d: 37, branch: true, inPlace: true, rate: 0.3})
	add("post_norm", quick, normCase{m: 7, d: 37, branch: true, post: true, rate: 0.3})
	add("post_norm_long_rows", 0, normCase{m: 2, d: 1031, branch: true, post: true})
	add("many_rows", 0, normCase{m: 901, d: 19, branch: true, accumulate: true, rate: 0.1})
	add("more_rows_than_warps", 0, normCase{m: 2061, d: 5, branch: true, accumulate: true, rate: 0.1})
	add("full_warp", 0, normCase{m: 9, d: 512, branch: true, accumulate: true, rate: 0.1})
	add("long_rows", 0, normCase{m: 2, d: 2051, branch: true, rate: 0.1})
	add("constant_rows", 0, normCase{m: 3, d: 37, x: func(float64) float64 { return 0.25 }})
	add("variance_near_epsilon", 0, normCase{m: 3, d: 37, x: func(x float64) float64 { return x / 300 }})
	add("far_from_zero", 0, normCase{m: 3, d: 37, x: func(x float64) float64 { return x + 300 }})
	add("batch", realistic, normCase{m: batchRows, d: modelWidth, branch: true, accumulate: true, rate: 0.1})
}

// A normPass is the operands of norm_forward.
type normPass struct {
	x, branch, sum, gain, shift, y, residual, stats *operand
	drop                                            dropout
}

func (f *normPass) arguments() native.Norm {
	return native.Norm{
		X: f.x.matrix(), Branch: f.branch.matrix(), Sum: f.sum.matrix(), Gain: f.gain.matrix(), Shift: f.shift.matrix(),
		Y: f.y.matrix(), Residual: f.residual.matrix(), Stats: f.stats.matrix(), Dropout: f.drop.argument(), Epsilon: normEpsilon,
	}
}

// A normRow is one row of the forward pass.
type normRow struct {
	sum, normal     []float64
	mean, inverseSD float64
	slack           float64 // of an element of sum, or of the mean
}

func (f *normPass) row(i int) normRow {
	d := f.x.cols
	r := normRow{sum: make([]float64, d), normal: make([]float64, d)}
	var largest, variance float64
	for j := range d {
		branch := f.drop.factor(i, j) * f.branch.at(i, j)
		r.sum[j] = f.x.at(i, j) + branch
		r.mean += r.sum[j] / float64(d)
		largest = max(largest, math.Abs(f.x.at(i, j))+math.Abs(branch))
	}
	for _, x := range r.sum {
		variance += (x - r.mean) * (x - r.mean) / float64(d)
	}
	r.inverseSD, r.slack = 1/math.Sqrt(variance+normEpsilon), sumSlack(d, largest)
	for j, x := range r.sum {
		r.normal[j] = (x - r.mean) * r.inverseSD
	}
	return r
}

// normalSlack is the error allowed in normal[j].
func (r normRow) normalSlack(j int) float64 {
	return (r.slack*r.inverseSD + 8*roundF32) * (1 + math.Abs(r.normal[j]))
}

func (c normCase) forward(p *problem) *normPass {
	f := &normPass{
		x:    p.input("x", native.F32, c.m, c.d),
		gain: p.input("gain", native.F32, 1, c.d), shift: p.input("shift", native.F32, 1, c.d),
		y: p.output("y", p.t, c.m, c.d), drop: dropout{p.tokens(c.m, 1, 1), c.rate},
	}
	if c.x != nil {
		f.x.fill(func(i, j int) float64 { return c.x(f.x.at(i, j)) })
	}
	if c.branch {
		f.branch, f.sum = p.input("branch", p.t, c.m, c.d), f.x
		if !c.inPlace {
			f.sum = p.output("sum", native.F32, c.m, c.d)
		}
	}
	if c.post {
		f.residual = f.x
	}
	if !c.noStats {
		f.stats = p.output("stats", native.F32, c.m, 2)
	}
	p.run = func(s *native.Stream) { s.NormForward(f.arguments()) }
	p.reference = func() {
		for i := range c.m {
			r := f.row(i)
			f.stats.expect(i, 0, r.mean, r.slack)
			f.stats.expect(i, 1, r.inverseSD, r.inverseSD*(r.slack*r.inverseSD+8*roundF32))
			for j, gain := range f.gain.values {
				f.sum.expect(i, j, r.sum[j], r.slack)
				for _, y := range []*operand{f.y, f.residual} {
					y.expect(i, j, gain*r.normal[j]+f.shift.at(0, j), math.Abs(gain)*r.normalSlack(j))
				}
			}
		}
	}
	return f
}

func (c normCase) backward(p *problem) {
	f := c.forward(p)
	forwardReference := p.reference
	p.prepare, p.bytes = p.run, f.x.bytes()
	dy := p.input("dy", p.t, c.m, c.d)
	dGain, dShift := p.input("d_gain", native.F32, 1, c.d), p.input("d_shift", native.F32, 1, c.d)
	var dx, dSum, dResidual, dBranch *operand
	switch {
	case c.accumulate:
		dx = p.updated(p.input("dx", native.F32, c.m, c.d))
		dSum = dx
	case c.post:
		dx = p.updated(p.input("dx", native.F32, c.m, c.d))
		dResidual = dx
	default:
		dx = p.output("dx", native.F32, c.m, c.d)
	}
	byY := func(i, j int) float64 { return dy.at(i, j) + dResidual.at(i, j) }
	if c.branch {
		dBranch = p.output("d_branch", p.t, c.m, c.d)
	}
	p.run = func(s *native.Stream) {
		s.NormBackward(f.arguments(), native.NormGradients{
			Y: dy.matrix(), Residual: dResidual.matrix(), X: dx.matrix(), Branch: dBranch.matrix(),
			Gain: dGain.matrix(), Shift: dShift.matrix(), Accumulate: c.accumulate,
		})
	}
	p.reference = func() {
		forwardReference()
		rows, d := make([]normRow, c.m), float64(c.d)
		for i := range rows {
			r := f.row(i)
			rows[i] = r
			var mean, along, size float64 // of g = gain dy: its mean, and its mean times normal
			for j, gain := range f.gain.values {
				g := gain * byY(i, j)
				mean, along, size = mean+g/d, along+g*r.normal[j]/d, size+math.Abs(g)*(1+math.Abs(r.normal[j]))/d
			}
			for j, gain := range f.gain.values {
				g := gain * byY(i, j)
				want := dSum.at(i, j) + (g-mean-r.normal[j]*along)*r.inverseSD
				slack := (math.Abs(g) + 2*size) * r.normalSlack(j) * r.inverseSD
				dx.expect(i, j, want, slack)
				dBranch.expect(i, j, f.drop.factor(i, j)*want, f.drop.factor(i, j)*(slack+sumSlack(1, math.Abs(want))))
			}
		}
		for j := range c.d {
			gain, shift := dGain.at(0, j), dShift.at(0, j)
			gainSlack, shiftSlack := sumSlack(c.m, math.Abs(gain)), sumSlack(c.m, math.Abs(shift))
			for i, r := range rows {
				g := byY(i, j)
				gain, gainSlack = gain+g*r.normal[j], gainSlack+math.Abs(g)*(r.normalSlack(j)+sumSlack(c.m, math.Abs(r.normal[j])))
				shift, shiftSlack = shift+g, shiftSlack+sumSlack(c.m, math.Abs(g))
			}
			dGain.expect(0, j, gain, gainSlack)
			dShift.expect(0, j, shift, shiftSlack)
		}
	}
	loss := func() (total float64) {
		for i := range c.m {
			r := f.row(i)
			for j, gain := range f.gain.values {
				total += byY(i, j)*(gain*r.normal[j]+f.shift.at(0, j)) + dSum.at(i, j)*r.sum[j]
			}
		}
		return total
	}
	p.differentiate(dx, f.x, false, loss)
	p.differentiate(dGain, f.gain, true, loss)
	p.differentiate(dShift, f.shift, true, loss)
	if c.branch {
		p.differentiate(dBranch, f.branch, false, loss)
	}
}
