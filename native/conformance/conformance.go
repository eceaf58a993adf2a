// Package conformance checks and times a device's operators.
//
// Each operator has one list of cases, in the file named after its header in
// csrc. A case is compared with a float64 reference written from that header,
// its gradients with finite differences, and those of realistic size are timed.
package conformance

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/godali/godali/native"
)

// A Case is one call of one operator in one working type.
type Case struct {
	Operator  string // its name in the C table
	Name      string
	Type      native.Type
	Quick     bool // one of the few that vet a device on its first use
	Realistic bool // of a size met in real work: worth timing, and slow to check

	products bool
	build    func(*problem)
}

func (c Case) String() string { return fmt.Sprintf("%s/%s/%v", c.Operator, c.Name, c.Type) }

// A trait says where a case is used.
type trait int

const (
	quick     trait = 1 << iota // see Case.Quick
	realistic                   // see Case.Realistic
	onlyF32                     // the default is both working types
	onlyBF16
	products // multiplies matrices of the working type, which not every device can
)

var registry []Case

// register adds a case to an operator's list, once for each working type.
func register(operator, name string, traits trait, build func(*problem)) {
	c := Case{
		Operator: operator, Name: name, build: build,
		Quick: traits&quick != 0, Realistic: traits&realistic != 0, products: traits&products != 0,
	}
	if traits&onlyBF16 == 0 {
		c.Type = native.F32
		registry = append(registry, c)
	}
	if traits&onlyF32 == 0 {
		c.Type = native.BF16
		registry = append(registry, c)
	}
}

// Cases lists the cases that a device must pass.
func Cases(device native.Info) []Case {
	return slices.DeleteFunc(slices.Clone(registry), func(c Case) bool {
		return c.products && c.Type == native.BF16 && device.Products == ""
	})
}

// Check runs the case with packed and with strided operands, and describes the
// first fault: a wrong value or gradient, a write outside the outputs, or a
// result that changes between runs or with what lies round the operands.
func (c Case) Check(ctx context.Context, device *native.Device) error {
	p := newProblem(c, device.Info())
	p.reference()
	for _, strided := range []bool{false, true} {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := p.check(device, strided); err != nil {
			return fmt.Errorf("%v (strided: %t): %w", c, strided, err)
		}
	}
	return nil
}

// Speed is the measured speed of a case.
type Speed struct {
	Call time.Duration // the mean time of a call
	Rate float64
	Unit string // "GFLOP/s" or "GB/s"
}

// Time calls the operator once to warm it up, then for as long as more returns
// true, and at least once. It waits for the device only at the end.
func (c Case) Time(device *native.Device, more func() bool) (Speed, error) {
	p := newProblem(c, device.Info())
	buffer := p.place(false)
	var calls int
	var elapsed time.Duration
	err := device.Run(func(s *native.Stream) error {
		s.Alloc(buffer)
		defer s.Free(buffer)
		for _, x := range p.operands {
			x.upload(s, 0)
		}
		p.call(s)
		err := s.Sync()
		start := time.Now()
		for ; err == nil && (more() || calls == 0); calls++ {
			p.run(s)
			err = s.Err()
		}
		err = s.Sync()
		elapsed = time.Since(start)
		return err
	})
	if err != nil {
		return Speed{}, fmt.Errorf("%v: %w", c, err)
	}
	work, unit := p.flops, "GFLOP/s"
	if work == 0 {
		work, unit = p.bytes, "GB/s"
	}
	return Speed{elapsed / time.Duration(calls), work * float64(calls) / float64(elapsed.Nanoseconds()), unit}, nil
}
