package lexind

import (
	"fmt"
	"math"
	"slices"

	"github.com/godali/godali/internal/parallel"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
)

const (
	startingWords = 4000   // of each language, for the first dictionary and the random rounds
	learningWords = 20_000 // for the last rounds
	firstKeep     = 0.1    // the chance that a word may take a candidate, in the first rounds without a seed
	randomChoices = 12     // candidates of a word in those rounds
	patience      = 25     // random rounds without a gain, after which the chance doubles
	leastGain     = 1e-4   // in mean cosine
)

// alikeInStructure is a first, poor dictionary. It pairs the words whose similarities
// to the other words of their own language are alike once sorted.
func (p mapper) alikeInStructure() []match {
	defer p.scope()()
	n := min(startingWords, p.x.Rows(), p.y.Rows())
	profile := func(m native.Matrix) native.Matrix {
		whiten, _ := p.roots(m)
		similarities := p.product(plain(m), whiten, transposed(m)) // the root of m mᵀ
		values := p.get(similarities)
		parallel.For(p.ctx, p.threads, n, func(int) func(int) {
			return func(word int) { slices.Sort(values[word*n:][:n]) }
		})
		p.SetFloats(similarities, values)
		p.normalise(similarities)
		return similarities
	}
	x, y := p.languages(profile(p.x.Top(n)), profile(p.y.Top(n)), DefaultK)
	return append(p.forward(x, y, 1, everyWord), p.backward(x, y, 1, everyWord)...)
}

// selfLearn fits a rotation to a dictionary, draws a new dictionary from it, and goes on until the mean cosine stops
// rising. While keep is below 1, each candidate is passed over with chance 1 - keep, which escapes poor optima.
func (p mapper) selfLearn(dictionary []match, keep float64) native.Matrix {
	task := progress.Start(p.ctx, "self-learning", 0, "rounds")
	defer task.Done()
	w := p.zeros(p.x.Cols(), p.x.Cols())
	for ; p.err() == nil; keep = min(1, 2*keep) {
		words, wait := startingWords, patience
		if keep == 1 {
			words, wait = learningWords, 1
		}
		for highest, idle := math.Inf(-1), 0; idle < wait && p.err() == nil; idle++ {
			p.roughProcrustes(w, dictionary)
			var cosine float64
			if dictionary, cosine = p.bothWays(w, words, keep); cosine > highest+leastGain {
				highest, idle = cosine, -1
			}
			task.Note(fmt.Sprintf("mean cosine %.3f", cosine))
			task.Add(1)
		}
		if keep == 1 {
			break
		}
	}
	return p.procrustes(dictionary)
}

// roughProcrustes sets w to nearly what procrustes gives, many times faster than an SVD would: orthogonalising
// keeps the singular vectors of Yᵀ X, and multiplies a small singular value by 1.5.
func (p mapper) roughProcrustes(w native.Matrix, pairs []match) {
	defer p.scope()()
	x, y := p.rows(pairs)
	p.MatMul(native.MatMul{A: y, TransposeA: true, B: x, C: w, Alpha: 1 / float32(len(pairs))})
	other, gram := p.zeros(w.Rows(), w.Cols()), p.zeros(w.Rows(), w.Cols())
	for range 15 {
		p.orthogonalise(other, w, gram, 0.5)
		p.orthogonalise(w, other, gram, 0.5)
	}
}

// bothWays gives each frequent word of either language a translation, and returns the mean cosine of the best ones.
func (p mapper) bothWays(w native.Matrix, words int, keep float64) (dictionary []match, cosine float64) {
	defer p.scope()()
	x, y := p.languages(p.apply(w, top(p.x, words)), top(p.y, words), DefaultK)
	for side := 0; side < 2 && p.err() == nil; side++ {
		best := p.candidates(x, y, min(randomChoices, x.nearest.k), everyWord)
		for word := range x.words() {
			scores, ids := best.of(word)
			cosine += float64(scores[0]+y.penalty[ids[0]]) / float64(2*x.words())
			at := 0
			for p.random.Float64() >= keep {
				at = (at + 1) % best.k
			}
			m := match{source: int32(word), target: ids[at]}
			if side == 1 {
				m = m.swapped()
			}
			dictionary = append(dictionary, m)
		}
		x, y = y, x
	}
	return dictionary, cosine
}
