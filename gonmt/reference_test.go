package gonmt

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/native"
)

// reference is the Transformer in float64, a sentence at a time, without packing or a cache.
type reference struct {
	*layout
	weights []float64
	// mask gives the dropout factors of a sentence's token at a site; nil means none.
	mask func(sentence, position int, site uint32) []float64
}

type rows = [][]float64

func newReference(l *layout, weights []float32) *reference {
	r := &reference{layout: l}
	for _, w := range weights {
		r.weights = append(r.weights, float64(w))
	}
	return r
}

func (r *reference) row(p *parameter, i int) []float64 {
	return r.weights[p.offset+i*p.stride():][:p.cols]
}

func (r *reference) linear(l linear, x rows) (y rows) {
	for _, in := range x {
		out := make([]float64, l.weight.rows)
		for j := range out {
			out[j] = floats.Dot(in, r.row(l.weight, j))
		}
		if l.bias != nil {
			floats.Add(out, r.row(l.bias, 0))
		}
		y = append(y, out)
	}
	return y
}

func (r *reference) norm(n norm, x rows) (y rows) {
	for _, in := range x {
		out := slices.Clone(in)
		floats.AddConst(-floats.Sum(in)/float64(len(in)), out)
		floats.Scale(1/math.Sqrt(floats.Dot(out, out)/float64(len(in))+1e-5), out)
		floats.Mul(out, r.row(n.gain, 0))
		floats.Add(out, r.row(n.shift, 0))
		y = append(y, out)
	}
	return y
}

// attend takes queries from the first columns of q, and keys and values from the last of kv.
func (r *reference) attend(q, kv rows, causal bool) (y rows) {
	d, width := r.Width, r.Width/r.Heads
	for i := range q {
		out, seen := make([]float64, d), kv
		if causal {
			seen = kv[:i+1]
		}
		for h := 0; h < d; h += width {
			scores := make([]float64, len(seen))
			for j, x := range seen {
				scores[j] = floats.Dot(q[i][h:][:width], x[len(x)-2*d+h:][:width]) / math.Sqrt(float64(width))
			}
			for j, x := range seen {
				floats.AddScaled(out[h:][:width], math.Exp(scores[j]-floats.LogSumExp(scores)), x[len(x)-d+h:][:width])
			}
		}
		y = append(y, out)
	}
	return y
}

func (r *reference) run(s stack, sentence int, ids []int32, memory rows) (x rows) {
	drop := func(x []float64, position, site int) {
		if r.mask != nil {
			floats.Mul(x, r.mask(sentence, position, s.firstSite+uint32(site)))
		}
	}
	for p, id := range ids {
		e := make([]float64, r.Width)
		for i := range r.Width / 2 {
			e[i], e[r.Width/2+i] = math.Sincos(float64(p) / math.Pow(10000, float64(2*i)/float64(r.Width)))
		}
		floats.AddScaled(e, math.Sqrt(float64(r.Width)), r.row(s.embedding, int(id)))
		drop(e, p, 0)
		x = append(x, e)
	}
	for i, sub := range s.sublayers {
		in := x
		if !r.PostNorm {
			in = r.norm(s.norms[i], x)
		}
		h := r.linear(sub.in, in)
		switch sub.kind {
		case selfAttention:
			h = r.attend(h, h, memory != nil)
		case crossAttention:
			h = r.attend(h, r.linear(sub.memory, memory), false)
		case feedForward:
			for _, row := range h {
				for j := range row {
					if r.Swish {
						row[j] /= 1 + math.Exp(-row[j])
					} else {
						row[j] = max(row[j], 0)
					}
				}
			}
		}
		for p, branch := range r.linear(sub.out, h) {
			drop(branch, p, i+1)
			floats.Add(x[p], branch)
		}
		if r.PostNorm {
			x = r.norm(s.norms[i+1], x)
		}
	}
	if r.PostNorm {
		return x
	}
	return r.norm(s.norms[len(s.sublayers)], x)
}

// logProbabilities has a row for the token that follows each prefix of target, the whole included.
func (r *reference) logProbabilities(sentence int, source, target []int32) rows {
	var x rows
	switch input := append([]int32{bpe.BOS}, target...); m := r.architecture.(type) {
	case *transformer:
		x = r.run(m.decoder, sentence, input, r.run(m.encoder, sentence, source, nil))
	case *recurrent:
		x = r.runRecurrent(m, sentence, source, input)
	}
	logits := r.linear(r.projection, x)
	for _, row := range logits {
		floats.AddConst(-floats.LogSumExp(row), row)
	}
	return logits
}

func (r *reference) loss(data *dataset, smoothing float64) (sum float64) {
	for i := range data.len() {
		source, target := data.pair(i)
		for p, row := range r.logProbabilities(i, source, target[:len(target)-1]) {
			sum -= (1-smoothing)*row[target[p]] + smoothing*floats.Sum(row)/float64(len(row))
		}
	}
	return sum
}

func openDevice(t testing.TB, threads int) *native.Device {
	device, err := native.Open(native.Options{Threads: threads})
	require.NoError(t, err)
	t.Cleanup(device.Close)
	return device
}

// eachType runs a test in fp32 and bf16, with a tolerance for each.
func eachType(t *testing.T, fp32, bf16 float64, test func(*testing.T, *native.Device, native.Type, float64)) {
	device := openDevice(t, 2)
	t.Run("fp32", func(t *testing.T) { test(t, device, native.F32, fp32) })
	t.Run("bf16", func(t *testing.T) {
		if device.Info().Products == "" {
			t.Skip("this processor cannot multiply bf16")
		}
		test(t, device, native.BF16, bf16)
	})
}

// smallShapes has each form of model.
var smallShapes = map[string]Shape{
	"pre-norm": {EncoderLayers: 2, DecoderLayers: 2, Width: 16, FeedForward: 24, Heads: 2},
	"marian": {
		EncoderLayers: 2, DecoderLayers: 1, Width: 16, FeedForward: 24, Heads: 2,
		PostNorm: true, Swish: true, OutputBias: true, SeparateVocabularies: true,
	},
	"lstm": {Recurrent: true, EncoderLayers: 2, DecoderLayers: 2, Width: 16, Embedding: 8, EncoderWidth: 8, Attention: 24, Readout: 16},
	"kyoto": {
		Recurrent: true, EncoderLayers: 1, DecoderLayers: 1, Width: 16, Embedding: 10, EncoderWidth: 8, Attention: 8, Readout: 7,
		Maxout: true, SeparateVocabularies: true,
	},
}

func smallModel() (*layout, []float32) { return modelOf(smallShapes["pre-norm"]) }

// modelOf has no bias at 0 and no gain at 1, which would hide a mistake.
func modelOf(shape Shape) (*layout, []float32) {
	layout := newLayout(shape, [2]int{21, 21})
	weights, random := layout.randomWeights(1), rand.New(rand.NewPCG(2, 2))
	for i := range weights {
		weights[i] += 0.1 * float32(random.NormFloat64())
	}
	return layout, weights
}

func randomPairs(pairs, longest, vocabulary int) *dataset {
	random := rand.New(rand.NewPCG(3, 3))
	d := new(dataset)
	for range pairs {
		var sides [2][]int32
		for side := range sides {
			for range 1 + random.IntN(longest-1) {
				sides[side] = append(sides[side], bpe.EOS+1+random.Int32N(int32(vocabulary)-bpe.EOS-1))
			}
			sides[side] = append(sides[side], bpe.EOS)
			d.tokens[side] += int64(len(sides[side]))
		}
		d.add(sides[0], sides[1])
	}
	return d
}

// deviceMasks reads dropout's factors off the embedding operator, by embedding a row of ones.
func deviceMasks(t *testing.T, device *native.Device, width int, l lesson) func(int, int, uint32) []float64 {
	var plan native.Buffer
	embed := native.Embed{
		Tokens: plan.Matrix(native.I32, 1, 4), Table: plan.Matrix(native.F32, 1, width),
		Positions: plan.Matrix(native.F32, 1, width), X: plan.Matrix(native.F32, 1, width), Scale: 1,
	}
	known := map[[3]int][]float64{}
	return func(sentence, position int, site uint32) []float64 {
		key := [3]int{sentence, position, int(site)}
		if known[key] == nil {
			mask := make([]float32, width)
			require.NoError(t, device.Run(func(s *native.Stream) error {
				s.Alloc(&plan)
				defer s.Free(&plan)
				s.SetFloats(embed.Table, slices.Repeat([]float32{1}, width))
				s.SetTokens(embed.Tokens, []native.Token{{Key: uint32(hash(hash(l.key, uint64(sentence)), uint64(position)))}})
				embed.Dropout = native.Dropout{Tokens: embed.Tokens, Rate: l.dropout, Site: site}
				s.EmbedForward(embed)
				s.Floats(embed.X, mask)
				return nil
			}))
			known[key] = newReference(nil, mask).weights
		}
		return known[key]
	}
}

// The batch has spare rows, is run in two parts, and takes its logits a few rows at a time.
func TestLossAndGradientMatchTheReference(t *testing.T) {
	for name, shape := range smallShapes {
		t.Run(name, func(t *testing.T) { checkLossAndGradient(t, shape, false) })
	}
	t.Run("lstm as on a card", func(t *testing.T) { checkLossAndGradient(t, smallShapes["lstm"], true) })
}

func checkLossAndGradient(t *testing.T, shape Shape, recorded bool) {
	eachType(t, 1e-4, 0.12, func(t *testing.T, device *native.Device, working native.Type, tolerance float64) {
		layout, weights := modelOf(shape)
		data := randomPairs(32, 9, layout.vocabulary)
		l := lesson{weight: 0.5, dropout: 0.2, key: 7}
		var plan native.Buffer
		n := planNetwork(&plan, layout, working, true)
		n.recorded = recorded
		o := planObjective(&plan, n, 140, 9, 0)
		o.smoothing, o.start, o.logits = 0.1, bpe.BOS, o.logits.Top(50)
		require.Greater(t, data.tokens[1], int64(o.losses.Rows()))
		var loss float64
		gradient := make([]float32, layout.size)
		require.NoError(t, device.Run(func(s *native.Stream) error {
			s.Alloc(&plan)
			n.load(s, weights)
			o.run(s, data, data.all(), l)
			loss, _ = o.takeTotals(s)
			s.Floats(n.gradient, gradient)
			return nil
		}))

		r := newReference(layout, weights)
		r.mask = deviceMasks(t, device, layout.Width, l)
		assert.InEpsilon(t, r.loss(data, 0.1), loss, tolerance/20)
		ours, random := newReference(nil, gradient), rand.New(rand.NewPCG(4, 4))
		for _, p := range layout.parameters() {
			// The slope in a random direction of length 1 has about the size of one entry of the gradient.
			g, w := ours.weights[p.offset:][:p.size()], r.weights[p.offset:][:p.size()]
			direction := make([]float64, len(g))
			for i := range direction {
				direction[i] = random.NormFloat64() / math.Sqrt(float64(len(g)))
			}
			h := 1e-7 // too short to cross a ReLU's kink
			if shape.Recurrent {
				h = 1e-5 // attention's slopes are small enough to drown in the rounding of the loss
			}
			floats.AddScaled(w, h, direction)
			above := r.loss(data, 0.1)
			floats.AddScaled(w, -2*h, direction)
			slope := float64(l.weight) * (above - r.loss(data, 0.1)) / (2 * h)
			floats.AddScaled(w, h, direction)
			typical := floats.Norm(g, 2) / math.Sqrt(float64(len(g)))
			assert.InDelta(t, slope, floats.Dot(g, direction), 3*tolerance*typical, p.name)
		}
	})
}
