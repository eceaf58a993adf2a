package lexind

import (
	"context"
	"maps"
	"slices"

	"github.com/godali/godali/internal/fault"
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
	given := translations(lexicon)
	covered, err := coveredWords(gold, "has its source word in the lexicon", func(source, _ string) bool { return given[source] != nil })
	if err != nil {
		return Evaluation{}, err
	}
	return evaluate(given, covered, gold, seed), nil
}

// EvaluateSpaces scores two mapped spaces as MUSE does (Conneau et al. 2018). A word is translated by forward [CSLS]
// with K = 10, and is covered if it and one of its gold translations have vectors. Of words that differ only in case,
// the first stands for all. The seed may be nil. It is an error if no word is covered.
func EvaluateSpaces(ctx context.Context, dev *native.Device, source, target *vectors.Vectors, gold, seed Lexicon) (Evaluation, error) {
	if err := checkSpaces(dev.Info().Threads, source, target); err != nil {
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
	return evaluate(translations(lexicon), covered, gold, seed), nil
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

// translations lists the distinct targets of each source, folded and in order.
func translations(l Lexicon) map[string][]string {
	targets, seen := make(map[string][]string, len(l)), make(map[[2]string]bool, len(l))
	for _, e := range l {
		if pair := [2]string{fold(e.Source), fold(e.Target)}; !seen[pair] {
			seen[pair], targets[pair[0]] = true, append(targets[pair[0]], pair[1])
		}
	}
	return targets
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

// A verdict is how one gold source word fared.
type verdict struct {
	covered, inSeed bool
	rank            int // of its first right translation, from 1; 0 if there is none
}

func evaluate(given map[string][]string, covered map[string]bool, gold, seed Lexicon) Evaluation {
	var all, unlike []verdict
	seeded := translations(seed)
	for word, right := range translations(gold) {
		rank := 1 + slices.IndexFunc(given[word], func(target string) bool { return slices.Contains(right, target) })
		v := verdict{covered[word], seeded[word] != nil, rank}
		all = append(all, v)
		if !slices.ContainsFunc(right, func(target string) bool { return spelledAlike(word, target) }) {
			unlike = append(unlike, v)
		}
	}
	return Evaluation{All: figuresOf(all, seed != nil), Unlike: figuresOf(unlike, seed != nil)}
}

func figuresOf(verdicts []verdict, hasSeed bool) Figures {
	count := func(holds func(verdict) bool) (n int) {
		for _, v := range verdicts {
			if holds(v) {
				n++
			}
		}
		return n
	}
	within := func(ranks int) int { return count(func(v verdict) bool { return v.rank > 0 && v.rank <= ranks }) }
	percent := func(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

	f := Figures{Words: len(verdicts), Covered: count(func(v verdict) bool { return v.covered })}
	f.Coverage, f.Accuracy = percent(f.Covered, f.Words), percent(within(1), f.Words)
	f.P1, f.P5, f.P10 = percent(within(1), f.Covered), percent(within(5), f.Covered), percent(within(evaluatedRanks), f.Covered)
	if hasSeed {
		f.InSeed = new(count(func(v verdict) bool { return v.inSeed }))
	}
	return f
}

func spelledAlike(a, b string) bool {
	x, y := []rune(a), []rune(b)
	return 2*levenshtein(x, y) <= max(len(x), len(y))
}

// levenshtein is the fewest insertions, deletions and replacements of a character that turn x into y.
func levenshtein(x, y []rune) int {
	row := make([]int, len(y)+1) // from the part of x so far to each prefix of y
	for j := range row {
		row[j] = j
	}
	for i := range x {
		diagonal := row[0]
		row[0]++
		for j := range y {
			if x[i] != y[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(y)]
}
