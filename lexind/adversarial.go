package lexind

import (
	"fmt"
	"math"
	"slices"

	"github.com/godali/godali/internal/floats"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
)

const (
	adversaryWords     = 15_000 // of each language, the most frequent, that the discriminator sees
	adversaryAxes      = 40     // the principal ones, along which it sees them
	adversaryBatch     = 128    // words of each language in a step
	adversaryHidden    = 128
	adversarySteps     = 2 // of the discriminator for each of the mapping
	adversarySmoothing = 0.1
	adversaryMomentum  = 0.5
	adversaryRate      = 0.004
	mappingRate        = 0.8 // divided by the dimensions
	mappingPull        = 0.1 // towards an orthogonal matrix, after each step
	epochSteps         = 200
	epochs             = 10

	leastWidening = 8 // axes that a round adds
	mostWidenings = 15
)

// adversarial plays the game along each language's first principal axes: with all of them, and a few million words
// of text, it seldom finds the way. It then takes in the others by turns, each time fitting the last mutual neighbours.
func (p mapper) adversarial(first bool) native.Matrix {
	d := p.x.Cols()
	w := p.zeros(d, d)
	defer p.scope()()
	x, y := p.principal(top(p.x, adversaryWords)), p.principal(top(p.y, adversaryWords))
	along := func(axes, words int) mapper {
		q := p
		q.x, q.y = p.unit(p.firstColumns(top(x, words), axes)), p.unit(p.firstColumns(top(y, words), axes))
		return q
	}
	axes := min(d, adversaryAxes)
	pairs := along(axes, adversaryWords).play(first)
	for step := max(leastWidening, (d-axes+mostWidenings-1)/mostWidenings); axes < d && len(pairs) > 0; {
		axes = min(d, axes+step)
		free := p.scope()
		q, fitted := along(axes, startingWords), p.zeros(axes, axes)
		q.roughProcrustes(fitted, pairs)
		pairs = q.try(fitted).mutual
		free()
	}
	if len(pairs) > 0 {
		p.Convert(w, p.procrustes(pairs))
	}
	return w
}

func (s *session) firstColumns(m native.Matrix, n int) native.Matrix {
	columns := s.zeros(m.Rows(), n)
	s.Convert(columns, m.ColRange(0, n))
	return columns
}

// principal gives the rows of m along its principal axes. Each points the way of its longer tail,
// so that where two languages have an axis in common, they agree on its sign.
func (s *session) principal(m native.Matrix) native.Matrix {
	_, _, axes := s.svd(s.product(transposed(m), plain(m)))
	turned := s.product(plain(m), transposed(axes))
	values, skews := s.get(turned), make([]float32, m.Cols())
	for row := range slices.Chunk(values, len(skews)) {
		for axis, v := range row {
			skews[axis] += v * v * v
		}
	}
	for row := range slices.Chunk(values, len(skews)) {
		for axis, skew := range skews {
			if skew < 0 {
				row[axis] = -row[axis]
			}
		}
	}
	s.SetFloats(turned, values)
	return turned
}

// play trains a rotation to fool a discriminator, which is trained to tell mapped source vectors from target vectors.
// It returns the mutual neighbours after the epoch with the highest mean cosine (Conneau et al. 2018).
// The start competes only in the first attempt, or two attempts could agree just by both keeping it.
func (p mapper) play(first bool) []match {
	g := p.newGame()
	task := progress.Start(p.ctx, "adversarial training", epochs*epochSteps, "steps")
	defer task.Done()
	p.x, p.y = top(p.x, startingWords), top(p.y, startingWords)
	best := trial{cosine: math.Inf(-1)}
	if first {
		best = p.try(g.w)
	}
	for epoch := 0; epoch < epochs && !p.isPlainlyRight(best); epoch++ {
		for step := 0; step < epochSteps && p.err() == nil; step++ {
			for range adversarySteps {
				g.teachDiscriminator()
			}
			g.teachMapping()
			task.Add(1)
		}
		if floats.FirstNotFinite(p.get(g.w)) >= 0 {
			break
		}
		best = slices.MaxFunc([]trial{best, p.try(g.w)}, byCosine)
		task.Note(fmt.Sprintf("mean cosine %.3f", best.cosine))
	}
	return best.mutual
}

// A game is the two players and a batch.
type game struct {
	mapper
	discriminator *perceptron
	mapping       learner
	w, dW         native.Matrix // the mapping's weights and gradient, d x d
	next, gram    native.Matrix

	ids, sources   native.Matrix
	batch, dMapped native.Matrix // mapped sources, then targets; the gradient of the first
	scores         []float32
}

func (p mapper) newGame() *game {
	d, n := p.x.Cols(), adversaryBatch
	g := &game{
		mapper: p, discriminator: p.newPerceptron(p.random, 2*n, d, adversaryHidden), mapping: p.newLearner(d * padded(d)),
		next: p.zeros(d, d), gram: p.zeros(d, d),
		ids: p.matrix(native.I32, 1, n), sources: p.zeros(n, d), batch: p.zeros(2*n, d), dMapped: p.zeros(n, d), scores: make([]float32, 2*n),
	}
	g.w, g.dW = g.mapping.weights.Reshape(d, d), g.mapping.gradient.Reshape(d, d)
	p.Convert(g.w, p.diagonal(slices.Repeat([]float32{1}, d), 1).Matrix)
	return g
}

func (g *game) draw(to, from native.Matrix) {
	ids := make([]int32, to.Rows())
	for i := range ids {
		ids[i] = g.random.Int32N(int32(from.Rows()))
	}
	g.SetInts(g.ids, ids)
	g.Reorder(to, from, g.ids)
}

// judge draws new source words, and returns the gradient of the discriminator's loss on the batch's first rows,
// if the sources are to be given that probability and the targets the rest.
func (g *game) judge(rows int, probability float64) []float32 {
	g.draw(g.sources, g.x)
	g.MatMul(native.MatMul{A: g.sources, B: g.w, TransposeB: true, C: g.batch.Top(adversaryBatch)})
	scores := g.scores[:rows]
	g.discriminator.forward(g.session, g.batch.Top(rows), scores)
	for i, score := range scores {
		if i == adversaryBatch {
			probability = 1 - probability
		}
		scores[i] = float32(1/(1+math.Exp(-float64(score))) - probability)
	}
	return scores
}

func (g *game) teachDiscriminator() {
	g.draw(g.batch.RowRange(adversaryBatch, 2*adversaryBatch), g.y)
	g.discriminator.backward(g.session, g.batch, g.judge(2*adversaryBatch, 1-adversarySmoothing), native.Matrix{})
	g.discriminator.step(g.session, adversaryRate, adversaryMomentum, 0)
}

func (g *game) teachMapping() {
	g.discriminator.backward(g.session, g.batch.Top(adversaryBatch), g.judge(adversaryBatch, adversarySmoothing), g.dMapped)
	g.MatMul(native.MatMul{A: g.dMapped, TransposeA: true, B: g.sources, C: g.dW})
	g.mapping.step(g.session, mappingRate/float64(g.w.Cols()), adversaryMomentum, 0)
	g.orthogonalise(g.next, g.w, g.gram, mappingPull)
	g.Convert(g.w, g.next)
}
