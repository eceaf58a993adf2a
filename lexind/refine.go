package lexind

import (
	"fmt"

	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
)

// refinementWords of each language, the most frequent, make the dictionaries of refinement and judge a mapping.
const refinementWords = 15_000

// A trial is how a rotation pairs the frequent words.
type trial struct {
	cosine float64 // the mean, of each source word with its best target by CSLS
	mutual []match
	words  int // of the smaller side
}

func (p mapper) try(w native.Matrix) trial {
	defer p.scope()()
	x, y := p.languages(p.apply(w, top(p.x, refinementWords)), top(p.y, refinementWords), DefaultK)
	forward := p.forward(x, y, 1, everyWord)
	cosine := meanCosine(x, y, forward)
	return trial{cosine, p.mutual(x, y, 1, forward), min(x.words(), y.words())}
}

func meanCosine(x, y language, matches []match) (mean float64) {
	for _, m := range matches {
		mean += float64(m.score/2+x.penalty[m.source]+y.penalty[m.target]) / float64(len(matches))
	}
	return mean
}

// refine solves Procrustes again, that many times, on the mutual neighbours that the last rotation gave.
// It returns the rotation with the highest mean cosine (Conneau et al. 2018, sections 2.2 and 3.5).
func (p mapper) refine(w native.Matrix, rounds int) native.Matrix {
	if rounds < 1 {
		return w
	}
	task := progress.Start(p.ctx, "refining", int64(rounds), "rounds")
	defer task.Done()
	last := p.try(w)
	best, highest := w, last.cosine
	for round := 0; round < rounds && len(last.mutual) > 0; round++ {
		w = p.procrustes(last.mutual)
		if last = p.try(w); last.cosine > highest {
			best, highest = w, last.cosine
		}
		task.Note(fmt.Sprintf("mean cosine %.3f", highest))
		task.Add(1)
	}
	return best
}

// attempt repeats a method without a seed until it converges.
func (p mapper) attempt(attempts int, method func() native.Matrix) (native.Matrix, error) {
	for i := 1; i <= attempts && p.err() == nil; i++ {
		w := method()
		t := p.try(w)
		var score float32
		for _, m := range t.mutual {
			score += m.score / float32(t.words)
		}
		progress.Logf(p.ctx, "attempt %d: mean cosine %.3f mutual %.3f score %.4f", i, t.cosine, float64(len(t.mutual))/float64(t.words), score)
		return w, nil
	}
	return native.Matrix{}, fmt.Errorf("the mapping did not converge in %d attempts", attempts)
}
