package gonmt

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/godali/godali/internal/safetensors"
	"github.com/godali/godali/native"
)

// A parameter is a matrix within the one long vector that holds all of a model's weights.
type parameter struct {
	name       string
	rows, cols int
	offset     int
	mean, sd   float64 // of its first values
}

// in is the parameter's part of a vector laid out as the weights are.
func (p *parameter) in(vector native.Matrix) native.Matrix {
	return vector.ColRange(p.offset, p.offset+p.rows*p.cols).Reshape(p.rows, p.cols)
}

// linear is y = x weight' + bias.
type linear struct{ weight, bias *parameter }

type norm struct{ gain, shift *parameter }

type sublayerKind int

const (
	selfAttention sublayerKind = iota
	crossAttention
	feedForward
)

// A sublayer adds out(f(in(norm(x)))) to x, where f is attention or a ReLU.
type sublayer struct {
	kind   sublayerKind
	in     linear // gives queries, keys and values side by side; only queries in cross-attention
	memory linear // cross-attention's keys and values, from the encoder's output
	out    linear
}

// A stack is the encoder or the decoder. norms[i] comes before sublayers[i], and the last after them all.
type stack struct {
	sublayers []sublayer
	norms     []norm
	causal    bool
	firstSite uint32 // of its dropouts
}

// A transformer is the layout of a model's weights.
type transformer struct {
	Shape
	vocabulary       int
	encoder, decoder stack
	embedding        *parameter
	matrices         []*parameter // of the linear layers; they come first in the vector
	others           []*parameter
	matrixSize, size int
}

func newTransformer(shape Shape, vocabulary int) *transformer {
	t := &transformer{Shape: shape, vocabulary: vocabulary}
	t.embedding = &parameter{name: "embedding.weight", rows: vocabulary, cols: t.Width, sd: 1 / t.embeddingScale()}
	t.others = append(t.others, t.embedding)
	t.encoder = t.newStack("encoder", shape.EncoderLayers, selfAttention, feedForward)
	t.decoder = t.newStack("decoder", shape.DecoderLayers, selfAttention, crossAttention, feedForward)
	t.decoder.causal, t.decoder.firstSite = true, uint32(len(t.encoder.norms))
	for _, p := range t.parameters() {
		if p == t.embedding {
			t.matrixSize = t.size
		}
		p.offset = t.size
		t.size += p.rows * p.cols
	}
	return t
}

func (t *transformer) parameters() []*parameter {
	return append(t.matrices[:len(t.matrices):len(t.matrices)], t.others...)
}

func (t *transformer) embeddingScale() float64 { return math.Sqrt(float64(t.Width)) }

func (t *transformer) newStack(name string, layers int, kinds ...sublayerKind) stack {
	var s stack
	d := t.Width
	// Branches start small enough that together they add about as much as one would.
	outGain := 1 / math.Sqrt(float64(layers*len(kinds)))
	for layer := range layers {
		for _, kind := range kinds {
			prefix := fmt.Sprintf("%s.%d.%s", name, layer, [...]string{"self", "cross", "feed_forward"}[kind])
			sub := sublayer{kind: kind}
			inner := d
			switch kind {
			case selfAttention:
				sub.in = t.newLinear(prefix+".in", d, 3*d, math.Sqrt2/2)
			case crossAttention:
				sub.in = t.newLinear(prefix+".in", d, d, math.Sqrt2/2)
				sub.memory = t.newLinear(prefix+".memory", d, 2*d, math.Sqrt2/2)
			case feedForward:
				inner = t.FeedForward
				sub.in = t.newLinear(prefix+".in", d, inner, 1)
			}
			sub.out = t.newLinear(prefix+".out", inner, d, outGain)
			s.sublayers = append(s.sublayers, sub)
			s.norms = append(s.norms, t.newNorm(prefix+".norm"))
		}
	}
	s.norms = append(s.norms, t.newNorm(name+".norm"))
	return s
}

func (t *transformer) newLinear(name string, in, out int, gain float64) linear {
	weight := &parameter{name: name + ".weight", rows: out, cols: in, sd: gain / math.Sqrt(float64(in))}
	t.matrices = append(t.matrices, weight)
	return linear{weight, t.newVector(name+".bias", out, 0)}
}

func (t *transformer) newNorm(name string) norm {
	return norm{t.newVector(name+".weight", t.Width, 1), t.newVector(name+".bias", t.Width, 0)}
}

func (t *transformer) newVector(name string, n int, value float64) *parameter {
	p := &parameter{name: name, rows: 1, cols: n, mean: value}
	t.others = append(t.others, p)
	return p
}

// randomWeights draws the weights that training starts from.
func (t *transformer) randomWeights(seed uint64) []float32 {
	random := rand.New(rand.NewPCG(seed, math.MaxUint64))
	weights := make([]float32, 0, t.size)
	for _, p := range t.parameters() {
		for range p.rows * p.cols {
			weights = append(weights, float32(p.mean+p.sd*random.NormFloat64()))
		}
	}
	return weights
}

// tensors names the parts of a weight vector, without copying them.
func (t *transformer) tensors(weights []float32) []safetensors.Tensor {
	var tensors []safetensors.Tensor
	for _, p := range t.parameters() {
		shape := []int{p.rows, p.cols}
		if p.rows == 1 {
			shape = shape[1:]
		}
		tensors = append(tensors, safetensors.Tensor{Name: p.name, Shape: shape, Data: weights[p.offset:][:p.rows*p.cols]})
	}
	return tensors
}

// sinusoids is the table of positions: in row p, sin(p w_i) for each i and then cos(p w_i),
// with w_i = 10000^(-2i / width).
func sinusoids(positions, width int) []float32 {
	table := make([]float32, positions*width)
	for i := range width / 2 {
		w := math.Pow(10000, -2*float64(i)/float64(width))
		for p := range positions {
			sin, cos := math.Sincos(float64(p) * w)
			table[p*width+i], table[p*width+width/2+i] = float32(sin), float32(cos)
		}
	}
	return table
}
