package lexind

import (
	"math"
	"slices"

	"github.com/godali/godali/lexind/internal/clues"
)

const (
	// rankerLinks is how many links the network's opinion of a word counts for. At the end, each use of the word in
	// the domains adds one, up to domainLinks: a few links from other text are often stray, or of another sense.
	rankerLinks = 2
	domainLinks = 30
	guessesKept = 10 // of a word
	// leastGuess is the probability from which a word's further translations enter the lexicon.
	leastGuess = 0.02

	heldShare   = 0.3 // of the words that are fit to learn from
	mostHeld    = 8000
	commonWords = 0.01 // the share of a vocabulary that is too frequent to be held out
)

func totalWeight(guesses []clues.Guess) (total float32) {
	for _, g := range guesses {
		total += g.Weight
	}
	return total
}

func addWeight(guesses []clues.Guess, word int32, weight float32) []clues.Guess {
	at := slices.IndexFunc(guesses, func(g clues.Guess) bool { return g.Word == word })
	if at < 0 {
		return append(guesses, clues.Guess{Word: word, Weight: weight})
	}
	guesses[at].Weight += weight
	return guesses
}

// holdOut picks the words to learn from: those with a clear translation, above all if the domains use them.
func (r *ranking) holdOut() {
	for side, sp := range r.spaces {
		var fit []clues.Guess
		for word := int(commonWords * float64(len(sp.rows))); word < len(sp.rows); word++ {
			links := r.links[side][word]
			if total := totalWeight(links); total >= 3 && clues.IsWord(sp.word(word)) && clues.Best(links, 1)[0].Weight >= 0.4*total {
				odds := float32(1)
				if r.text[side].InDomain(int32(word)) >= 3 {
					odds = 4
				}
				fit = append(fit, clues.Guess{Word: int32(word), Weight: -float32(r.random.ExpFloat64()) / odds})
			}
		}
		for _, g := range clues.Best(fit, min(mostHeld, int(heldShare*float64(len(fit))))) {
			r.held[side][g.Word] = true
		}
	}
}

// believe joins each word's links with the network's ranking. Until the end, a link to or from
// a held-out word is left to the network too.
func (r *ranking) believe(side int, atEnd bool) clues.Beliefs {
	beliefs := make(clues.Beliefs, len(r.links[side]))
	for word, links := range r.links[side] {
		if text := r.text[side].Words[word]; !clues.IsWord(text) {
			if same, found := r.text[1-side].ID(text); found {
				beliefs[word] = []clues.Guess{{Word: same, Weight: 1}}
				continue
			}
		}
		total := totalWeight(links) + rankerLinks
		if atEnd {
			total += min(r.text[side].InDomain(int32(word)), domainLinks)
		}
		guesses := slices.DeleteFunc(slices.Clone(links), func(g clues.Guess) bool {
			return !atEnd && (r.held[side][word] || r.held[1-side][g.Word])
		})
		open := total - totalWeight(guesses)
		for _, g := range r.ranked[side][word] {
			guesses = addWeight(guesses, g.Word, open*g.Weight)
		}
		for _, g := range clues.Best(guesses, guessesKept) {
			beliefs[word] = append(beliefs[word], clues.Guess{Word: g.Word, Weight: g.Weight / total})
		}
	}
	return beliefs
}

// confidence is the geometric mean of a pair's probabilities in the two directions. Neither counts as
// less than a small floor, since a rare form is seldom named back by the common word that translates it.
func confidence(forward, backward float32) float32 {
	const floor = 0.01
	return float32(math.Sqrt(float64(max(forward, floor) * max(backward, floor))))
}

// lexicon lists each source word's likeliest translation, then its others and the words whose likeliest it is.
func (r *ranking) lexicon() (lexicon Lexicon) {
	forward, backward := r.believe(0, true), r.believe(1, true)
	named := make([][]int32, len(forward))
	for t, guesses := range backward {
		if len(guesses) > 0 {
			named[guesses[0].Word] = append(named[guesses[0].Word], int32(t))
		}
	}
	for s, guesses := range forward {
		var rows []clues.Guess
		add := func(t int32) {
			if score := confidence(clues.Of(guesses, t), clues.Of(backward[t], int32(s))); clues.Of(rows, t) == 0 {
				rows = append(rows, clues.Guess{Word: t, Weight: score})
			}
		}
		for i, g := range guesses {
			if i == 0 || g.Weight >= leastGuess {
				add(g.Word)
			}
		}
		for _, t := range named[s] {
			add(t)
		}
		if len(rows) > 1 {
			clues.Best(rows[1:], 0)
		}
		for _, row := range rows {
			score := float32(math.Round(1e4*float64(min(row.Weight, rows[0].Weight))) / 1e4)
			lexicon = append(lexicon, Entry{r.text[0].Words[s], r.text[1].Words[row.Word], score})
		}
	}
	return lexicon
}
