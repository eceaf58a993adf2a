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

// Morphology knows what the parts and endings of words tend to translate as, and so
// carries knowledge from a word to its inflections and compounds.
type Morphology struct {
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

// NewMorphology learns from what is believed of the words of one language.
func NewMorphology(from, to *Language, beliefs Beliefs) *Morphology {
	m := &Morphology{from: from, to: to, beliefs: beliefs, parts: map[string]*part{}}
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
			m.endings[0].add(from.last[word], to.last[best.Word])
			m.endings[1].add(from.lastTwo[word], to.lastTwo[best.Word])
		}
	}
	sums := newTally(len(to.Words))
	for _, p := range m.parts {
		for _, g := range p.guesses {
			sums.add(g.Word, g.Weight)
		}
		p.guesses = sums.best(partGuesses, byWeight)
		sums.clear()
	}
	return m
}

type pairCounts struct {
	pairs       map[[2]int32]float32
	left, right map[int32]float32
	total       float32
}

func (c *pairCounts) add(a, b int32) {
	if c.pairs == nil {
		c.pairs, c.left, c.right = map[[2]int32]float32{}, map[int32]float32{}, map[int32]float32{}
	}
	c.pairs[[2]int32{a, b}]++
	c.left[a]++
	c.right[b]++
	c.total++
}

// association is the smoothed pointwise mutual information.
func (c *pairCounts) association(a, b int32) float32 {
	return log((c.pairs[[2]int32{a, b}] + 3) / (c.left[a]*c.right[b]/(c.total+1) + 3))
}

// Relatives is what the other words that share a part with one word translate as. It belongs to one goroutine.
type Relatives struct {
	*Morphology
	word                           int32
	mean, most, stemMean, stemMost *tally
	ofPart                         *tally
}

// NewRelatives returns a Relatives on which to call Find.
func (m *Morphology) NewRelatives() *Relatives {
	n := len(m.to.Words)
	return &Relatives{Morphology: m, mean: newTally(n), most: newTally(n), stemMean: newTally(n), stemMost: newTally(n), ofPart: newTally(n)}
}

// Find turns to a word, and returns the translations that its relatives suggest.
func (r *Relatives) Find(word int32) (suggestions []int32) {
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

// RelativeClues is how many clues Relatives.Clues gives.
const RelativeClues = 6

// Clues appends what the word's parts and ending say of a translation.
func (r *Relatives) Clues(dst []float32, t int32) []float32 {
	stem := r.to.stem[t]
	return append(dst,
		3*sqrt(r.mean.weights[t]), 2*sqrt(r.most.weights[t]), 3*sqrt(r.stemMean.weights[stem]), 2*sqrt(r.stemMost.weights[stem]),
		r.endings[0].association(r.from.last[r.word], r.to.last[t]), r.endings[1].association(r.from.lastTwo[r.word], r.to.lastTwo[t]))
}
