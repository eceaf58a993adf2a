package lexind

import (
	"context"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/lexind/vectors"
)

// IdenticalWords pairs with itself each word that has a vector in both languages:
// a seed for when there is no other.
func IdenticalWords(source, target *vectors.Vectors) Lexicon {
	var seed Lexicon
	x, y := spaceOf(source), indexOf(spaceOf(target))
	for id := range x.rows {
		if _, found := y.find(x.word(id)); found {
			seed = append(seed, Entry{x.word(id), x.word(id), 1})
		}
	}
	return seed
}

// An index finds the id of a word in a space.
type index struct{ exact, folded map[string]int32 }

func fold(word string) string { return token.Fold(norm.NFC.String(word)) }

func indexOf(sp space) index {
	x := index{make(map[string]int32, len(sp.rows)), make(map[string]int32, len(sp.rows))}
	for id := range slices.Backward(sp.rows) { // so that the first wins
		x.exact[sp.word(id)], x.folded[fold(sp.word(id))] = int32(id), int32(id)
	}
	return x
}

func (x index) find(word string) (id int32, found bool) {
	if id, found = x.exact[word]; !found {
		id, found = x.folded[fold(word)]
	}
	return id, found
}

// lookUp returns each distinct pair of a lexicon whose words both have a vector.
func lookUp(lexicon Lexicon, source, target index) (pairs []match) {
	seen := map[[2]int32]bool{}
	for _, e := range lexicon {
		s, hasSource := source.find(e.Source)
		t, hasTarget := target.find(e.Target)
		if hasSource && hasTarget && !seen[[2]int32{s, t}] {
			seen[[2]int32{s, t}] = true
			pairs = append(pairs, match{s, t, e.Score})
		}
	}
	return pairs
}

// usablePairs looks up a seed, and reports how much of it could be.
func usablePairs(ctx context.Context, source, target space, seed Lexicon) ([]match, error) {
	sourceIndex, targetIndex := indexOf(source), indexOf(target)
	pairs, swapped := lookUp(seed, sourceIndex, targetIndex), lookUp(seed, targetIndex, sourceIndex)
	usable := len(pairs)
	switch {
	case usable == 0 && len(swapped) > 0:
		return nil, fault.Input("none of the %d seed pairs has a vector for both words; %d would if the columns were swapped", len(seed), len(swapped))
	case usable == 0:
		return nil, fault.Input("none of the %d seed pairs has a vector for both words: check that the seed and the vectors are of the same languages", len(seed))
	case len(swapped) > usable:
		progress.Warnf(ctx, "more seed pairs (%d) would be usable if the columns were swapped", len(swapped))
	}
	progress.Logf(ctx, "seed: %d of %d pairs are usable (%.1f%%)", usable, len(seed), 100*float64(usable)/float64(len(seed)))
	if usable < source.Dim {
		progress.Warnf(ctx, "%d seed pairs are too few to fix a mapping of %d dimensions; give a larger seed", usable, source.Dim)
	}
	return pairs, nil
}
