package lexind

import (
	"context"
	"io"
	"math/rand/v2"

	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/lexind/vectors"
)

const (
	probeWords = 256 // of the most frequent, which map best
	// minGain is how much of the way from chance to a cosine of 1 their nearest neighbours must get.
	minGain = 0.1
)

// warnIfUnmapped compares the nearest neighbours of some source words with those that
// the words have after an arbitrary rotation: a shuffle of the axes, with changes of sign.
func (e searcher) warnIfUnmapped(ctx context.Context, x, y language) error {
	n := min(probeWords, len(x.rows))
	turned := &vectors.Vectors{Words: make([]string, n), Dim: x.Dim, Data: make([]float32, n*x.Dim)}
	random := rand.New(rand.NewPCG(1, 1))
	for to, from := range random.Perm(x.Dim) {
		sign := float32(1 - 2*random.IntN(2))
		for word, row := range x.rows[:n] {
			turned.Row(word)[to] = sign * x.Row(row)[from]
		}
	}
	byChance, _, err := e.search(progress.With(ctx, io.Discard), "", party{space: spaceOf(turned), k: 1}, party{space: y.space})
	if err != nil {
		return err
	}
	var found, chance float32
	for word, cosine := range byChance.scores {
		found += x.nearest.scores[word*x.nearest.k] / float32(n)
		chance += cosine / float32(n)
	}
	if found-chance < minGain*(1-chance) {
		progress.Warnf(ctx, "the two spaces look unmapped: nearest neighbours have a mean cosine of %.2f, and %.2f by chance; "+
			"see 'godali map'", found, chance)
	}
	return nil
}
