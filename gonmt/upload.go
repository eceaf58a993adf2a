package gonmt

import (
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/safetensors"
	"github.com/godali/godali/native"
)

// products is how a translating network multiplies.
type products struct {
	working native.Type
	int8s   bool // weights and their inputs are rounded to 8 bits
}

func translatingType(device *native.Device, precision string) (products, error) {
	info := device.Info()
	switch precision {
	case "", "auto", "fp32", "bf16":
		working, err := workingType(device, precision)
		return products{working, false}, err
	case "int8":
		if !info.Int8() {
			return products{}, fault.Input("%s (%s) cannot translate in int8, which needs a CPU with AVX2: use --precision auto", info.Device, info.Name)
		}
		return products{native.BF16, true}, nil
	}
	return products{}, fault.Input("unknown precision %q: use auto, fp32, bf16 or int8", precision)
}

// An uploader turns weights into a network's constants as they arrive. A layer's matrix passes
// through a small stage, so that its fp32 values are never all in memory at once. It can then
// be used only by [network.forward], as can the projection's operand.
type uploader struct {
	*network
	s     *native.Stream
	stage native.Matrix
	int8s bool
}

// put takes the next rows of p, which lie that far apart.
func (u *uploader) put(p *parameter, firstRow int, values []float32, stride int) {
	isLayer := p.offset < u.matrixSize
	home := u.weights.ColRange(p.offset, p.offset+p.size())
	if isLayer {
		home = u.stage
	}
	whole, end := home.Reshape(p.rows, p.stride()), firstRow+len(values)/stride
	u.s.SetFloats(whole.RowRange(firstRow, end).ColRange(0, stride), values)
	if end < p.rows {
		return
	}
	if output := u.projection.weight; p.offset == output.offset {
		p = output
	} else if !isLayer {
		if p.rows == 1 && !u.rounded.Absent() { // it may be a bias
			u.s.Convert(p.in(u.rounded), p.in(u.weights))
		}
		return
	}
	u.s.SetConstant(u.operand(p), whole.Top(p.rows).ColRange(0, p.cols), u.int8s)
}

// add makes a member of the weights that read gives to an uploader.
func (m *Model) add(l *layout, as products, read func(*uploader) error) error {
	var staging native.Buffer
	plan, largest := new(native.Buffer), 0
	for _, p := range l.matrices {
		largest = max(largest, p.size())
	}
	u := &uploader{network: planNetwork(plan, l, as.working, false), stage: staging.Matrix(native.F32, 1, largest), int8s: as.int8s}
	if need, free := m.bytes()+plan.Bytes(), m.device.Info().FreeMemory; need > free {
		return fault.Input("the model needs %d MiB, and %s has %d free", need>>20, m.device.Info().Device, free>>20)
	}
	m.members, m.plans = append(m.members, u.network), append(m.plans, plan)
	return m.device.Run(func(s *native.Stream) error {
		u.s = s
		s.Alloc(plan)
		s.Alloc(&staging)
		defer s.Free(&staging)
		u.loadPositions(s)
		return read(u)
	})
}

// addFile makes a member of a file of weights.
func (m *Model) addFile(l *layout, path string, as products) error {
	if err := l.checkSize(path); err != nil {
		return err
	}
	return m.add(l, as, func(u *uploader) error {
		parameters, sound := l.parameters(), true
		err := safetensors.Stream(path, l.shapes(), func(i, firstRow int, values []float32) {
			sound = sound && finite(values)
			u.put(parameters[i], firstRow, values, parameters[i].cols)
		})
		if err != nil {
			return fault.Input("%w", err)
		}
		if !sound {
			return fault.Input("%s holds NaN or infinite weights", path)
		}
		return nil
	})
}
