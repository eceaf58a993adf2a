package lexind

import (
	"math"
	"math/rand/v2"

	"github.com/godali/godali/native"
)

// A learner is a vector of weights that Adam trains.
type learner struct {
	weights, gradient, mean, square native.Matrix // 1 x size
	rate, state                     native.Matrix
}

func (s *session) newLearner(size int) learner {
	return learner{s.zeros(1, size), s.zeros(1, size), s.zeros(1, size), s.zeros(1, size), s.zeros(1, 1), s.zeros(1, 4)}
}

// step applies the gradient, and leaves it at 0.
func (l learner) step(s *session, rate float64, momentum, decay float32) {
	s.SetFloats(l.rate, []float32{float32(rate)})
	s.Clip(l.state, l.gradient, math.MaxFloat32, math.MaxInt16)
	s.Adam(native.Adam{
		Update:   native.Update{Weights: l.weights, Rate: l.rate, State: l.state, Scale: 1, Decay: decay},
		Gradient: l.gradient, Mean: l.mean, Square: l.square, Beta1: momentum, Beta2: 0.99, Epsilon: 1e-9,
	})
}

// A perceptron gives each row of a matrix a score, through two layers of ReLUs.
type perceptron struct {
	learner
	layers          [3]layer // the last has one unit, and no bias
	scores, dScores native.Matrix
}

type layer struct {
	weight, bias, dWeight, dBias native.Matrix
	out, dOut                    native.Matrix
}

// padded is the room that a row of n floats takes.
func padded(n int) int { return (n + 3) / 4 * 4 }

// newPerceptron takes up to that many rows at a time. hidden is a multiple of 4.
func (s *session) newPerceptron(random *rand.Rand, rows, inputs, hidden int) *perceptron {
	n := &perceptron{learner: s.newLearner(hidden * (padded(inputs) + hidden + 3)), scores: s.zeros(1, rows), dScores: s.zeros(1, rows)}
	used := 0
	take := func(rows, cols int) (weights, gradient native.Matrix) {
		from := used
		used += rows * padded(cols)
		return n.weights.ColRange(from, used).Reshape(rows, cols), n.gradient.ColRange(from, used).Reshape(rows, cols)
	}
	for i, size := range [][2]int{{hidden, inputs}, {hidden, hidden}, {1, hidden}} {
		l := &n.layers[i]
		l.weight, l.dWeight = take(size[0], size[1])
		values := make([]float32, size[0]*size[1])
		for j := range values {
			values[j] = float32(random.NormFloat64() / math.Sqrt(float64(size[1])))
		}
		s.SetFloats(l.weight, values)
		if i < 2 {
			l.bias, l.dBias = take(1, hidden)
			l.out, l.dOut = s.zeros(rows, hidden), s.zeros(rows, hidden)
		}
	}
	return n
}

// forward writes a score for each row of x.
func (n *perceptron) forward(s *session, x native.Matrix, scores []float32) {
	rows := x.Rows()
	for _, l := range n.layers[:2] {
		s.MatMul(native.MatMul{A: x, B: l.weight, TransposeB: true, Bias: l.bias, ReLU: true, C: l.out.Top(rows)})
		x = l.out.Top(rows)
	}
	s.MatMul(native.MatMul{A: n.layers[2].weight, B: x, TransposeB: true, C: n.scores.ColRange(0, rows)})
	s.Floats(n.scores.ColRange(0, rows), scores)
}

// backward follows forward on x. Given the gradient of the scores, it sets dx or, if that is absent,
// adds to the gradient of the weights.
func (n *perceptron) backward(s *session, x native.Matrix, dScores []float32, dx native.Matrix) {
	rows := x.Rows()
	first, second, last := n.layers[0], n.layers[1], n.layers[2]
	d, out1, dOut1, out2, dOut2 := n.dScores.ColRange(0, rows), first.out.Top(rows), first.dOut.Top(rows), second.out.Top(rows), second.dOut.Top(rows)
	s.SetFloats(d, dScores)
	s.MatMul(native.MatMul{A: d, TransposeA: true, B: last.weight, Gate: out2, C: dOut2})
	s.MatMul(native.MatMul{A: dOut2, B: second.weight, Gate: out1, C: dOut1})
	if !dx.Absent() {
		s.MatMul(native.MatMul{A: dOut1, B: first.weight, C: dx})
		return
	}
	s.MatMul(native.MatMul{A: d, B: out2, C: last.dWeight, Addend: last.dWeight})
	s.MatMul(native.MatMul{A: dOut2, TransposeA: true, B: out1, C: second.dWeight, Addend: second.dWeight})
	s.MatMul(native.MatMul{A: dOut1, TransposeA: true, B: x, C: first.dWeight, Addend: first.dWeight})
	s.ColumnSums(second.dBias, dOut2)
	s.ColumnSums(first.dBias, dOut1)
}
