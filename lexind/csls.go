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
	q, err := newQuery(ctx, source, target, o)
	if err != nil {
		return nil, err
	}
	var matches []match
	err = run(ctx, dev, func(s *session) error {
		s.shows = true
		x, y := s.languages(s.unit(s.upload(q.sources)), s.unit(s.upload(q.targets)), q.K)
		matches = s.csls(x, y, q.Direction, q.Top, q.wanted)
		s.shows = false
		s.warnIfUnmapped(x, y)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return q.lexicon(matches)
}

// A query is what CSLS is asked, checked and with its defaults filled in.
type query struct {
	CSLSOptions
	sources, targets space
	wanted           func(word int) bool
}

func newQuery(ctx context.Context, source, target *vectors.Vectors, o CSLSOptions) (q query, err error) {
	if err := cmp.Or(o.Check(), checkSpaces(source, target)); err != nil {
		return q, err
	}
	o.K, o.Top, o.Direction = cmp.Or(o.K, DefaultK), cmp.Or(o.Top, 1), cmp.Or(o.Direction, Mutual)
	q = query{CSLSOptions: o, sources: spaceOf(source), targets: spaceOf(target)}
	asked := q.sources
	if o.Direction == Backward {
		asked = q.targets
	}
	q.wanted, err = chosen(ctx, asked, o.Words)
	return q, err
}

func (q query) lexicon(matches []match) (Lexicon, error) {
	if len(matches) == 0 {
		return nil, errors.New("no two words are each other's nearest: train the vectors on more text, or map them with a larger seed")
	}
	return lexiconOf(matches, q.sources, q.targets), nil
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
	xLists, yLists := nearestLists(m, n, k), nearestLists(n, m, k)
	s.search("finding neighbours", party{vectors: source, lists: xLists}, party{vectors: target, lists: yLists})
	return newLanguage(source, xLists, k), newLanguage(target, yLists, k)
}

// nearestLists are the first pass's lists for some words, among so many others.
func nearestLists(words, others, k int) lists {
	return emptyLists(words, min(k+spareNeighbours, others))
}

func newLanguage(vectors native.Matrix, nearest lists, k int) language {
	l := language{vectors, nearest, make([]float32, vectors.Rows())}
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
	return turnedRound(s.forward(y, x, top, wanted))
}

// turnedRound makes matches from target to source into the same from source to target, in a lexicon's order.
func turnedRound(matches []match) []match {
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
	return agreed(forward, s.forward(y, x, top, func(word int) bool { return named[word] }))
}

// agreed keeps the forward matches that are among the reverse ones, which go from target to source and come by target.
func agreed(forward, reverse []match) []match {
	return slices.DeleteFunc(forward, func(m match) bool {
		at, _ := slices.BinarySearchFunc(reverse, m.target, func(r match, target int32) int { return cmp.Compare(r.source, target) })
		for ; at < len(reverse) && reverse[at].source == m.target; at++ {
			if reverse[at].target == m.source {
				return false
			}
		}
		return true
	})
}
