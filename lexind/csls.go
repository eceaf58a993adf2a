package lexind

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
)

// A Direction says whose neighbours make a lexicon.
type Direction string

// The directions.
const (
	Mutual   Direction = "mutual"   // pairs that are both forward and backward
	Forward  Direction = "forward"  // each source word's best targets
	Backward Direction = "backward" // each target word's best sources
)

const (
	// DefaultK is the usual size of a word's neighbourhood.
	DefaultK = 10
	// MaxNeighbours limits K and Top.
	MaxNeighbours = 1000

	// spareNeighbours lengthen the lists of the first pass, so that fewer words need a second.
	spareNeighbours = 5
)

// CSLSOptions say which pairs to find. The zero value gives mutual nearest neighbours.
type CSLSOptions struct {
	K         int       // neighbours in each mean; 0 means DefaultK
	Top       int       // translations for each word; 0 means 1
	Direction Direction // "" means Mutual
}

// Check reports options that CSLS would refuse.
func (o CSLSOptions) Check() error {
	switch {
	case o.K < 0 || o.K > MaxNeighbours:
		return fault.Input("k is %d: the limit is 1 to %d", o.K, MaxNeighbours)
	case o.Top < 0 || o.Top > MaxNeighbours:
		return fault.Input("top is %d: the limit is 1 to %d", o.Top, MaxNeighbours)
	case !slices.Contains([]Direction{"", Mutual, Forward, Backward}, o.Direction):
		return fault.Input("unknown direction %q: use mutual, forward or backward", o.Direction)
	}
	return nil
}

// CSLS pairs the words of two mapped spaces by cross-domain similarity local scaling (Conneau et al. 2018):
//
//	score(x, y) = 2 cos(x, y) - r(x) - r(y)
//
// where r is a word's mean cosine to its K nearest words of the other language. The search is exact and covers
// every word whose vector is not zero; K and Top shrink to fit a small vocabulary, and ties go to the earlier
// word. Entries come in the order of the source words, each word's best first.
func CSLS(ctx context.Context, dev *native.Device, source, target *vectors.Vectors, o CSLSOptions) (Lexicon, error) {
	if err := cmp.Or(o.Check(), checkSpaces(source, target)); err != nil {
		return nil, err
	}
	o = CSLSOptions{cmp.Or(o.K, DefaultK), cmp.Or(o.Top, 1), cmp.Or(o.Direction, Mutual)}
	lexicon, err := newSearcher(dev).csls(ctx, spaceOf(source), spaceOf(target), o)
	if err == nil && len(lexicon) == 0 {
		return nil, errors.New("no two words are each other's nearest: train the vectors on more text, or map them with a larger seed")
	}
	return lexicon, err
}

// A language is a space with what the first pass learnt of it.
type language struct {
	space
	nearest lists     // by cosine
	penalty []float32 // r/2, so that a word ranks the other language by cos - penalty
}

func newLanguage(sp space, nearest lists, k int) language {
	l := language{sp, nearest, make([]float32, len(sp.rows))}
	k = min(k, nearest.k)
	for word := range l.penalty {
		cosines, _ := nearest.of(word)
		var sum float64
		for _, c := range cosines[:k] {
			sum += float64(c)
		}
		l.penalty[word] = float32(sum / float64(2*k))
	}
	return l
}

// A match is a source word, a target word and their score.
type match struct {
	source, target int
	score          float32
}

func (e searcher) csls(ctx context.Context, source, target space, o CSLSOptions) (Lexicon, error) {
	k := o.K + o.Top + spareNeighbours
	ofX, ofY, err := e.search(ctx, "finding neighbours", party{space: source, k: min(k, len(target.rows))}, party{space: target, k: min(k, len(source.rows))})
	if err != nil {
		return nil, err
	}
	x, y := newLanguage(source, ofX, o.K), newLanguage(target, ofY, o.K)
	if err := e.warnIfUnmapped(ctx, x, y); err != nil {
		return nil, err
	}
	var matches []match
	switch o.Direction {
	case Forward:
		matches, err = e.forward(ctx, x, y, o.Top)
	case Backward:
		matches, err = e.backward(ctx, x, y, o.Top)
	default:
		matches, err = e.mutual(ctx, x, y, o.Top)
	}
	lexicon := make(Lexicon, len(matches))
	for i, m := range matches {
		lexicon[i] = Entry{x.word(m.source), y.word(m.target), m.score}
	}
	return lexicon, err
}

func (e searcher) forward(ctx context.Context, x, y language, top int) ([]match, error) {
	best, err := e.best(ctx, x, y, top, func(int) bool { return true })
	if err != nil {
		return nil, err
	}
	matches := make([]match, len(best.ids))
	for at, id := range best.ids {
		word := at / best.k
		matches[at] = match{word, int(id), 2 * (best.scores[at] - x.penalty[word])}
	}
	return matches, nil
}

func (e searcher) backward(ctx context.Context, x, y language, top int) ([]match, error) {
	matches, err := e.forward(ctx, y, x, top)
	for i, m := range matches {
		matches[i] = match{m.target, m.source, m.score}
	}
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(b.score, a.score), cmp.Compare(a.target, b.target))
	})
	return matches, err
}

func (e searcher) mutual(ctx context.Context, x, y language, top int) ([]match, error) {
	matches, err := e.forward(ctx, x, y, top)
	if err != nil {
		return nil, err
	}
	chosen := make([]bool, len(y.rows))
	for _, m := range matches {
		chosen[m.target] = true
	}
	best, err := e.best(ctx, y, x, top, func(word int) bool { return chosen[word] })
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(matches, func(m match) bool {
		_, sources := best.of(m.target)
		return !slices.Contains(sources, int32(m.source))
	}), nil
}
