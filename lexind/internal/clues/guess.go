package clues

import "slices"

// A Guess is a word of the other language and a weight.
type Guess struct {
	Word   int32
	Weight float32
}

// Beliefs hold each word's likeliest translations with their probabilities, best first.
type Beliefs [][]Guess

// Of is the weight of a word among some guesses.
func Of(guesses []Guess, word int32) float32 {
	for _, g := range guesses {
		if g.Word == word {
			return g.Weight
		}
	}
	return 0
}

// Best sorts guesses, the earlier word first among equals, and returns the first n.
func Best(guesses []Guess, n int) []Guess {
	slices.SortFunc(guesses, func(a, b Guess) int {
		switch {
		case a.Weight > b.Weight:
			return -1
		case a.Weight < b.Weight:
			return 1
		}
		return int(a.Word - b.Word)
	})
	return guesses[:min(n, len(guesses))]
}

// A tally adds weights by word, and is cleared in the time that it took to fill.
type tally struct {
	weights []float32
	words   []int32
}

func newTally(words int) *tally { return &tally{weights: make([]float32, words)} }

// add takes a weight above 0.
func (t *tally) add(word int32, weight float32) {
	if t.weights[word] == 0 {
		t.words = append(t.words, word)
	}
	t.weights[word] += weight
}

func (t *tally) raise(word int32, weight float32) {
	if weight > t.weights[word] {
		t.add(word, weight-t.weights[word])
	}
}

func (t *tally) clear() {
	for _, word := range t.words {
		t.weights[word] = 0
	}
	t.words = t.words[:0]
}

// best returns the n words with the highest scores, which are above 0. Among equals, the first that was added comes first.
func (t *tally) best(n int, score func(word int32, weight float32) float32) []Guess {
	var least float32
	best := make([]Guess, 0, min(n, len(t.words)))
	for _, word := range t.words {
		if s := score(word, t.weights[word]); s > least {
			best = best[:min(len(best)+1, n)]
			at := len(best) - 1
			for ; at > 0 && best[at-1].Weight < s; at-- {
				best[at] = best[at-1]
			}
			if best[at] = (Guess{word, s}); len(best) == n {
				least = best[n-1].Weight
			}
		}
	}
	return best
}

// merge uses an empty tally to add up guesses by word, and returns the n weightiest.
func (t *tally) merge(guesses []Guess, n int) []Guess {
	defer t.clear()
	for _, g := range guesses {
		t.add(g.Word, g.Weight)
	}
	return t.best(n, byWeight)
}

func byWeight(_ int32, weight float32) float32 { return weight }
