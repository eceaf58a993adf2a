package conformance

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/godali/godali/native"
)

// A problem is a case made concrete. The case's build function declares the
// operands, and sets run, reference and whichever of the rest it needs.
type problem struct {
	t      native.Type // the working type
	device native.Info
	random *rand.Rand // seeded by the case's name

	run       func(*native.Stream) // calls the operator
	prepare   func(*native.Stream) // optional: what must come before run, and is not timed
	reference func()               // calls expect for every element that the calls may change
	verify    func() error         // optional: checks of the operands' got that expect cannot express
	flops     float64              // of a call; at 0 the speed is given in bytes
	bytes     float64              // moved by a call: by default each operand's size, twice if updated

	recordable  bool
	operands    []*operand
	derivatives []derivative
}

func newProblem(c Case, device native.Info) *problem {
	seed := crc32.ChecksumIEEE([]byte(c.Operator + c.Name))
	p := &problem{t: c.Type, device: device, random: rand.New(rand.NewPCG(uint64(seed), 0))}
	p.recordable = device.Graphs && c.Operator != "svd"
	c.build(p)
	return p
}

// output declares an operand that holds rubbish before the call.
func (p *problem) output(name string, t native.Type, rows, cols int) *operand {
	x := &operand{name: name, kind: t, rows: rows, cols: cols}
	p.operands = append(p.operands, x)
	p.bytes += x.bytes()
	return x
}

// given declares an operand whose element [i][j] is value(i, j), rounded to its type.
func (p *problem) given(name string, t native.Type, rows, cols int, value func(i, j int) float64) *operand {
	x := p.output(name, t, rows, cols)
	x.values = make([]float64, rows*cols)
	x.fill(value)
	return x
}

// input declares an operand of standard normal values.
func (p *problem) input(name string, t native.Type, rows, cols int) *operand {
	return p.given(name, t, rows, cols, p.normal(1))
}

// updated notes that x is both read and written.
func (p *problem) updated(x *operand) *operand {
	p.bytes += x.bytes()
	return x
}

// normal draws values of mean 0 and the given standard deviation.
func (p *problem) normal(sd float64) func(i, j int) float64 {
	return func(int, int) float64 { return sd * p.random.NormFloat64() }
}

// place plans the operands' memory.
func (p *problem) place(strided bool) *native.Buffer {
	buffer := new(native.Buffer)
	for i, x := range p.operands {
		margin := 0
		if strided {
			margin = 1 + i%3 // so that no kernel can use one operand's stride for the next
		}
		x.place(buffer, margin)
	}
	return buffer
}

func (p *problem) call(s *native.Stream) {
	if p.prepare != nil {
		p.prepare(s)
	}
	p.replay(s, 1)
}

// replay runs the operator that many times: where it can, from the second time on, as a graph.
func (p *problem) replay(s *native.Stream, calls int) {
	type key struct {
		*problem
		calls int
	}
	repeat := func() {
		for range calls {
			p.run(s)
		}
	}
	if p.recordable {
		s.Replay(key{p, calls}, repeat)
	} else {
		repeat()
	}
}

// execute makes the call amid the given rubbish, and leaves each operand's result in its got.
func (p *problem) execute(s *native.Stream, rubbish float64) error {
	for _, x := range p.operands {
		x.upload(s, rubbish)
	}
	p.call(s)
	for _, x := range p.operands {
		if err := x.download(s, rubbish); err != nil {
			return err
		}
	}
	return nil
}

// check runs the problem twice. NaN for rubbish shows a stray read, and a number shows a stray addition.
func (p *problem) check(device *native.Device, strided bool) error {
	buffer := p.place(strided)
	return device.Run(func(s *native.Stream) error {
		s.Alloc(buffer)
		defer s.Free(buffer)
		if err := p.checkResults(s); err != nil {
			return wrongResult{err} // Run puts an error of the device before this one
		}
		return nil
	})
}

// A wrongResult is a fault that the device itself did not notice.
type wrongResult struct{ error }

func (p *problem) checkResults(s *native.Stream) error {
	var first [][]float64
	for _, rubbish := range []float64{math.NaN(), 1.5} {
		if err := p.execute(s, rubbish); err != nil {
			return err
		}
		for i, x := range p.operands {
			if err := x.compare(rubbish); err != nil {
				return err
			}
			if i == len(first) {
				first = append(first, slices.Clone(x.got))
			} else if err := x.repeats(first[i]); err != nil {
				return err
			}
		}
	}
	if p.verify != nil {
		if err := p.verify(); err != nil {
			return err
		}
	}
	return p.checkDerivatives()
}

// A derivative says that the call leaves in gradient the derivative of loss by x.
type derivative struct {
	gradient, x *operand
	added       bool // to what gradient held
	loss        func() float64
	probes      []probe
}

// A probe is the slope of a loss along a direction.
type probe struct {
	direction map[int]float64
	slope     float64
}

// differentiate has gradient, for which the reference must give a slack too, checked against central
// differences of loss, a smooth float64 function of x's values. If added, the call adds to the gradient.
func (p *problem) differentiate(gradient, x *operand, added bool, loss func() float64) {
	p.derivatives = append(p.derivatives, derivative{gradient: gradient, x: x, added: added, loss: loss})
}

// measure takes slopes along a few sparse directions, among the elements that the call writes.
func (d *derivative) measure(random *rand.Rand) {
	const step = 1e-5
	var written []int
	for i, bound := range d.gradient.bound {
		if bound >= 0 && !math.IsInf(bound, 1) {
			written = append(written, i)
		}
	}
	if len(written) == 0 {
		return
	}
	for _, elements := range []int{1, 4, 16} {
		direction := map[int]float64{}
		for range elements {
			direction[written[random.IntN(len(written))]] = float64(2*random.IntN(2) - 1)
		}
		moved := func(by float64) float64 {
			saved := d.x.values
			defer func() { d.x.values = saved }()
			d.x.values = slices.Clone(saved)
			for i, sign := range direction {
				d.x.values[i] += by * sign
			}
			return d.loss()
		}
		d.probes = append(d.probes, probe{direction, (moved(step) - moved(-step)) / (2 * step)})
	}
}

func (p *problem) checkDerivatives() error {
	for i := range p.derivatives {
		d := &p.derivatives[i]
		if d.probes == nil {
			d.measure(p.random)
		}
		for _, probe := range d.probes {
			got, bound := 0.0, 1e-5*(1+math.Abs(probe.slope)) // the differences' own error
			for j, sign := range probe.direction {
				got += sign * d.gradient.got[j]
				if d.added {
					got -= sign * d.gradient.values[j]
				}
				bound += d.gradient.bound[j]
			}
			if !(math.Abs(got-probe.slope) <= bound) {
				return fmt.Errorf("%s gives a slope of %g, but finite differences give %g ± %.2g", d.gradient.name, got, probe.slope, bound)
			}
		}
	}
	return nil
}
