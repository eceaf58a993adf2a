package gonmt

import (
	"cmp"
	"math"

	"github.com/godali/godali/native"
)

// maxSkipped steps in a row with a non-finite gradient end training.
const maxSkipped = 10

// An optimiser turns a network's gradient into new weights.
type optimiser struct {
	*network
	muon            bool
	clipNorm, decay float32
	beta2, l2       float32
	rate, state     native.Matrix
	mean, square    native.Matrix // Adam's moments; Muon keeps its velocity in mean
	desks           []muonDesk
}

// A muonDesk is the working memory for one matrix at a time. Each part is one row, to reshape.
type muonDesk struct{ direction, next, gram, polynomial native.Matrix }

func planOptimiser(plan *native.Buffer, n *network, r Recipe) *optimiser {
	o := &optimiser{
		network: n, muon: r.Optimizer == Muon, clipNorm: float32(r.ClipNorm), decay: float32(r.WeightDecay),
		beta2: float32(cmp.Or(r.Beta2, 0.98)), l2: float32(r.L2),
		rate: plan.Matrix(native.F32, 1, 1), state: plan.Matrix(native.F32, 1, 4),
		mean: plan.Matrix(native.F32, 1, n.size), square: plan.Matrix(native.F32, 1, n.size),
	}
	if o.muon {
		var d, largest int
		for _, p := range n.matrices {
			d, largest = max(d, min(p.rows+7, p.stride())), max(largest, p.size())
		}
		for range n.sideBySide(native.Lanes) {
			o.desks = append(o.desks, muonDesk{
				plan.Matrix(n.working, 1, largest), plan.Matrix(n.working, 1, largest), plan.Matrix(n.working, 1, d*d), plan.Matrix(n.working, 1, d*d),
			})
		}
	}
	return o
}

// step applies the gradient at the given rate, and leaves it at 0.
func (o *optimiser) step(s *native.Stream, rate float64) {
	defer s.Range("optimiser")()
	s.SetFloats(o.rate, []float32{float32(rate)})
	s.Replay(o, func() { o.apply(s) })
}

func (o *optimiser) apply(s *native.Stream) {
	for _, frozen := range stretches(o.parameters(), true) {
		s.Zero(frozen.in(o.gradient))
	}
	s.Clip(o.state, o.gradient, o.clipNorm, maxSkipped)
	for _, p := range stretches(o.others, false) {
		o.adam(s, p, 0)
	}
	if !o.muon {
		for _, p := range stretches(o.matrices, false) {
			o.adam(s, p, o.decay)
		}
		return
	}
	for i, p := range o.matrices {
		if p.frozen {
			continue
		}
		desk := o.desks[i%len(o.desks)]
		x := desk.direction.Reshape(p.rows, p.cols)
		s.Momentum(native.Momentum{Gradient: p.in(o.gradient), Velocity: p.in(o.mean), Direction: x, State: o.state, Beta: 0.95})
		// An orthogonal matrix has entries of size 1 / sqrt(its longer side), and Adam's updates are about 0.2,
		// so with this scale one rate serves both.
		scale := 0.2 * math.Sqrt(float64(max(p.rows, p.cols)))
		s.Descend(o.update(p, float32(scale), o.decay), desk.orthogonalise(s, x))
	}
}

// stretches joins the neighbours among the parameters that are frozen, or are not, into single rows.
func stretches(parameters []*parameter, frozen bool) (joined []*parameter) {
	for i, p := range parameters {
		switch {
		case p.frozen != frozen:
		case i > 0 && parameters[i-1].frozen == frozen:
			joined[len(joined)-1].cols += p.size()
		default:
			joined = append(joined, &parameter{rows: 1, cols: p.size(), offset: p.offset})
		}
	}
	return joined
}

func (o *optimiser) update(p *parameter, scale, decay float32) native.Update {
	return native.Update{Weights: p.in(o.weights), Rounded: p.in(o.rounded), Rate: o.rate, State: o.state, Scale: scale, Decay: decay}
}

func (o *optimiser) adam(s *native.Stream, p *parameter, decay float32) {
	s.Adam(native.Adam{
		Update: o.update(p, 1, decay), Gradient: p.in(o.gradient), Mean: p.in(o.mean), Square: p.in(o.square),
		Beta1: 0.9, Beta2: o.beta2, Epsilon: 1e-9, L2: o.l2,
	})
}

// newtonSchulz holds odd quintics a x + b x^3 + c x^5. Each is the best uniform approximation of 1 on the
// range that the one before leaves, widened against rounding. Together they take [0.003, 1] into [0.76, 1.24].
var newtonSchulz = [][3]float32{
	{7.4018, -20.2410, 14.2610},
	{4.0775, -3.3838, 0.7235},
	{3.6638, -2.9103, 0.6139},
	{2.5267, -1.8086, 0.4088},
}

// orthogonalise moves the singular values of x, which are at most 1, towards 1. It overwrites x.
// With G the Gram matrix of x's shorter side, a round is x = a x + (b G + c G G) x.
func (d muonDesk) orthogonalise(s *native.Stream, x native.Matrix) native.Matrix {
	tall, side := x.Rows() > x.Cols(), min(x.Rows(), x.Cols())
	next, gram, polynomial := d.next.Reshape(x.Rows(), x.Cols()), d.gram.Reshape(side, side), d.polynomial.Reshape(side, side)
	for _, k := range newtonSchulz {
		s.MatMul(native.MatMul{A: x, B: x, TransposeA: tall, TransposeB: !tall, C: gram})
		s.MatMul(native.MatMul{A: gram, B: gram, C: polynomial, Alpha: k[2], Addend: gram, Beta: k[1]})
		round := native.MatMul{A: polynomial, B: x, C: next, Addend: x, Beta: k[0]}
		if tall {
			round.A, round.B = x, polynomial
		}
		s.MatMul(round)
		x, next = next, x
	}
	return x
}
