package clues

import (
	"slices"
	"unicode/utf8"
)

const (
	// partBytes is the least length of a part of a word: five Latin letters, or two Chinese characters.
	partBytes = 5
	// partGuesses is how many translations a part keeps.
	partGuesses = 12
	// leastBelief is the probability below which a translation says nothing about a word's parts.
	leastBelief = 0.15
)

// morphology knows what the parts and endings of words tend to translate as, and so
// carries knowledge from a word to its inflections and compounds.
type morphology struct {
	from, to *Language
	beliefs  Beliefs
	parts    map[string]*part
	endings  [2]pairCounts
}

type part struct {
	guesses []Guess // summed over the words that hold it
	words   float32 // that have any
}

// partsOf lists the distinct parts of a word between two spaces.
func partsOf(word string) (parts []string) {
	word = " " + word[:min(len(word), 4*maxLetters)] + " "
	for from := range word {
		to := from + partBytes
		for to < len(word) && !utf8.RuneStart(word[to]) {
			to++
		}
		if to <= len(word) && !slices.Contains(parts, word[from:to]) {
			parts = append(parts, word[from:to])
		}
	}
	return parts
}

func believed(guesses []Guess) []Guess {
	for i, g := range guesses {
		if g.Weight < leastBelief {
			return guesses[:i]
		}
	}
	return guesses
}

// newMorphology learns from what is believed of the words of one language.
func newMorphology(from, to *Language, beliefs Beliefs) *morphology {
	m := &morphology{from: from, to: to, beliefs: beliefs, parts: map[string]*part{}, endings: [2]pairCounts{newPairCounts(from, to), newPairCounts(from, to)}}
	for word, guesses := range beliefs {
		if guesses = believed(guesses); len(guesses) == 0 {
			continue
		}
		for _, key := range partsOf(from.Words[word]) {
			if m.parts[key] == nil {
				m.parts[key] = new(part)
			}
			m.parts[key].guesses = append(m.parts[key].guesses, guesses...)
			m.parts[key].words++
		}
		if best := guesses[0]; best.Weight > 0.5 && from.Words[word] != to.Words[best.Word] {
			m.endings[0].add(from.ending[1][word], to.ending[1][best.Word])
			m.endings[1].add(from.ending[2][word], to.ending[2][best.Word])
		}
	}
	sums := newTally(len(to.Words))
	for _, p := range m.parts {
		p.guesses = sums.merge(p.guesses, partGuesses)
	}
	return m
}

// pairCounts are of pairs of words, one of each language.
type pairCounts struct {
	pairs       map[int]float32
	left, right []float32
	total       float32
}

func newPairCounts(from, to *Language) pairCounts {
	return pairCounts{pairs: map[int]float32{}, left: make([]float32, len(from.Words)), right: make([]float32, len(to.Words))}
}

func (c *pairCounts) key(a, b int32) int { return int(a)*len(c.right) + int(b) }

func (c *pairCounts) add(a, b int32) {
	c.pairs[c.key(a, b)]++
	c.left[a]++
	c.right[b]++
	c.total++
}

// association is the smoothed pointwise mutual information.
func (c *pairCounts) association(a, b int32) float32 {
	return log((c.pairs[c.key(a, b)] + 3) / (c.left[a]*c.right[b]/(c.total+1) + 3))
}

// relatives is what the other words that share a part with one word translate as.
type relatives struct {
	*morphology
	word                           int32
	mean, most, stemMean, stemMost *tally
	ofPart                         *tally
}

func (m *morphology) newRelatives() *relatives {
	n := len(m.to.Words)
	return &relatives{morphology: m, mean: newTally(n), most: newTally(n), stemMean: newTally(n), stemMost: newTally(n), ofPart: newTally(n)}
}

// find turns to a word, and appends the translations that its relatives suggest.
func (r *relatives) find(suggestions []int32, word int32) []int32 {
	r.word = word
	for _, t := range []*tally{r.mean, r.most, r.stemMean, r.stemMost} {
		t.clear()
	}
	parts, own := partsOf(r.from.Words[word]), believed(r.beliefs[word])
	for _, key := range parts {
		p := r.parts[key]
		if p == nil {
			continue
		}
		others := p.words - float32(min(1, len(own)))
		for _, g := range p.guesses {
			if share := (g.Weight - Of(own, g.Word)) / (others + 1); share > 1e-3 {
				r.mean.add(g.Word, share/float32(len(parts)))
				r.most.raise(g.Word, share)
				r.ofPart.add(r.to.stem[g.Word], share)
			}
		}
		for _, stem := range r.ofPart.words {
			r.stemMean.add(stem, r.ofPart.weights[stem]/float32(len(parts)))
			r.stemMost.raise(stem, r.ofPart.weights[stem])
		}
		r.ofPart.clear()
	}
	for _, g := range r.mean.best(4, byWeight) {
		suggestions = append(suggestions, g.Word)
	}
	for _, g := range r.stemMean.best(1, byWeight) {
		suggestions = append(suggestions, r.to.family[g.Word]...)
	}
	return suggestions
}

const relativeClues = 6

// clues appends what the word's parts and ending say of a translation.
func (r *relatives) clues(dst []float32, t int32) []float32 {
	stem := r.to.stem[t]
	return append(dst,
		3*sqrt(r.mean.weights[t]), 2*sqrt(r.most.weights[t]), 3*sqrt(r.stemMean.weights[stem]), 2*sqrt(r.stemMost.weights[stem]),
		r.endings[0].association(r.from.ending[1][r.word], r.to.ending[1][t]), r.endings[1].association(r.from.ending[2][r.word], r.to.ending[2][t]))
}
