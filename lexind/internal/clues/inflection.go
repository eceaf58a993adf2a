package clues

import (
	"math"
	"slices"
)

const (
	// Two words are forms of one if they have leastRoot letters or more in common, and
	// then go on for fewer than that, and at most maxEnding.
	leastRoot = 3
	maxEnding = 4
	maxForms  = 6 // that a word keeps, the nearest and then the most frequent
	// sureForm is the probability from which a translation shows how endings change.
	sureForm = 0.4
)

func isRoot(root, ending int) bool { return root >= leastRoot && ending <= min(maxEnding, root-1) }

// findForms lists the other forms of each word.
func findForms(letters [][]rune) [][]int32 {
	roots := func(word int) (roots []string) {
		for n := len(letters[word]); isRoot(n, len(letters[word])-n); n-- {
			roots = append(roots, string(letters[word][:n]))
		}
		return roots
	}
	byRoot, forms := map[string][]int32{}, make([][]int32, len(letters))
	for word := range letters {
		for _, root := range roots(word) {
			if words := byRoot[root]; len(words) <= maxForms {
				byRoot[root] = append(words, int32(word))
			}
		}
	}
	for word := range letters {
		for _, root := range roots(word) {
			for _, other := range byRoot[root] {
				if int(other) != word && len(forms[word]) < maxForms && !slices.Contains(forms[word], other) {
					forms[word] = append(forms[word], other)
				}
			}
		}
	}
	return forms
}

// A change is the ending that one form loses and the ending that it gains, to become another.
type change struct{ endings, letters [2]int32 }

func (l *Language) change(a, b int32) (_ change, areForms bool) {
	x, y := l.letters[a], l.letters[b]
	root := commonStart(x, y)
	if a != b && !isRoot(root, max(len(x), len(y))-root) {
		return change{}, false
	}
	m, n := len(x)-root, len(y)-root
	return change{[2]int32{l.ending[m][a], l.ending[n][b]}, [2]int32{int32(m), int32(n)}}, true
}

// An occasion is a change to a word, and the last letter of the word's translation.
type occasion struct {
	change
	last int32
}

// An analogy is how the translation changed on such an occasion.
type analogy struct {
	occasion
	translation change
}

// inflections count analogies, such as Hund : Hunde :: dog : dogs.
type inflections struct {
	from, to  *Language
	beliefs   Beliefs
	occasions map[occasion]float32
	analogies map[analogy]float32
}

func newInflections(from, to *Language, beliefs Beliefs) *inflections {
	f := &inflections{from, to, beliefs, map[occasion]float32{}, map[analogy]float32{}}
	for word, guesses := range beliefs {
		if len(guesses) == 0 || guesses[0].Weight < sureForm || from.Words[word] == to.Words[guesses[0].Word] {
			continue
		}
		for _, form := range from.forms[word] {
			known := believed(beliefs[form])
			if len(known) == 0 {
				continue
			}
			if translation, areForms := to.change(known[0].Word, guesses[0].Word); areForms {
				c, _ := from.change(form, int32(word))
				o := occasion{c, to.ending[1][known[0].Word]}
				f.occasions[o]++
				f.analogies[analogy{o, translation}]++
			}
		}
	}
	return f
}

// A precedent is a translation of another form of a word.
type precedent struct {
	Guess // its weight is lower for a form that differs more
	occasion
}

// precedents appends those of a word, with weights that add up to less than 1.
func (f *inflections) precedents(dst []precedent, word int32) []precedent {
	total := float32(0.2)
	for _, form := range f.from.forms[word] {
		if known := believed(f.beliefs[form]); len(known) > 0 {
			c, _ := f.from.change(form, word)
			nearness := float32(math.Pow(0.7, float64(c.letters[0]+c.letters[1])))
			total += nearness
			for _, g := range known {
				dst = append(dst, precedent{Guess{g.Word, nearness * g.Weight}, occasion{c, f.to.ending[1][g.Word]}})
			}
		}
	}
	for i := range dst {
		dst[i].Weight /= total
	}
	return dst
}

// suggest appends the first precedents and their nearest forms.
func (f *inflections) suggest(suggestions []int32, precedents []precedent) []int32 {
	for _, p := range precedents[:min(len(precedents), 4)] {
		forms := f.to.forms[p.Word]
		suggestions = append(append(suggestions, p.Word), forms[:min(len(forms), 2)]...)
	}
	return suggestions
}

const inflectionClues = 4

// clues appends the weight of the precedents that are t, of those that are a form of it, and of those that lead to it by analogy.
func (f *inflections) clues(dst []float32, precedents []precedent, t int32) []float32 {
	var same, form, analogous float32
	for _, p := range precedents {
		if translation, areForms := f.to.change(p.Word, t); areForms {
			form += p.Weight
			if p.Word == t {
				same += p.Weight
			}
			// One of the count may be this very pair.
			analogous += p.Weight * max(0, f.analogies[analogy{p.occasion, translation}]-1) / (f.occasions[p.occasion] + 2)
		}
	}
	return append(dst, 3*sqrt(same), 3*sqrt(form), 4*sqrt(analogous), 2*analogous/(form+0.02))
}
