package metric

import "math"

const bleuOrder = 4

type bleuStats struct {
	match, total [bleuOrder]int64 // n-grams of the hypothesis, by order
	refLength    int64
}

// BLEU holds the counts behind that metric alone, for tuning, which swaps sentences in and out of a total.
type BLEU struct{ stats bleuStats }

// Add adds the counts of other, that many times. -1 takes them away.
func (b *BLEU) Add(other *BLEU, times int64) {
	for n := range bleuOrder {
		b.stats.match[n] += times * other.stats.match[n]
		b.stats.total[n] += times * other.stats.total[n]
	}
	b.stats.refLength += times * other.stats.refLength
}

// Score is from 0 to 100.
func (b *BLEU) Score() float64 { return b.stats.score() }

// bleuSentence clips each n-gram by its highest count in any reference, and takes
// the closest reference length, the shorter of two.
func bleuSentence(m *matcher, hyp []uint64, refs [][]uint64) bleuStats {
	var s bleuStats
	m.match(s.match[:], hyp, refs)
	for n := range s.total {
		s.total[n] = ngrams(hyp, n+1)
	}
	distance := func(length int) int { return max(length-len(hyp), len(hyp)-length) }
	closest := len(refs[0])
	for _, ref := range refs[1:] {
		if d := distance(len(ref)) - distance(closest); d < 0 || d == 0 && len(ref) < closest {
			closest = len(ref)
		}
	}
	s.refLength = int64(closest)
	return s
}

func (s *bleuStats) add(other *bleuStats) {
	for n := range bleuOrder {
		s.match[n] += other.match[n]
		s.total[n] += other.total[n]
	}
	s.refLength += other.refLength
}

// precisions are in percent. The k-th order without a match counts 1/2^k of one,
// unless nothing matches at all.
func (s *bleuStats) precisions() (p [bleuOrder]float64) {
	smoothed := 1.0
	for n := 0; n < bleuOrder && s.total[n] > 0 && s.match[0] > 0; n++ {
		match := float64(s.match[n])
		if match == 0 {
			smoothed /= 2
			match = smoothed
		}
		p[n] = 100 * match / float64(s.total[n])
	}
	return p
}

// brevityPenalty is min(1, exp(1 - reference length / hypothesis length)).
func (s *bleuStats) brevityPenalty() float64 {
	if s.total[0] >= s.refLength {
		return 1
	}
	return math.Exp(1 - float64(s.refLength)/float64(s.total[0]))
}

// score is the brevity penalty times the geometric mean of the precisions (Papineni et al. 2002).
func (s *bleuStats) score() float64 {
	product := 1.0
	for _, p := range s.precisions() {
		product *= p / 100
	}
	return 100 * s.brevityPenalty() * math.Pow(product, 1.0/bleuOrder)
}
