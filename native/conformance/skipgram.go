package conformance

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/godali/godali/native"
)

const negativeWeight = 0.75

// A wordBatch is a case of skipgram or word_vectors.
type wordBatch struct {
	words, ngrams, pieces, dim       int // pieces: the most rows of a word
	centres, sentence, window, draws int // sentence: the most words of one; draws: negatives of a group
	sd                               float64
	damping                          float32 // at 0 a step is the plain gradient, and is checked as one
}

func init() {
	for _, c := range []struct {
		name   string
		traits trait
		wordBatch
	}{
		{"damped", quick, wordBatch{40, 30, 6, 48, 75, 12, 5, 5, 0.4, 0.05}},
		{"gradient", 0, wordBatch{23, 17, 5, 16, 50, 9, 3, 3, 0.5, 0}},
		{"gradient_no_ngrams", 0, wordBatch{9, 0, 1, 32, 16, 16, 2, 1, 0.5, 0}},
		{"every_strip", 0, wordBatch{30, 20, 4, 496, 33, 8, 4, 7, 0.2, 0.01}},
		{"window_past_the_group", 0, wordBatch{50, 9, 3, 16, 130, 130, 40, 2, 0.5, 0.01}},
		{"one_word", 0, wordBatch{1, 1, 2, 16, 600, 7, 2, 2, 0.5, 1}},
		{"many_rows", 0, wordBatch{2500, 4000, 9, 16, 4200, 20, 3, 4, 0.5, 0.01}},
		{"saturated", 0, wordBatch{12, 5, 3, 16, 40, 6, 2, 3, 10, 0.01}},
		{"no_negatives", 0, wordBatch{12, 5, 3, 16, 20, 6, 2, 0, 0.5, 0.01}},
		{"no_contexts", 0, wordBatch{12, 5, 3, 16, 20, 1, 2, 3, 0.5, 0.01}},
		{"no_centres", 0, wordBatch{12, 5, 3, 16, 0, 6, 2, 3, 0.5, 0.01}},
		{"training", realistic, wordBatch{10000, 20000, 30, 304, 2048, 16, 10, 10, 0.1, 0.001}},
	} {
		register("skipgram", c.name, c.traits|onlyF32, c.buildStep)
		if c.traits != 0 || c.name == "every_strip" || c.name == "one_word" {
			register("word_vectors", c.name, c.traits|onlyF32, c.buildVectors)
		}
	}
}

// zipf draws a number below n, the small ones far more often.
func (p *problem) zipf(n int) int { return int(math.Pow(float64(n+1), p.random.Float64())) - 1 }

// spelling is the operands of native.Subwords, and each word's rows.
type spelling struct {
	inputs, shares, starts, pieces *operand
	rowsOf                         [][]int
}

func (c wordBatch) spell(p *problem) spelling {
	var s spelling
	starts, pieces := []int{0}, []int{}
	for w := range c.words {
		own := []int{w}
		for range p.random.IntN(c.pieces) {
			if r := c.words + p.zipf(c.ngrams); !slices.Contains(own, r) {
				own = append(own, r)
			}
		}
		s.rowsOf, pieces = append(s.rowsOf, own), append(pieces, own...)
		starts = append(starts, len(pieces))
	}
	s.inputs = p.given("inputs", native.F32, c.words+c.ngrams, c.dim, p.normal(c.sd))
	s.shares = p.given("shares", native.F32, 1, len(pieces), func(int, int) float64 { return 2 * p.random.Float64() / float64(c.pieces) })
	s.starts = p.given("starts", native.I32, 1, len(starts), func(_, j int) float64 { return float64(starts[j]) })
	s.pieces = p.given("pieces", native.I32, 1, len(pieces), func(_, j int) float64 { return float64(pieces[j]) })
	return s
}

func (s spelling) subwords() native.Subwords {
	return native.Subwords{Inputs: s.inputs.matrix(), Shares: s.shares.matrix(), Starts: s.starts.matrix(), Pieces: s.pieces.matrix()}
}

// vector is h(w), and the error allowed in each element.
func (s spelling) vector(w int) (h []float64, slack float64) {
	h = make([]float64, s.inputs.cols)
	var total float64
	for k, r := range s.rowsOf[w] {
		share := s.shares.at(0, int(s.starts.at(0, w))+k)
		floats.AddScaled(h, share, s.inputs.row(r))
		total += share * floats.Norm(s.inputs.row(r), math.Inf(1))
	}
	return h, sumSlack(len(s.rowsOf[w]), total)
}

func (c wordBatch) buildVectors(p *problem) {
	s := c.spell(p)
	vectors := p.output("vectors", native.F32, c.words, c.dim)
	p.run = func(stream *native.Stream) { stream.WordVectors(vectors.matrix(), s.subwords()) }
	p.reference = func() {
		for w := range c.words {
			h, slack := s.vector(w)
			for j, want := range h {
				vectors.expect(w, j, want, slack)
			}
		}
	}
}

// text draws sentences, with a spare centre after some.
func (c wordBatch) text(p *problem) (centres [][3]int) {
	for len(centres) < c.centres {
		n := min(1+p.random.IntN(c.sentence), c.centres-len(centres))
		for i := range n {
			reach := 1 + p.random.IntN(c.window)
			centres = append(centres, [3]int{p.zipf(c.words), min(reach, i), min(reach, n-1-i)})
		}
		if len(centres) < c.centres && p.random.IntN(4) == 0 {
			centres = append(centres, [3]int{-1, 0, 0})
		}
	}
	return centres
}

// A wordPair adds -weight log sigmoid(sign h(centre) . outputs[other]) to the loss.
type wordPair struct {
	centre, other int
	sign, weight  float64
}

func wordPairs(centres [][3]int, negatives *operand) (pairs []wordPair) {
	for i, centre := range centres {
		word, before, after := centre[0], centre[1], centre[2]
		if before+after == 0 {
			continue
		}
		for at := i - before; at <= i+after; at++ {
			if at != i {
				pairs = append(pairs, wordPair{word, centres[at][0], 1, 1})
			}
		}
		for _, x := range negatives.row(i / native.SkipgramGroup) {
			pairs = append(pairs, wordPair{word, int(x), -1, negativeWeight * float64(before+after)})
		}
	}
	return pairs
}

// A rowGradient is g, and the error allowed in each of its elements.
type rowGradient struct {
	g     []float64
	slack float64
}

// rowGradients are those of the rows that a step reaches.
type rowGradients map[int]rowGradient

func (all rowGradients) add(row int, weight float64, x []float64, slack float64) {
	sum, reached := all[row]
	if !reached {
		sum.g = make([]float64, len(x))
	}
	floats.AddScaled(sum.g, weight, x)
	all[row] = rowGradient{sum.g, sum.slack + slack}
}

func (s spelling) gradients(outputs *operand, pairs []wordPair) (ofInputs, ofOutputs rowGradients) {
	ofInputs, ofOutputs, ofWords := rowGradients{}, rowGradients{}, rowGradients{}
	for _, pair := range pairs {
		h, hSlack := s.vector(pair.centre)
		out := outputs.row(pair.other)
		score, scoreSlack := floats.Dot(h, out), hSlack*floats.Norm(out, 1)+sumSlack(len(h), floats.Norm(h, 2)*floats.Norm(out, 2))
		slope := -pair.sign * pair.weight / (1 + math.Exp(pair.sign*score))
		slopeSlack := math.Abs(slope)*(scoreSlack+4e-6) + 1e-30 // the sigmoid's error, and this term's part in that of the sums
		ofWords.add(pair.centre, slope, out, slopeSlack*floats.Norm(out, math.Inf(1)))
		ofOutputs.add(pair.other, slope, h, slopeSlack*floats.Norm(h, math.Inf(1))+math.Abs(slope)*hSlack)
	}
	for w := range s.rowsOf {
		if sum, reached := ofWords[w]; reached {
			for _, r := range s.rowsOf[w] {
				ofInputs.add(r, 1, sum.g, sum.slack)
			}
		}
	}
	return ofInputs, ofOutputs
}

// expectDescent states the move of each reached row of weights, whose squares start at column first.
func (c wordBatch) expectDescent(weights, squares *operand, first int, rate float64, all rowGradients) {
	for r, sum := range all {
		added := floats.Dot(sum.g, sum.g)
		square, squareSlack := squares.at(0, first+r)+added, 2*sum.slack*floats.Norm(sum.g, 1)+sumSlack(c.dim, added)
		squares.expect(0, first+r, square, squareSlack)
		brake := 1 + float64(c.damping)*square
		step, stepSlack := rate/math.Sqrt(brake), float64(c.damping)*squareSlack/brake+8*roundF32
		for j, g := range sum.g {
			weights.expect(r, j, weights.at(r, j)-step*g, step*(sum.slack+stepSlack*math.Abs(g)))
		}
	}
}

func (c wordBatch) buildStep(p *problem) {
	const rate = 0.25
	s, text := c.spell(p), c.text(p)
	outputs := p.given("outputs", native.F32, c.words, c.dim, p.normal(c.sd))
	squares := p.given("squares", native.F32, 1, s.inputs.rows+c.words, func(int, int) float64 { return 50 * p.random.Float64() })
	centres := p.given("centres", native.I32, c.centres, 3, func(i, j int) float64 { return float64(text[i][j]) })
	groups := (c.centres + native.SkipgramGroup - 1) / native.SkipgramGroup
	negatives := p.given("negatives", native.I32, groups, c.draws, func(int, int) float64 { return float64(p.random.IntN(c.words)) })
	rates := p.given("rate", native.F32, 1, 1, func(int, int) float64 { return rate })
	pairs := wordPairs(text, negatives)
	p.flops = 6 * float64(len(pairs)*c.dim)
	p.run = func(stream *native.Stream) {
		stream.Skipgram(native.Skipgram{
			Subwords: s.subwords(), Outputs: outputs.matrix(), Squares: squares.matrix(), Centres: centres.matrix(),
			Negatives: negatives.matrix(), Rate: rates.matrix(), Window: c.window, NegativeWeight: negativeWeight, Damping: c.damping,
		})
	}
	p.reference = func() {
		ofInputs, ofOutputs := s.gradients(outputs, pairs)
		c.expectDescent(s.inputs, squares, 0, rate, ofInputs)
		c.expectDescent(outputs, squares, s.inputs.rows, rate, ofOutputs)
	}
	if c.damping == 0 {
		loss := s.undividedLoss(outputs, pairs)
		for _, x := range []*operand{s.inputs, outputs} {
			p.differentiate(x, x, true, func() float64 { return -rate * loss() })
		}
	}
}

// undividedLoss is the batch's loss where any later change to an input row reaches h in full.
// Its derivative by a row is therefore the sum of those by the h of the row's words.
func (s spelling) undividedLoss(outputs *operand, pairs []wordPair) func() float64 {
	before, inputs := s, *s.inputs
	before.inputs = &inputs
	return func() (loss float64) {
		for _, pair := range pairs {
			h, _ := before.vector(pair.centre)
			for _, r := range s.rowsOf[pair.centre] {
				floats.Add(h, s.inputs.row(r))
				floats.Sub(h, inputs.row(r))
			}
			loss += pair.weight * math.Log1p(math.Exp(-pair.sign*floats.Dot(h, outputs.row(pair.other))))
		}
		return loss
	}
}
