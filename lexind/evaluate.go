package lexind

import (
	"context"
	"maps"
	"slices"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/wordid"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
)

// evaluatedRanks is how many translations of a word are looked at.
const evaluatedRanks = 10

// An Evaluation says how well the source words of a gold dictionary are translated. Case is ignored throughout.
type Evaluation struct {
	All Figures `json:"all"`
	// Unlike has the words that spelling does not give away: turning one into any of its
	// gold translations takes more edits than half the characters of the longer of the two.
	Unlike Figures `json:"unlike"`
}

// Figures describe a set of gold source words. A translation is right if the gold dictionary lists it.
// Shares are in percent, and are 0 where there is nothing to count.
type Figures struct {
	Words    int     `json:"words"`
	InSeed   *int    `json:"in_seed"` // words that are a source in the seed; nil without a seed
	Covered  int     `json:"covered"`
	Coverage float64 `json:"coverage"` // Covered, of Words
	// P1, P5 and P10 are the shares of the covered words with a right translation among their first 1, 5 and 10.
	P1  float64 `json:"p_at_1"`
	P5  float64 `json:"p_at_5"`
	P10 float64 `json:"p_at_10"`
	// Accuracy is the share of all the words, covered or not, whose first translation is right.
	Accuracy float64 `json:"accuracy"`
}

// Evaluate scores a lexicon, in which a word is covered if it has an entry. The seed may be nil.
// It is an error if no word is covered.
func Evaluate(lexicon, gold, seed Lexicon) (Evaluation, error) {
	e := newExam(gold)
	e.mark(lexicon)
	if !slices.ContainsFunc(e.verdicts, func(v verdict) bool { return v.covered }) {
		var given wordid.Vocabulary
		given.AppendIDs(nil, foldedSources(lexicon))
		_, err := coveredWords(gold, "has its source word in the lexicon", func(source, _ string) bool { return given.Find(source) >= 0 })
		return Evaluation{}, err
	}
	return e.evaluation(seed), nil
}

// EvaluateSpaces scores two mapped spaces as MUSE does (Conneau et al. 2018). A word is translated by forward [CSLS]
// with K = 10, and is covered if it and one of its gold translations have vectors. Of words that differ only in case,
// the first stands for all. The seed may be nil. It is an error if no word is covered.
func EvaluateSpaces(ctx context.Context, dev *native.Device, source, target *vectors.Vectors, gold, seed Lexicon) (Evaluation, error) {
	if err := checkSpaces(source, target); err != nil {
		return Evaluation{}, err
	}
	source, inSource := caseless(source)
	target, inTarget := caseless(target)
	covered, err := coveredWords(gold, "has a vector for both words", func(s, t string) bool { return inSource[s] && inTarget[t] })
	if err != nil {
		return Evaluation{}, err
	}
	o := CSLSOptions{K: DefaultK, Top: evaluatedRanks, Direction: Forward, Words: slices.Sorted(maps.Keys(covered))}
	lexicon, err := CSLS(ctx, dev, source, target, o)
	if err != nil {
		return Evaluation{}, err
	}
	e := newExam(gold)
	e.mark(lexicon)
	for id, word := range e.sources.Words {
		e.verdicts[id].covered = covered[word]
	}
	return e.evaluation(seed), nil
}

// caseless folds the words of v and keeps the first vector of each, passing over those that are zero.
// It also returns the set of those words. The values are copied only if some are left out.
func caseless(v *vectors.Vectors) (*vectors.Vectors, map[string]bool) {
	out, has := &vectors.Vectors{Dim: v.Dim, Data: v.Data}, make(map[string]bool, len(v.Words))
	var rows []int
	for row, word := range v.Words {
		if word = fold(word); !has[word] && !isZero(v.Row(row)) {
			has[word], out.Words, rows = true, append(out.Words, word), append(rows, row)
		}
	}
	if len(rows) < len(v.Words) {
		out.Data = make([]float32, len(rows)*v.Dim)
		for i, row := range rows {
			copy(out.Row(i), v.Row(row))
		}
	}
	return out, has
}

// coveredWords returns the folded sources of the gold pairs that are usable, a test which need puts in words.
func coveredWords(gold Lexicon, need string, usable func(source, target string) bool) (map[string]bool, error) {
	covered, swapped := map[string]bool{}, 0
	for _, e := range gold {
		source, target := fold(e.Source), fold(e.Target)
		if usable(source, target) {
			covered[source] = true
		} else if usable(target, source) {
			swapped++
		}
	}
	switch {
	case len(covered) > 0:
		return covered, nil
	case swapped > 0:
		return nil, fault.Input("none of the %d gold pairs %s; %d would if the columns were swapped", len(gold), need, swapped)
	}
	return nil, fault.Input("none of the %d gold pairs %s: check that the languages are the same", len(gold), need)
}
