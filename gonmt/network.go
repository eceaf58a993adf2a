package gonmt

import (
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/native"
	_ "github.com/godali/godali/native/conformance" // checks a card on its first use
)

// A network is a model's weights on a device.
type network struct {
	*layout
	working   native.Type
	weights   native.Matrix // 1 x size, F32
	rounded   native.Matrix // their BF16 copy, if that is the working type
	gradient  native.Matrix // like weights; absent where they never change
	positions native.Matrix // all 0 in a recurrent model
	recorded  bool          // its steps are replayed as graphs, so they should have few shapes
	unsummed  int           // within a backward pass, the end of the gradient that is yet to be summed over the ranks
}

// workingType reads a precision: "" or "auto" for the device's fastest, "fp32" or "bf16".
func workingType(device *native.Device, precision string) (native.Type, error) {
	info := device.Info()
	switch precision {
	case "", "auto":
		return info.Fastest, nil
	case "fp32":
		return native.F32, nil
	case "bf16":
		if info.Products == "" {
			return 0, fault.Input("%s cannot multiply in bf16: use fp32", info.Name)
		}
		return native.BF16, nil
	}
	return 0, fault.Input("unknown precision %q: use auto, fp32 or bf16", precision)
}

func planNetwork(plan *native.Buffer, l *layout, working native.Type, trainable bool) *network {
	n := &network{layout: l, working: working}
	n.weights = plan.Matrix(native.F32, 1, l.size)
	n.positions = plan.Matrix(native.F32, maxPositions, l.embeddings[targetSide].cols)
	if working == native.BF16 {
		n.rounded = plan.Matrix(native.BF16, 1, l.size)
	}
	if trainable {
		n.gradient = plan.Matrix(native.F32, 1, l.size)
	}
	return n
}

func (n *network) load(s *native.Stream, weights []float32) {
	s.SetFloats(n.weights, weights)
	n.loadPositions(s)
	if !n.rounded.Absent() {
		s.Convert(n.rounded, n.weights)
	}
}

func (n *network) loadPositions(s *native.Stream) {
	if !n.Recurrent {
		s.SetFloats(n.positions, sinusoids(maxPositions, n.Width))
	}
}

// sideBySide is how many of some independent jobs should have memory of their own: in a graph they then run at once.
func (n *network) sideBySide(jobs int) int {
	if n.recorded {
		return jobs
	}
	return 1
}

// operand is p in the working type.
func (n *network) operand(p *parameter) native.Matrix {
	if n.rounded.Absent() {
		return p.in(n.weights)
	}
	return p.in(n.rounded)
}

// product describes y = x weight' + bias.
func (n *network) product(l linear, x, y native.Matrix) native.MatMul {
	product := native.MatMul{A: x, B: n.operand(l.weight), TransposeB: true, C: y, ConstantB: n.gradient.Absent()}
	if l.bias != nil {
		product.Bias, product.RoundedBias = l.bias.in(n.weights), l.bias.in(n.rounded)
	}
	return product
}

// forward computes that product, through a ReLU if asked.
func (n *network) forward(s *native.Stream, l linear, x, y native.Matrix, relu bool) {
	product := n.product(l, x, y)
	product.ReLU = relu
	s.MatMul(product)
}

// learnWeights adds to l's gradients.
func (n *network) learnWeights(s *native.Stream, l linear, x, dy native.Matrix) {
	if l.bias != nil {
		s.ColumnSums(l.bias.in(n.gradient), dy)
	}
	if dWeight := l.weight.in(n.gradient); !l.weight.frozen {
		s.MatMul(native.MatMul{A: dy, TransposeA: true, B: x, C: dWeight, Addend: dWeight})
	}
}

// backward adds to l's gradients, and computes that of x into dx.C, with dx's addend or gate.
func (n *network) backward(s *native.Stream, l linear, x, dy native.Matrix, dx native.MatMul) {
	n.learnWeights(s, l, x, dy)
	dx.A, dx.B = dy, n.operand(l.weight)
	s.MatMul(dx)
}

func (n *network) planDecoder(plan *native.Buffer, limit batchLimit) decoder {
	return n.architecture.planDecoder(plan, n, limit)
}
