package adapt

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"unicode"

	"github.com/godali/godali/internal/analysis"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/lexind"
)

const (
	// minConfidence is the score below which a row of the default lexicon is mostly wrong, as one drug's name for another's.
	minConfidence = 0.05
	// useExponent flattens the counts of source words, so that the rare ones are drawn too.
	useExponent = 0.75

	minPart          = 3  // letters of either part of a compound
	maxLink          = 2  // letters between the parts, as the s of Anwendungsgebiet
	maxCompound      = 40 // letters of the whole
	partTranslations = 3
	maxCompoundWords = 100_000 // the commonest, which bounds the table
)

// choices lists what case-folded target text may become.
type choices map[string][]choice

// A choice is a source word in its usual spelling.
type choice struct {
	word string
	upTo float64 // the sum of its weight and those before it
}

func (c choices) add(target, source string, weight float64) {
	others := c[target]
	if len(others) > 0 {
		weight += others[len(others)-1].upTo
	}
	c[target] = append(others, choice{source, weight})
}

// draw picks a source word by its weight. Without one it returns the target.
func (c choices) draw(target string, random *rand.Rand) (source string, known bool) {
	list, i := c[token.Fold(target)], 0
	if len(list) == 0 {
		return target, false
	}
	if len(list) > 1 {
		x := random.Float64() * list[len(list)-1].upTo
		i = sort.Search(len(list)-1, func(i int) bool { return list[i].upTo > x })
	}
	return list[i].word, true
}

// bestByTarget takes each target word's highest-scoring row, the first among equals.
// It ignores rows that would change a number or a punctuation mark.
func bestByTarget(lexicon lexind.Lexicon) map[string]lexind.Entry {
	best := map[string]lexind.Entry{}
	for _, e := range lexicon {
		if old, ok := best[e.Target]; (!ok || e.Score > old.Score) && mayTranslate(e.Source, e.Target) {
			best[e.Target] = e
		}
	}
	return best
}

// sourceChoices gives each target word its best source word, by [bestByTarget]. Given the uses of words in the domain's source text, it adds
// every used word whose own best translation is that target. The pseudo pairs then show the forms and synonyms that the domain has.
func sourceChoices(lexicon lexind.Lexicon, best map[string]lexind.Entry, uses analysis.Vocabulary) choices {
	bestOfSource, words := bestByTarget(inverted(lexicon)), choices{}
	for _, e := range lexicon {
		weight := 0.0
		if n := uses.Count(e.Source); n > 0 && bestOfSource[e.Source].Source == e.Target && mayTranslate(e.Source, e.Target) {
			weight = math.Pow(float64(n), useExponent)
		}
		if weight == 0 && e != best[e.Target] {
			continue
		}
		words.add(e.Target, e.Source, max(weight, 0.5)*float64(e.Score)*float64(e.Score))
	}
	return words
}

// dropDoubtful leaves out the target words whose best row is doubtful, which are then copied.
func (c choices) dropDoubtful(best map[string]lexind.Entry) {
	for target, e := range best {
		if e.Score < minConfidence {
			delete(c, target)
		}
	}
}

// compoundChoices finds the words of the domain's source text that consist of two words of the lexicon, and makes
// each a choice for its parts' translations in a row: Nierenfunktion for "kidney function" and "renal function".
func compoundChoices(lexicon lexind.Lexicon, uses analysis.Vocabulary) choices {
	rows, compounds := map[string][]lexind.Entry{}, choices{}
	for _, e := range lexicon { // a word's best rows come first
		if len(rows[e.Source]) < partTranslations && isWord(e.Target) {
			rows[e.Source] = append(rows[e.Source], e)
		}
	}
	words := slices.SortedFunc(slices.Values(uses.Words()), func(a, b string) int { return cmp.Or(cmp.Compare(uses.Count(b), uses.Count(a)), cmp.Compare(a, b)) })
	words = words[:min(len(words), maxCompoundWords)]
	slices.Sort(words)
	for _, word := range words {
		letters := []rune(word)
		if len(letters) > maxCompound {
			continue
		}
		for cut := minPart; cut <= len(letters)-minPart; cut++ {
			for _, second := range rows[string(letters[cut:])] {
				for end := cut; end >= max(cut-maxLink, minPart); end-- {
					for _, first := range rows[string(letters[:end])] {
						compounds.add(first.Target+" "+second.Target, word, math.Pow(float64(uses.Count(word)), useExponent)*float64(first.Score*second.Score))
					}
				}
			}
		}
	}
	return compounds
}

var noSeparators = strings.NewReplacer(".", "", ",", "")

func mayTranslate(source, target string) bool {
	if isWord(target) {
		return strings.ContainsFunc(source, unicode.IsLetter)
	}
	return token.IsNumber(target) && noSeparators.Replace(source) == noSeparators.Replace(target)
}
