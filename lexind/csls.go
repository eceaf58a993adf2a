package lexind

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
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
	spareNeighbours = 2
)

// CSLSOptions say which pairs to find. The zero value gives mutual nearest neighbours.
type CSLSOptions struct {
	K         int       // neighbours in each mean; 0 means DefaultK
	Top       int       // translations for each word; 0 means 1
	Direction Direction // "" means Mutual
	// Words, unless nil, are the only words to translate: target words if the direction is Backward, and else
	// source words. Each is looked up as it is spelled, or failing that in any case. The scores stay the same.
	Words []string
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
	o.K, o.Top = cmp.Or(o.K, DefaultK), cmp.Or(o.Top, 1)
	sources, targets := spaceOf(source), spaceOf(target)
	queries := sources
	if o.Direction == Backward {
		queries = targets
	}
	wanted, err := chosen(ctx, queries, o.Words)
	if err != nil {
		return nil, err
	}
	var matches []match
	err = run(ctx, dev, func(s *session) error {
		s.shows = true
		x, y := s.languages(s.unit(s.upload(sources)), s.unit(s.upload(targets)), o.K)
		matches = s.csls(x, y, o.Direction, o.Top, wanted)
		s.shows = false
		s.warnIfUnmapped(x, y)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(matches) == 0 {
		return nil, errors.New("no two words are each other's nearest: train the vectors on more text, or map them with a larger seed")
	}
	return lexiconOf(matches, sources, targets), nil
}

func lexiconOf(matches []match, sources, targets space) Lexicon {
	lexicon := make(Lexicon, len(matches))
	for i, m := range matches {
		lexicon[i] = Entry{sources.word(int(m.source)), targets.word(int(m.target)), m.score}
	}
	return lexicon
}

func everyWord(int) bool { return true }

// chosen tells which of a space's ids are those of the words.
func chosen(ctx context.Context, sp space, words []string) (func(id int) bool, error) {
	if words == nil {
		return everyWord, nil
	}
	index, wanted := indexOf(sp), make([]bool, len(sp.rows))
	var missing []string
	for _, word := range words {
		if id, found := index.find(word); found {
			wanted[id] = true
		} else {
			missing = append(missing, word)
		}
	}
	if len(missing) == len(words) {
		return nil, fault.Input("none of the %d chosen words has a vector", len(words))
	}
	if missing != nil {
		progress.Warnf(ctx, "%d of the %d chosen words have no vector, among them %q", len(missing), len(words), missing[0])
	}
	return func(id int) bool { return wanted[id] }, nil
}

// A language is vectors of unit length, with what the first pass learnt of them.
type language struct {
	vectors native.Matrix
	nearest lists     // by cosine
	penalty []float32 // r/2, so that a word ranks the other language by cos - penalty
}

func (l language) words() int { return l.vectors.Rows() }

// languages makes the first pass, for neighbourhoods of k words.
func (s *session) languages(source, target native.Matrix, k int) (x, y language) {
	m, n := source.Rows(), target.Rows()
	x = language{source, emptyLists(m, min(k+spareNeighbours, n)), make([]float32, m)}
	y = language{target, emptyLists(n, min(k+spareNeighbours, m)), make([]float32, n)}
	s.search("finding neighbours", party{vectors: source, lists: x.nearest}, party{vectors: target, lists: y.nearest})
	for _, l := range []language{x, y} {
		k := min(k, l.nearest.k)
		for word := range l.penalty {
			cosines, _ := l.nearest.of(word)
			var sum float64
			for _, c := range cosines[:k] {
				sum += float64(c)
			}
			l.penalty[word] = float32(sum / float64(2*k))
		}
	}
	return x, y
}

// A match is a source word, a target word and their score.
type match struct {
	source, target int32
	score          float32
}

func (m match) swapped() match { return match{m.target, m.source, m.score} }

func (s *session) csls(x, y language, direction Direction, top int, wanted func(word int) bool) []match {
	switch direction {
	case Forward:
		return s.forward(x, y, top, wanted)
	case Backward:
		return s.backward(x, y, top, wanted)
	}
	return s.mutual(x, y, top, s.forward(x, y, top, wanted))
}

func (s *session) forward(x, y language, top int, wanted func(word int) bool) []match {
	best := s.best(x, y, top, wanted)
	if s.err() != nil {
		return nil
	}
	matches := make([]match, 0, len(best.ids))
	for word := range x.words() {
		scores, ids := best.of(word)
		for at := 0; at < best.k && wanted(word); at++ {
			matches = append(matches, match{int32(word), ids[at], 2 * (scores[at] - x.penalty[word])})
		}
	}
	return matches
}

func (s *session) backward(x, y language, top int, wanted func(word int) bool) []match {
	matches := s.forward(y, x, top, wanted)
	for i, m := range matches {
		matches[i] = m.swapped()
	}
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(b.score, a.score), cmp.Compare(a.target, b.target))
	})
	return matches
}

// mutual keeps the forward matches that are backward ones too.
func (s *session) mutual(x, y language, top int, forward []match) []match {
	named := make([]bool, y.words())
	for _, m := range forward {
		named[m.target] = true
	}
	best := s.best(y, x, top, func(word int) bool { return named[word] })
	return slices.DeleteFunc(forward, func(m match) bool {
		_, sources := best.of(int(m.target))
		return !slices.Contains(sources, m.source)
	})
}
