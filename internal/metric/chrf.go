package metric

const (
	chrfOrder = 6
	chrfBeta  = 2
)

// chrfStats count character n-grams, by order.
type chrfStats struct{ match, hyp, ref [chrfOrder]int64 }

// chrfSentence returns the counts against the reference that scores best, the first of equals.
func chrfSentence(m *matcher, hyp []uint64, refs [][]uint64) chrfStats {
	var best chrfStats
	for i, ref := range refs {
		var s chrfStats
		m.match(s.match[:], hyp, refs[i:i+1])
		for n := range min(chrfOrder, len(ref)) {
			s.hyp[n], s.ref[n] = ngrams(hyp, n+1), ngrams(ref, n+1)
		}
		if i == 0 || s.score() > best.score() {
			best = s
		}
	}
	return best
}

func (s *chrfStats) add(other *chrfStats) {
	for n := range chrfOrder {
		s.match[n] += other.match[n]
		s.hyp[n] += other.hyp[n]
		s.ref[n] += other.ref[n]
	}
}

// score is 100 (1+β²) P R / (β² P + R), where precision P and recall R are means
// over the orders that both sides have (Popović 2015).
func (s *chrfStats) score() float64 {
	if s.match[0] == 0 {
		return 0
	}
	var precision, recall, orders float64
	for n := range chrfOrder {
		if s.hyp[n] > 0 && s.ref[n] > 0 {
			precision += float64(s.match[n]) / float64(s.hyp[n])
			recall += float64(s.match[n]) / float64(s.ref[n])
			orders++
		}
	}
	precision, recall = precision/orders, recall/orders
	const weight = chrfBeta * chrfBeta
	return 100 * ((1 + weight) * precision * recall / (weight*precision + recall))
}
