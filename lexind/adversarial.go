package lexind

import (
	"fmt"
	"math"
	"slices"

	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
)

const (
	adversaryWords     = 5000 // of each language, the most frequent, that the discriminator sees
	adversaryBatch     = 128  // words of each language in a step
	adversaryHidden    = 256
	adversarySteps     = 2 // of the discriminator for each of the mapping
	adversarySmoothing = 0.1
	adversaryMomentum  = 0.5
	adversaryRate      = 0.004
	mappingRate        = 0.8 // divided by the dimensions
	mappingSlowdown    = 0.7 // after an epoch without a gain
	mappingPull        = 0.1 // towards an orthogonal matrix, after each step
	epochSteps         = 500
	epochs             = 10
)

// adversarial trains a rotation to fool a discriminator, which is trained to tell mapped source vectors from target
// vectors. Of the rotations after each epoch, it returns that with the highest mean cosine (Conneau et al. 2018).
func (p mapper) adversarial() native.Matrix {
	d := p.x.Cols()
	best := p.zeros(d, d)
	defer p.scope()()
	g := p.newGame()
	task := progress.Start(p.ctx, "adversarial training", epochs*epochSteps, "steps")
	defer task.Done()
	highest := math.Inf(-1)
	for range epochs {
		for step := 0; step < epochSteps && p.err() == nil; step++ {
			for range adversarySteps {
				g.teachDiscriminator()
			}
			g.teachMapping()
			task.Add(1)
		}
		if slices.ContainsFunc(p.get(g.w), notFinite) {
			break
		}
		t := p.try(g.w)
		if t.cosine > highest {
			highest = t.cosine
			p.Convert(best, g.w)
		} else {
			g.rate *= mappingSlowdown
		}
		task.Note(fmt.Sprintf("mean cosine %.3f", highest))
		if p.isPlainlyRight(t) {
			break
		}
	}
	return best
}

// A game is the two players and a batch.
type game struct {
	mapper
	discriminator *perceptron
	mapping       learner
	rate          float64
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
		rate: mappingRate / float64(d), next: p.zeros(d, d), gram: p.zeros(d, d),
		ids: p.matrix(native.I32, 1, n), sources: p.zeros(n, d), batch: p.zeros(2*n, d), dMapped: p.zeros(n, d), scores: make([]float32, 2*n),
	}
	g.w, g.dW = g.mapping.weights.Reshape(d, d), g.mapping.gradient.Reshape(d, d)
	p.Convert(g.w, p.diagonal(slices.Repeat([]float32{1}, d), 1).Matrix)
	return g
}

func (g *game) draw(to, from native.Matrix) {
	ids := make([]int32, to.Rows())
	for i := range ids {
		ids[i] = g.random.Int32N(int32(min(from.Rows(), adversaryWords)))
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
	g.mapping.step(g.session, g.rate, adversaryMomentum, 0)
	g.orthogonalise(g.next, g.w, g.gram, mappingPull)
	g.Convert(g.w, g.next)
}
