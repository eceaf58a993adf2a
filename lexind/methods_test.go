package lexind

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/resume/resumetest"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
)

// clustered has topics of unequal size along axes of unequal spread, so that only one rotation fits it onto itself.
func clustered(seed uint64, n, dim int) *vectors.Vectors {
	random := rand.New(rand.NewPCG(seed, 5))
	v, topics := randomVectors(seed, "s", n, dim), randomVectors(seed+100, "", 30, dim)
	for i := range n {
		for j, centre := range topics.Row(int(30 * math.Pow(random.Float64(), 2))) {
			v.Row(i)[j] = (v.Row(i)[j]/2 + centre) * float32(math.Pow(float64(j+2), -0.4))
		}
	}
	return v
}

// accuracy is the share of the source words whose nearest target has the same number.
func accuracy(t *testing.T, m *Mapping) (share float64) {
	t.Helper()
	lexicon, err := CSLS(t.Context(), openDevice(t, 1), m.Source, m.Target, CSLSOptions{Direction: Forward})
	require.NoError(t, err)
	for _, e := range lexicon {
		if e.Source[1:] == e.Target[1:] {
			share += 1 / float64(len(lexicon))
		}
	}
	return share
}

func TestMethodsWithoutASeedRecoverAHiddenRotation(t *testing.T) {
	source := clustered(1, 600, 12)
	target, _ := rotated(source, 0.02)
	for _, method := range []Method{Adversarial, SelfLearning} {
		m, err := Map(t.Context(), openDevice(t, 1), source, target, MapOptions{Method: method})
		require.NoError(t, err, method)
		assert.Greater(t, accuracy(t, m), 0.95, method)
	}
}

func TestTheAdversarialMappingWidensToEveryAxis(t *testing.T) {
	source := clustered(1, 1000, adversaryAxes+21)
	target, _ := rotated(source, 0.02)
	m, err := Map(t.Context(), openDevice(t, 1), source, target, MapOptions{Method: Adversarial, Refinements: NoRefinement})
	require.NoError(t, err)
	assert.Greater(t, accuracy(t, m), 0.95)
}

func TestUnrelatedSpacesDoNotConverge(t *testing.T) {
	for _, method := range []Method{Adversarial, SelfLearning} {
		_, err := Map(t.Context(), openDevice(t, 1), clustered(1, 400, 12), clustered(2, 400, 12), MapOptions{Method: method, Attempts: 2})
		require.ErrorContains(t, err, "did not converge in 2 attempt", method)
		assert.NotErrorIs(t, err, fault.ErrInput)
	}
}

func TestMethodsCanStopAtAnyMoment(t *testing.T) {
	dev := openDevice(t, 1)
	source, target, truth := rotatedPair(120, 6, 0.3)
	for _, o := range []MapOptions{{Seed: truth}, {Seed: truth, Method: SelfLearning}, {Method: SelfLearning}, {Method: Adversarial}} {
		for n := int64(0); n < 400 && (n < 30 || o.Method != Adversarial); n += 1 + n/20 {
			ctx := resumetest.StopAfter(t.Context(), n)
			_, err := Induce(ctx, dev, source, target, o)
			select {
			case <-ctx.Done():
				require.ErrorIs(t, err, context.Canceled)
			default:
			}
		}
	}
}

func TestRefinementAndSelfLearningImproveOnASmallSeed(t *testing.T) {
	source, target, truth := rotatedPair(800, 24, 0.3)
	score := func(o MapOptions) float64 {
		o.Seed = truth[:14]
		m, err := Map(t.Context(), openDevice(t, 1), source, target, o)
		require.NoError(t, err)
		return accuracy(t, m)
	}
	assert.Less(t, score(MapOptions{Refinements: NoRefinement}), 0.5)
	assert.Greater(t, score(MapOptions{}), 0.95)
	assert.Greater(t, score(MapOptions{Method: SelfLearning}), 0.95)
}

func TestWhiteningMatchesGonum(t *testing.T) {
	const n, dim = 200, 7
	source := clustered(1, n, dim)
	target, _ := rotated(source, 0.2)
	product := func(factors ...mat.Matrix) *mat.Dense {
		var m mat.Dense
		m.Product(factors...)
		return &m
	}
	power := func(m *mat.Dense, exponent float64) *mat.SymDense {
		var gram, result mat.SymDense
		gram.SymOuterK(1, m.T())
		require.NoError(t, result.PowPSD(&gram, exponent))
		return &result
	}
	x, y := normalised(source), normalised(target)
	var svd mat.SVD
	var u, v mat.Dense
	require.True(t, svd.Factorize(product(product(x, power(x, -0.5)).T(), y, power(y, -0.5)), mat.SVDFull))
	svd.UTo(&u)
	svd.VTo(&v)
	weights := mat.NewDiagDense(dim, svd.Values(nil))
	for i := range dim {
		weights.SetDiag(i, math.Sqrt(weights.At(i, i)))
	}
	want := product(product(x, power(x, -0.5), &u, weights, u.T(), power(x, 0.5), &u), product(y, power(y, -0.5), &v, weights, v.T(), power(y, 0.5), &v).T())

	require.NoError(t, run(t.Context(), openDevice(t, 1), func(s *session) error {
		p, err := s.newMapper(spaceOf(source), spaceOf(target), 0)
		pairs := make([]match, n)
		for i := range pairs {
			pairs[i] = match{source: int32(i), target: int32(i)}
		}
		sourceW, targetW := p.whitened(pairs)
		assert.InDeltaSlice(t, want.RawMatrix().Data, s.get(s.product(plain(p.x), transposed(sourceW), plain(targetW), transposed(p.y))), 1e-4)
		return err
	}))
}

func TestPerceptronGradients(t *testing.T) {
	require.NoError(t, run(t.Context(), openDevice(t, 1), func(s *session) error {
		n := s.newPerceptron(rand.New(rand.NewPCG(2, 1)), 3, 5, 8)
		x, dx, dScores := s.put(3, 5, randomVectors(1, "", 3, 5).Data), s.zeros(3, 5), []float32{1, -2, 0.5}
		loss := func() float32 {
			scores := make([]float32, 3)
			n.forward(s, x, scores)
			return scores[0]*dScores[0] + scores[1]*dScores[1] + scores[2]*dScores[2]
		}
		loss()
		n.backward(s, x, dScores, dx)
		n.backward(s, x, dScores, native.Matrix{})
		for m, gradient := range map[native.Matrix]native.Matrix{x: dx, n.weights: n.gradient} {
			values := s.get(m)
			for i, got := range s.get(gradient) {
				var sides [2]float32
				for side, step := range []float32{1e-3, -2e-3} {
					values[i] += step
					s.SetFloats(m, values)
					sides[side] = loss()
				}
				values[i] += 1e-3
				s.SetFloats(m, values)
				assert.InDelta(t, (sides[0]-sides[1])/2e-3, got, 5e-3, "element %d of %v", i, m)
			}
		}
		return nil
	}))
}
