package clues

import (
	"context"
	"math"
	"slices"

	"github.com/godali/godali/internal/parallel"
)

const (
	// searchBudget is how many places in the index one sentence may visit, starting with its rarest words.
	searchBudget = 3000
	shortlist    = 16 // sentences that are then compared word by word
	matchesKept  = 3
	// doubt is added to the weight of a pair of sentences, so that short ones match less surely.
	doubt        = 8
	leastGap     = 0.004
	sentenceGaps = 64 // that are kept, the weightiest
	wordGaps     = 24
)

// Gaps say which words stand in for each other in similar sentences. Texts of one domain repeat their phrases,
// even when they are not translations; where two sentences match but for a word, those words may match too.
type Gaps struct {
	guesses [2][][]Guess // for each language's words, the commonest stand-ins
	totals  [2][]float32
}

// An index weighs a language's words and sentences.
type index struct {
	*Language
	rarity []float32 // by word
	weight []float32 // by sentence: the sum of its words' rarities
}

func newIndex(l *Language) *index {
	x := &index{l, make([]float32, len(l.Words)), make([]float32, len(l.sentences))}
	for word, holders := range x.holders {
		x.rarity[word] = log(float32(len(l.sentences)+2) / float32(len(holders)+1))
	}
	for n, sentence := range l.sentences {
		for _, word := range sentence {
			x.weight[n] += x.rarity[word]
		}
	}
	return x
}

// FindGaps matches each monolingual sentence with those of the other language that are nearest to being its translation.
func FindGaps(ctx context.Context, threads int, languages [2]*Language, beliefs [2]Beliefs) *Gaps {
	indexes := [2]*index{newIndex(languages[0]), newIndex(languages[1])}
	bonds := [2]Beliefs{bondsOf(beliefs[0], beliefs[1]), bondsOf(beliefs[1], beliefs[0])}
	var matches [2][][]int32 // for each sentence, those of the other language that either one chose
	for side, x := range indexes {
		matches[side] = make([][]int32, len(x.sentences))
		parallel.For(ctx, threads, len(x.sentences), func(int) func(int) {
			m := newMatcher(x, indexes[1-side], bonds[side])
			return func(n int) { matches[side][n] = m.nearest(n) }
		})
	}
	for n, sources := range matches[1] {
		for _, source := range sources {
			matches[0][source] = append(matches[0][source], int32(n))
		}
	}
	found := make([][]gap, len(matches[0]))
	parallel.For(ctx, threads, len(found), func(int) func(int) {
		m := newMatcher(indexes[0], indexes[1], bonds[0])
		var gaps []gap
		return func(n int) {
			m.load(n)
			slices.Sort(matches[0][n])
			gaps = gaps[:0]
			for _, other := range slices.Compact(matches[0][n]) {
				gaps = m.appendGaps(gaps, other)
			}
			found[n] = weightiest(gaps)
		}
	})
	g := new(Gaps)
	for side, l := range languages {
		g.guesses[side], g.totals[side] = make([][]Guess, len(l.Words)), make([]float32, len(l.Words))
		for _, gaps := range found {
			for _, gap := range gaps {
				word := gap.words[side]
				g.guesses[side][word] = append(g.guesses[side][word], Guess{gap.words[1-side], gap.weight})
				g.totals[side][word] += gap.weight
			}
		}
		sums := newTally(len(languages[1-side].Words))
		for word, guesses := range g.guesses[side] {
			g.guesses[side][word] = sums.merge(guesses, wordGaps)
		}
	}
	return g
}

// bondsOf gives each word those that it is believed to translate, in either direction, with a strength of up to 1.
func bondsOf(forward, backward Beliefs) Beliefs {
	bonds := make(Beliefs, len(forward))
	strength := func(p float32) float32 { return min(1, sqrt(1.5*p)) }
	for word, guesses := range forward {
		for _, g := range guesses {
			if p := max(g.Weight, Of(backward[g.Word], int32(word))); p > 0.05 {
				bonds[word] = append(bonds[word], Guess{g.Word, strength(p)})
			}
		}
	}
	for other, guesses := range backward {
		for _, g := range believed(guesses) {
			if len(bonds[g.Word]) < 16 && Of(bonds[g.Word], int32(other)) == 0 {
				bonds[g.Word] = append(bonds[g.Word], Guess{int32(other), strength(g.Weight)})
			}
		}
	}
	return bonds
}

type gap struct {
	words  [2]int32
	weight float32
}

// weightiest copies up to sentenceGaps of them.
func weightiest(gaps []gap) []gap {
	if len(gaps) <= sentenceGaps {
		return slices.Clone(gaps)
	}
	order := make([]uint64, len(gaps)) // a weight above its place: whole numbers sort several times faster
	for i, g := range gaps {
		order[i] = uint64(math.Float32bits(g.weight))<<32 | uint64(i)
	}
	slices.Sort(order)
	kept := make([]gap, sentenceGaps)
	for i, key := range order[len(order)-sentenceGaps:] {
		kept[i] = gaps[uint32(key)]
	}
	return kept
}

// A cover is how well a word is translated in the other sentence.
type cover struct {
	best, second float32
	by           int // the place of the best
}

func (c *cover) offer(strength float32, by int) {
	if strength > c.best {
		*c = cover{strength, c.best, by}
	} else {
		c.second = max(c.second, strength)
	}
}

// without is how much of the word is left untranslated once the word at that place is set aside.
func (c cover) without(place int) float32 {
	if c.by == place {
		return 1 - c.second
	}
	return 1 - c.best
}

// A matcher compares one sentence at a time with those of the other language.
type matcher struct {
	own, other *index
	bonds      Beliefs
	n          int
	wanted     *tally    // the translations of its words
	bonded     [][]Guess // by such a word: the places that it translates
	hits       *tally    // by sentence
	covers     [2][maxSentenceWords]cover
}

func newMatcher(own, other *index, bonds Beliefs) *matcher {
	return &matcher{
		own: own, other: other, bonds: bonds,
		wanted: newTally(len(other.Words)), bonded: make([][]Guess, len(other.Words)), hits: newTally(len(other.sentences)),
	}
}

func (m *matcher) load(n int) {
	for _, word := range m.wanted.words {
		m.bonded[word] = m.bonded[word][:0]
	}
	m.wanted.clear()
	m.n = n
	for place, word := range m.own.sentences[n] {
		for _, bond := range m.bonds[word] {
			m.wanted.raise(bond.Word, bond.Weight)
			m.bonded[bond.Word] = append(m.bonded[bond.Word], Guess{int32(place), bond.Weight})
		}
	}
}

// compare fills the covers, and returns the weight of both sentences' words that are translated, and that of them all.
func (m *matcher) compare(other int32) (covered, total float32) {
	own := m.own.sentences[m.n]
	clear(m.covers[0][:len(own)])
	for j, word := range m.other.sentences[other] {
		m.covers[1][j] = cover{}
		for _, bond := range m.bonded[word] {
			m.covers[0][bond.Word].offer(bond.Weight, j)
			m.covers[1][j].offer(bond.Weight, int(bond.Word))
		}
		covered += m.covers[1][j].best * m.other.rarity[word]
	}
	for i, word := range own {
		covered += m.covers[0][i].best * m.own.rarity[word]
	}
	return covered, m.own.weight[m.n] + m.other.weight[other] + doubt
}

func (m *matcher) nearest(n int) (sentences []int32) {
	m.load(n)
	budget := searchBudget
	for _, g := range m.wanted.best(64, func(word int32, strength float32) float32 { return strength * m.other.rarity[word] }) {
		if holders := m.other.holders[g.Word]; len(holders) <= budget {
			budget -= len(holders)
			for _, other := range holders {
				m.hits.add(other, g.Weight)
			}
		}
	}
	own := m.own.weight[n]
	likely := m.hits.best(shortlist, func(other int32, hits float32) float32 { return hits / (own + max(own, m.other.weight[other])) })
	m.hits.clear()
	for i, g := range likely {
		covered, total := m.compare(g.Word)
		likely[i].Weight = covered / total
	}
	for _, g := range Best(likely, matchesKept) {
		sentences = append(sentences, g.Word)
	}
	return sentences
}

// appendGaps weighs each pair of words by how well the sentences match without them, so that no belief confirms itself.
func (m *matcher) appendGaps(gaps []gap, other int32) []gap {
	covered, total := m.compare(other)
	sources, targets := m.own.sentences[m.n], m.other.sentences[other]
	for i, s := range sources {
		for j, t := range targets {
			a, b := m.covers[0][i], m.covers[1][j]
			weight := a.without(j) * b.without(i)
			if weight < 0.1 {
				continue
			}
			x, y := m.own.rarity[s], m.other.rarity[t]
			rest := (covered - a.best*x - b.best*y) / (total - x - y)
			if weight *= rest * rest * rest * rest; weight > leastGap {
				gaps = append(gaps, gap{[2]int32{s, t}, weight})
			}
		}
	}
	return gaps
}

const gapClues = 4

// clues appends how often t stands in for s, a word of that side.
func (g *Gaps) clues(dst []float32, side int, s, t int32) []float32 {
	guesses := g.guesses[side][s]
	weight, most := max(Of(guesses, t), Of(g.guesses[1-side][t], s)), float32(0)
	if len(guesses) > 0 {
		most = guesses[0].Weight
	}
	return append(dst, log(1+20*weight)/2, 2*weight/(most+0.05), 3*sqrt(weight/(g.totals[side][s]+0.1)), 3*sqrt(weight/(g.totals[1-side][t]+0.1)))
}
