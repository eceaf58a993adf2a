package clues

// Count is how many clues Witness.Clues gives.
const Count = 1 + frequencyClues + spellingClues + relativeClues + gapClues + contextClues + inflectionClues

// A Witness suggests translations of one word at a time, and gives the clues for any. It belongs to one goroutine.
type Witness struct {
	from, to    *Language
	side        int
	gaps        *Gaps
	loans       []float32
	inflections *inflections
	relatives   *relatives
	contexts    *contexts

	word        int32
	precedents  []precedent
	suggestions []int32
}

// NewWitnesses learns from what is believed of one side's words, and returns n witnesses of it.
// Each takes memory in proportion to the other side's vocabulary.
func NewWitnesses(n int, languages [2]*Language, side int, beliefs Beliefs, gaps *Gaps) []*Witness {
	from, to := languages[side], languages[1-side]
	morphology, inflections, stems := newMorphology(from, to, beliefs), newInflections(from, to, beliefs), translateStems(from, to, beliefs)
	loans := loans(from, to)
	witnesses := make([]*Witness, n)
	for i := range witnesses {
		witnesses[i] = &Witness{
			from: from, to: to, side: side, gaps: gaps, loans: loans,
			inflections: inflections, relatives: morphology.newRelatives(), contexts: newContexts(from, to, stems),
		}
	}
	return witnesses
}

// Suggest turns to a word. Its suggestions may repeat, and last until the next call.
func (w *Witness) Suggest(word int32) []int32 {
	w.word, w.precedents = word, w.inflections.precedents(w.precedents[:0], word)
	w.suggestions = w.relatives.find(w.suggestions[:0], word)
	gaps := w.gaps.guesses[w.side][word]
	for _, g := range gaps[:min(len(gaps), 8)] {
		w.suggestions = append(w.suggestions, g.Word)
	}
	w.suggestions = w.inflections.suggest(w.contexts.find(w.suggestions, word), w.precedents)
	return w.suggestions
}

// Clues appends those for t as the word's translation.
func (w *Witness) Clues(dst []float32, t int32) []float32 {
	var loan float32
	if w.from.Words[w.word] != w.to.Words[t] {
		loan = w.loans[t]
	}
	dst = frequencies(append(dst, 3*loan), w.from, w.word, w.to, t)
	dst = spellings(dst, w.from, w.word, w.to, t)
	dst = w.relatives.clues(dst, t)
	dst = w.gaps.clues(dst, w.side, w.word, t)
	dst = w.contexts.clues(dst, t)
	return w.inflections.clues(dst, w.precedents, t)
}
