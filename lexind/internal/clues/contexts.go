package clues

import (
	"context"
	"slices"
)

// A word has three profiles: of the words just before it, just after it, and anywhere in its sentences.
const (
	before = iota
	after
	around
	profileKinds
)

const (
	profileStems = 64 // that a profile keeps, the weightiest
	stemUsers    = 64 // words that a stem leads to, those in whose profiles it weighs most
	stemGuesses  = 4  // translations that a stem keeps
	// leastSentences must hold a word for its profile alone to make it a candidate.
	leastSentences = 3
)

// profiles say what company each word keeps in the monolingual texts, by the stems of the other words.
type profiles struct {
	of    [profileKinds][][]Guess // by word, at unit length
	users [][]Guess               // by stem
}

func unit(guesses []Guess) []Guess {
	var square float32
	for _, g := range guesses {
		square += g.Weight * g.Weight
	}
	for i := range guesses {
		guesses[i].Weight /= sqrt(square)
	}
	return guesses
}

// profile weighs a neighbour by its count and rarity, and the rest of a sentence by mutual information.
func (l *Language) profile(ctx context.Context) (p profiles) {
	n := len(l.Words)
	counts, total := make([]float32, n), float32(1)
	for word, holders := range l.holders {
		counts[l.stem[word]] += float32(len(holders))
		total += float32(len(holders))
	}
	var met [profileKinds]*tally
	for kind := range met {
		met[kind], p.of[kind] = newTally(n), make([][]Guess, n)
	}
	p.users = make([][]Guess, n)
	for word := 0; word < n && ctx.Err() == nil; word++ {
		var others float32
		for _, holder := range l.holders[word] {
			sentence := l.sentences[holder]
			at := slices.Index(sentence, int32(word))
			for i, other := range sentence {
				switch i {
				case at:
					continue
				case at - 1:
					met[before].add(l.stem[other], 1)
				case at + 1:
					met[after].add(l.stem[other], 1)
				}
				met[around].add(l.stem[other], 1)
			}
			others += float32(len(sentence) - 1)
		}
		for kind, t := range met {
			p.of[kind][word] = unit(t.best(profileStems, func(stem int32, times float32) float32 {
				if kind == around {
					return log(1+times) * log(times*total/(others*(counts[stem]+5)))
				}
				return sqrt(times * log(total/counts[stem]))
			}))
			t.clear()
		}
		if len(l.holders[word]) >= leastSentences {
			for _, g := range p.of[around][word] {
				p.users[g.Word] = append(p.users[g.Word], Guess{int32(word), g.Weight})
			}
		}
	}
	for stem, users := range p.users {
		p.users[stem] = Best(users, stemUsers)
	}
	return p
}

// translateStems gives each stem the stems that its words translate as, the domains' frequent words above all.
func translateStems(from, to *Language, beliefs Beliefs) Beliefs {
	stems := make(Beliefs, len(beliefs))
	for word, guesses := range beliefs {
		if count := from.InDomain(int32(word)); count > 0 {
			for _, g := range guesses {
				stems[from.stem[word]] = append(stems[from.stem[word]], Guess{to.stem[g.Word], count * g.Weight})
			}
		}
	}
	sums := newTally(len(to.Words))
	for stem, guesses := range stems {
		stems[stem] = unit(sums.merge(guesses, stemGuesses))
	}
	return stems
}

// contexts translate one word's profiles, to compare them with those of the other language (Rapp 1999).
type contexts struct {
	from, to   *Language
	stems      Beliefs
	translated [profileKinds]*tally
	hits       *tally
	closest    float32 // the highest cosine of the words that were suggested
}

func newContexts(from, to *Language, stems Beliefs) *contexts {
	n := len(to.Words)
	return &contexts{from: from, to: to, stems: stems, translated: [...]*tally{newTally(n), newTally(n), newTally(n)}, hits: newTally(n)}
}

// find turns to a word, and appends the words that keep the most similar company.
func (c *contexts) find(suggestions []int32, word int32) []int32 {
	for kind, t := range c.translated {
		t.clear()
		for _, stem := range c.from.profiles.of[kind][word] {
			for _, g := range c.stems[stem.Word] {
				t.add(g.Word, stem.Weight*g.Weight)
			}
		}
		var square float32
		for _, stem := range t.words {
			square += t.weights[stem] * t.weights[stem]
		}
		for _, stem := range t.words {
			t.weights[stem] /= sqrt(square)
		}
	}
	for _, stem := range c.translated[around].best(profileStems/2, byWeight) {
		for _, g := range c.to.profiles.users[stem.Word] {
			c.hits.add(g.Word, stem.Weight*g.Weight)
		}
	}
	c.closest = 0
	for _, g := range c.hits.best(6, byWeight) {
		suggestions, c.closest = append(suggestions, g.Word), max(c.closest, c.cosine(around, g.Word))
	}
	c.hits.clear()
	return suggestions
}

func (c *contexts) cosine(kind int, t int32) (sum float32) {
	if translated := c.translated[kind]; len(translated.words) > 0 {
		for _, g := range c.to.profiles.of[kind][t] {
			sum += g.Weight * translated.weights[g.Word]
		}
	}
	return sum
}

const contextClues = 4

func (c *contexts) clues(dst []float32, t int32) []float32 {
	cosine := c.cosine(around, t)
	return append(dst, 3*sqrt(c.cosine(before, t)), 3*sqrt(c.cosine(after, t)), 3*sqrt(cosine), 2*cosine/(max(cosine, c.closest)+0.02))
}
