package lexind

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/raw"
	"github.com/godali/godali/lexind/vectors"
)

func dense(v *vectors.Vectors) *mat.Dense { return mat.NewDense(len(v.Words), v.Dim, widen(v.Data)) }

func rotatedPair(n, dim int, noise float64) (source, target *vectors.Vectors, truth Lexicon) {
	source = randomVectors(1, "s", n, dim)
	target, truth = rotated(source, noise)
	return source, target, truth
}

// rotated makes target vectors by turning the source's and adding noise. Word sN translates as tN.
func rotated(source *vectors.Vectors, noise float64) (target *vectors.Vectors, truth Lexicon) {
	n, dim := len(source.Words), source.Dim
	target = randomVectors(2, "t", n, dim)
	var qr mat.QR
	var rotation, turned mat.Dense
	qr.Factorize(dense(randomVectors(3, "", dim, dim)))
	qr.QTo(&rotation)
	turned.Mul(dense(source), &rotation)
	random := rand.New(rand.NewPCG(4, 0))
	for i, x := range turned.RawMatrix().Data {
		target.Data[i] = float32(x + noise*random.NormFloat64())
	}
	for i := range n {
		truth = append(truth, Entry{source.Words[i], target.Words[i], 1})
	}
	return target, truth
}

// normalised has rows of unit length, less their mean, and of unit length again.
func normalised(v *vectors.Vectors) *mat.Dense {
	m, mean := dense(v), make([]float64, v.Dim)
	unit := func(x []float64) { floats.Scale(1/floats.Norm(x, 2), x) }
	for i := range v.Words {
		unit(m.RawRowView(i))
		floats.AddScaled(mean, 1/float64(len(v.Words)), m.RawRowView(i))
	}
	for i := range v.Words {
		floats.Sub(m.RawRowView(i), mean)
		unit(m.RawRowView(i))
	}
	return m
}

func TestMapMatchesGonum(t *testing.T) {
	const n, dim = 1101, 19
	source, target, seed := rotatedPair(n, dim, 1)
	before := slices.Clone(source.Data)
	m, err := Map(t.Context(), openDevice(t, 2), source, target, MapOptions{Seed: seed, Refinements: NoRefinement})
	require.NoError(t, err)
	assert.Equal(t, before, source.Data, "the input is left alone")

	x := normalised(source)
	var product, u, v, w, mapped mat.Dense
	var svd mat.SVD
	product.Mul(dense(m.Target).T(), x)
	require.True(t, svd.Factorize(&product, mat.SVDFull))
	svd.UTo(&u)
	svd.VTo(&v)
	w.Mul(&u, v.T())
	mapped.Mul(x, w.T())
	assert.InDeltaSlice(t, w.RawMatrix().Data, m.W, 1e-5)
	assert.InDeltaSlice(t, mapped.RawMatrix().Data, m.Source.Data, 1e-5)
}

func TestOverwritingGivesTheSameMapping(t *testing.T) {
	source, target, seed := rotatedPair(200, 8, 1)
	clear(source.Row(7))
	source.Row(7)[0] = float32(math.Copysign(0, -1))
	o := MapOptions{Seed: seed, Refinements: NoRefinement}
	want, err := Map(t.Context(), openDevice(t, 1), source, target, o)
	require.NoError(t, err)
	o.Overwrite = true
	got, err := Map(t.Context(), openDevice(t, 1), source, target, o)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.Equal(t, raw.Bytes(want.Source.Data), raw.Bytes(source.Data))
}

func TestNormalisingLeavesOutZeroRows(t *testing.T) {
	v := &vectors.Vectors{Words: []string{"a", "zero", "b"}, Dim: 2, Data: []float32{3e30, 0, 0, 0, 0, 1e-30}}
	m, err := Map(t.Context(), openDevice(t, 1), v, v, MapOptions{Seed: IdenticalWords(v, v)})
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float32{0.70711, -0.70711, 0, 0, -0.70711, 0.70711}, m.Target.Data, 1e-5)
}

func TestInduceFindsWordsOutsideTheSeed(t *testing.T) {
	source, target, truth := rotatedPair(500, 32, 0.3)
	lexicon, err := Induce(t.Context(), openDevice(t, 2), source, target, MapOptions{Seed: truth[:100]})
	require.NoError(t, err)
	assert.Equal(t, pairsOf(truth), pairsOf(lexicon))
}

func TestASmallSeedGivesAnOrthogonalMappingAndAWarning(t *testing.T) {
	const dim = 50
	source, target, truth := rotatedPair(60, dim, 0)
	ctx, log := logged(t)
	m, err := Map(ctx, openDevice(t, 1), source, target, MapOptions{Seed: truth[:3]})
	require.NoError(t, err)
	assert.Contains(t, log.String(), "3 seed pairs are too few")
	var square mat.Dense
	w := mat.NewDense(dim, dim, widen(m.W))
	square.Mul(w, w.T())
	assert.True(t, mat.EqualApprox(&square, mat.NewDiagDense(dim, slices.Repeat([]float64{1}, dim)), 1e-5))
}

func TestSeedCoverage(t *testing.T) {
	dev := openDevice(t, 1)
	source, target := randomVectors(1, "", 5, 2), randomVectors(2, "", 4, 2)
	source.Words, target.Words = []string{"Essen", "essen", "Haus", "gru\u0308n", "null"}, []string{"food", "eat", "house", "green"}
	clear(source.Row(4))
	ctx, log := logged(t)
	seed := Lexicon{
		{"essen", "eat", 1}, {"ESSEN", "Food", 1}, {"haus", "house", 1}, {"Haus", "house", 1}, {"grün", "green", 1},
		{"null", "green", 1}, {"das Haus", "the house", 1}, {"hund", "dog", 1},
	}
	pairs, err := usablePairs(ctx, spaceOf(source), spaceOf(target), seed)
	require.NoError(t, err)
	assert.Equal(t, []match{{1, 1, 1}, {0, 0, 1}, {2, 2, 1}, {3, 3, 1}}, pairs)
	assert.Contains(t, log.String(), "4 of 8 pairs are usable (50.0%)")

	_, err = Map(ctx, dev, source, target, MapOptions{Seed: Lexicon{{"house", "haus", 1}}})
	require.ErrorIs(t, err, fault.ErrInput)
	require.ErrorContains(t, err, "swapped")
	_, err = Map(ctx, dev, source, target, MapOptions{Seed: Lexicon{{"hund", "dog", 1}}})
	require.ErrorIs(t, err, fault.ErrInput)
	assert.NotContains(t, err.Error(), "swapped")
}

func TestMapFailsOnVectorsThatAreAllAlike(t *testing.T) {
	v := &vectors.Vectors{Words: strings.Fields("a b"), Dim: 2, Data: []float32{1, 2, 2, 4}}
	_, err := Map(t.Context(), openDevice(t, 1), v, v, MapOptions{Seed: IdenticalWords(v, v)})
	require.ErrorContains(t, err, "more text")
	assert.NotErrorIs(t, err, fault.ErrInput)
}

func BenchmarkMap(b *testing.B) {
	source, target, truth := rotatedPair(50_000, 300, 1)
	dev := openDevice(b, 0)
	for b.Loop() {
		_, err := Map(b.Context(), dev, source, target, MapOptions{Seed: truth[:20_000]})
		require.NoError(b, err)
	}
}
