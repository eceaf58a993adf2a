package lexind

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
)

// refinementWords of each language, the most frequent, make the dictionaries of refinement and judge a mapping.
const refinementWords = 15_000

// A trial is how a rotation pairs the frequent words.
type trial struct {
	w      native.Matrix
	cosine float64 // the mean, of each source word with its best target by CSLS
	mutual []match
	words  int // of the smaller side
}

func (p mapper) try(w native.Matrix) trial {
	defer p.scope()()
	x, y := p.languages(p.apply(w, top(p.x, refinementWords)), top(p.y, refinementWords), DefaultK)
	forward := p.forward(x, y, 1, everyWord)
	cosine := meanCosine(x, y, forward)
	return trial{w, cosine, p.mutual(x, y, 1, forward), min(x.words(), y.words())}
}

func meanCosine(x, y language, matches []match) (mean float64) {
	for _, m := range matches {
		mean += float64(m.score/2+x.penalty[m.source]+y.penalty[m.target]) / float64(len(matches))
	}
	return mean
}

// refine solves Procrustes again, that many times, on the mutual neighbours that the last rotation gave.
// It returns the trial with the highest mean cosine (Conneau et al. 2018, sections 2.2 and 3.5).
func (p mapper) refine(w native.Matrix, rounds int) trial {
	if rounds < 1 {
		return p.try(w)
	}
	task := progress.Start(p.ctx, "refining", int64(rounds), "rounds")
	defer task.Done()
	last := p.try(w)
	best := last
	for round := 0; round < rounds && len(last.mutual) > 0; round++ {
		last = p.try(p.procrustes(last.mutual))
		best = slices.MaxFunc([]trial{best, last}, byCosine)
		task.Note(fmt.Sprintf("mean cosine %.3f", best.cosine))
		task.Add(1)
	}
	return best
}

// Without a seed, a wrong rotation also ends up with near neighbours, and how near depends on the vectors.
// So a rotation is trusted only if nearly all its neighbours are mutual, or if another start found it too.
const (
	plainlyMutual = 0.9 // of the words; wrong rotations reach 0.5 on real vectors, and 0.75 on a few random ones
	leastAgreed   = 0.6 // of the mutual pairs
	// leastWords of each language are needed for either to mean anything.
	leastWords = 100
)

// ErrNotConverged is the error of a mapping without a seed that found no answer it could trust.
var ErrNotConverged = errors.New("the mapping did not converge")

// attempt repeats a method without a seed until it converges.
func (p mapper) attempt(name Method, attempts int, method func(first bool) trial) (native.Matrix, error) {
	if min(p.x.Rows(), p.y.Rows()) < leastWords {
		return native.Matrix{}, fault.Input("mapping without a seed needs at least %d words of each language", leastWords)
	}
	var earlier []trial
	if p.load(string(name), p.attemptsState(&earlier)) {
		progress.Logf(p.ctx, "resuming after attempt %d", len(earlier))
	}
	for i := len(earlier) + 1; i <= attempts && p.err() == nil; i++ {
		t := method(i == 1)
		if p.err() != nil {
			break
		}
		best, agreed := t, 0.0
		for _, other := range earlier {
			if share := t.agreement(other); share > agreed {
				agreed, best = share, slices.MaxFunc([]trial{t, other}, byCosine)
			}
		}
		progress.Logf(p.ctx, "attempt %d: mean cosine %.3f; %.0f%% of words have a mutual neighbour, and an earlier attempt shares %.0f%% of those",
			i, t.cosine, 100*t.mutualShare(), 100*agreed)
		if p.isPlainlyRight(t) {
			return t.w, nil
		}
		if agreed >= leastAgreed {
			return best.w, nil
		}
		earlier = append(earlier, t)
		p.keep(string(name), p.attemptsState(&earlier))
	}
	remedy := "more attempts"
	if name != SelfLearning {
		remedy = "self-learning or " + remedy
	}
	return native.Matrix{}, fmt.Errorf("%w in %d attempt(s): give a seed lexicon, "+
		"try %s, or train the vectors on more text of one kind", ErrNotConverged, attempts, remedy)
}

func (t trial) mutualShare() float64 { return float64(len(t.mutual)) / float64(t.words) }

// isPlainlyRight asks for many words, since a rotation can pair few in any way.
func (p mapper) isPlainlyRight(t trial) bool {
	return t.words >= 10*p.x.Cols() && t.mutualShare() >= plainlyMutual
}

func byCosine(a, b trial) int { return cmp.Compare(a.cosine, b.cosine) }

// agreement is the share of t's mutual pairs that the other has too.
func (t trial) agreement(other trial) (share float64) {
	for _, m := range t.mutual {
		at, found := slices.BinarySearchFunc(other.mutual, m, func(a, b match) int { return cmp.Compare(a.source, b.source) })
		if found && other.mutual[at].target == m.target {
			share += 1 / float64(len(t.mutual))
		}
	}
	return share
}
