package lexind

import (
	"math/rand/v2"

	"github.com/godali/godali/internal/progress"
)

const (
	probeWords = 256 // of the most frequent, which map best
	// minGain is how much of the way from chance to a cosine of 1 their nearest neighbours must get.
	minGain = 0.1
)

// warnIfUnmapped compares the nearest neighbours of some source words with those that
// the words have after an arbitrary rotation: a shuffle of the axes, with changes of sign.
func (s *session) warnIfUnmapped(x, y language) {
	n, d := min(probeWords, x.words()), x.vectors.Cols()
	probes, turned := s.get(x.vectors.Top(n)), make([]float32, n*d)
	random := rand.New(rand.NewPCG(1, 1))
	for to, from := range random.Perm(d) {
		sign := float32(1 - 2*random.IntN(2))
		for word := range n {
			turned[word*d+to] = sign * probes[word*d+from]
		}
	}
	byChance := emptyLists(1, n, 1)
	s.search("", party{vectors: s.put(n, d, turned), lists: byChance}, party{vectors: y.vectors})
	var found, chance float32
	for word, cosine := range byChance.scores {
		found += x.nearest.scores[word*x.nearest.k] / float32(n)
		chance += cosine / float32(n)
	}
	if s.err() == nil && found-chance < minGain*(1-chance) {
		progress.Warnf(s.ctx, "the two spaces look unmapped: nearest neighbours have a mean cosine of %.2f, and %.2f by chance; "+
			"see 'godali map'", found, chance)
	}
}
