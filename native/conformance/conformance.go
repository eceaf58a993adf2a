// Package conformance checks and times a device's operators.
//
// Each operator has one list of cases, in the file named after its header in
// csrc. A case is compared with a float64 reference written from that header,
// its gradients with finite differences, and those of realistic size are timed.
//
// Importing the package makes [native.Open] check a card on its first use.
package conformance

import (
	"context"
	"fmt"
	"slices"

	"github.com/godali/godali/native"
)

// A Case is one call of one operator in one working type.
type Case struct {
	Operator  string // its name in the C table
	Name      string
	Type      native.Type
	Quick     bool // one of the few that vet a device on its first use
	Realistic bool // of a size met in real work: worth timing, and slow to check

	products, int8s bool
	build           func(*problem)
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
	int8s    // likewise in int8
)

var registry []Case

// register adds a case to an operator's list, once for each working type.
func register(operator, name string, traits trait, build func(*problem)) {
	c := Case{
		Operator: operator, Name: name, build: build,
		Quick: traits&quick != 0, Realistic: traits&realistic != 0, products: traits&products != 0,
		int8s: traits&int8s != 0,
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
		return c.products && c.Type == native.BF16 && device.Products == "" || c.int8s && !device.Int8()
	})
}

// Check runs the case with packed and with strided operands, and describes the
// first fault: a wrong value or gradient, a write outside the outputs, or a
// result that changes between runs or with what lies round the operands.
// On a device with graphs, the second run is recorded and replayed.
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

// A Loop calls one case's operator over and over, to be timed.
type Loop struct {
	Work float64 // of a call, in floating-point operations or else in bytes moved
	Unit string  // of Work a nanosecond: "GFLOP/s" or "GB/s"

	problem *problem
	device  *native.Device
	buffer  *native.Buffer
}

// Loop puts the case's operands on the device and calls the operator once. Close the loop when done.
func (c Case) Loop(device *native.Device) (*Loop, error) {
	p := newProblem(c, device.Info())
	l := &Loop{Work: p.flops, Unit: "GFLOP/s", problem: p, device: device, buffer: p.place(false)}
	if l.Work == 0 {
		l.Work, l.Unit = p.bytes, "GB/s"
	}
	err := device.Run(func(s *native.Stream) error {
		s.Alloc(l.buffer)
		for _, x := range p.operands {
			x.upload(s, 0)
		}
		p.call(s)
		return nil
	})
	if err != nil {
		l.Close()
		return nil, fmt.Errorf("%v: %w", c, err)
	}
	return l, nil
}

// Run makes that many calls and waits for the last. A card gets them in graphs, as it does in
// training, or a small operator's time would be that of launching it.
func (l *Loop) Run(calls int) error {
	const graphCalls = 16
	return l.device.Run(func(s *native.Stream) error {
		for ; calls > 0 && s.Err() == nil; calls -= graphCalls {
			l.problem.replay(s, min(calls, graphCalls))
		}
		return nil
	})
}

// Close releases the operands.
func (l *Loop) Close() {
	_ = l.device.Run(func(s *native.Stream) error { // a closed device has already freed them
		s.Free(l.buffer)
		return nil
	})
}
