package gonmt

import (
	"fmt"
	"math"
)

type norm struct{ gain, shift *parameter }

type sublayerKind int

const (
	selfAttention sublayerKind = iota
	crossAttention
	feedForward
)

// A sublayer adds out(f(in(norm(x)))) to x, where f is attention or the activation.
// With post-norm it replaces x by norm(x + out(f(in(x)))).
type sublayer struct {
	kind   sublayerKind
	in     linear // gives queries, keys and values side by side; only queries in cross-attention
	memory linear // cross-attention's keys and values, from the encoder's output
	out    linear
}

// A stack is the encoder or the decoder. norms[i] comes before sublayers[i], and the last after
// them all. With post-norm, norms[0] is empty and each of the others is named after the sublayer before it.
type stack struct {
	embedding *parameter
	sublayers []sublayer
	norms     []norm
	causal    bool
	firstSite uint32 // of its dropouts
}

// A transformer is the layers of Vaswani et al. (2017). Its target embeddings are also its output layer.
type transformer struct{ encoder, decoder stack }

func newTransformer(l *layout, vocabularies [2]int) *transformer {
	// Embeddings start short, so that a rare subword's few updates outweigh its random start.
	l.newEmbeddings(vocabularies, l.Width, 0.35/l.embeddingScale())
	t := &transformer{
		encoder: l.newStack("encoder", l.EncoderLayers, selfAttention, feedForward),
		decoder: l.newStack("decoder", l.DecoderLayers, selfAttention, crossAttention, feedForward),
	}
	t.encoder.embedding, t.decoder.embedding = l.embeddings[sourceSide], l.embeddings[targetSide]
	t.decoder.causal, t.decoder.firstSite = true, uint32(len(t.encoder.norms))
	if l.projection.weight = t.decoder.embedding; l.OutputBias {
		l.projection.bias = l.newVector("output.bias", l.vocabulary)
	}
	return t
}

func (s Shape) embeddingScale() float64 { return math.Sqrt(float64(s.Width)) }

func (l *layout) newStack(name string, layers int, kinds ...sublayerKind) stack {
	var s stack
	if l.PostNorm {
		s.norms = []norm{{}}
	}
	d := l.Width
	// Branches start small enough that together they add about as much as one would.
	outGain := 1 / math.Sqrt(float64(layers*len(kinds)))
	for layer := range layers {
		for _, kind := range kinds {
			prefix := fmt.Sprintf("%s.%d.%s", name, layer, [...]string{"self", "cross", "feed_forward"}[kind])
			sub := sublayer{kind: kind}
			inner := d
			switch kind {
			case selfAttention:
				sub.in = l.newLinear(prefix+".in", d, 3*d, math.Sqrt2/2)
			case crossAttention:
				sub.in = l.newLinear(prefix+".in", d, d, math.Sqrt2/2)
				sub.memory = l.newLinear(prefix+".memory", d, 2*d, math.Sqrt2/2)
			case feedForward:
				inner = l.FeedForward
				sub.in = l.newLinear(prefix+".in", d, inner, 1)
			}
			sub.out = l.newLinear(prefix+".out", inner, d, outGain)
			s.sublayers = append(s.sublayers, sub)
			s.norms = append(s.norms, l.newNorm(prefix+".norm"))
		}
	}
	if !l.PostNorm {
		s.norms = append(s.norms, l.newNorm(name+".norm"))
	}
	return s
}

// prime makes each cross-attention start as one that looks for source vectors like its own, and passes them on: keys
// get the weights of the queries, and the output the transpose of the values'. Like vectors have like positions or subwords.
func (t *transformer) prime(weights []float32) {
	for _, sub := range t.decoder.sublayers {
		if sub.kind != crossAttention {
			continue
		}
		queries, memory := sub.in.weight, sub.memory.weight
		for i := range queries.rows {
			copy(memory.row(weights, i), queries.row(weights, i))
			for j, w := range memory.row(weights, queries.rows+i) {
				sub.out.weight.row(weights, j)[i] = w
			}
		}
	}
}

func (l *layout) newNorm(name string) norm {
	n := norm{l.newVector(name+".weight", l.Width), l.newVector(name+".bias", l.Width)}
	n.gain.ones[1] = l.Width
	return n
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
