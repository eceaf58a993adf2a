package lexind

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/parallel"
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
	q, err := newQuery(ctx, dev.Info().Threads, source, target, o)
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
	threads          int
}

func newQuery(ctx context.Context, threads int, source, target *vectors.Vectors, o CSLSOptions) (q query, err error) {
	if err := cmp.Or(o.Check(), checkSpaces(source, target)); err != nil {
		return q, err
	}
	o.K, o.Top, o.Direction = cmp.Or(o.K, DefaultK), cmp.Or(o.Top, 1), cmp.Or(o.Direction, Mutual)
	q = query{CSLSOptions: o, threads: threads}
	q.sources, q.targets = space{source, nonZeroRows(threads, source)}, space{target, nonZeroRows(threads, target)}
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
	return lexiconOf(q.threads, matches, q.sources, q.targets), nil
}

func lexiconOf(threads int, matches []match, sources, targets space) Lexicon {
	lexicon := make(Lexicon, len(matches))
	parallel.Ranges(threads, len(matches), wordGrain, func(from, to int) {
		for i, m := range matches[from:to] {
			lexicon[from+i] = Entry{sources.word(int(m.source)), targets.word(int(m.target)), m.score}
		}
	})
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
	last    []float32 // the last cosine of each list
}

func (l language) words() int { return l.vectors.Rows() }

// languages makes the first pass, for neighbourhoods of k words.
func (s *session) languages(source, target native.Matrix, k int) (x, y language) {
	m, n := source.Rows(), target.Rows()
	xLists, yLists := nearestLists(s.threads, m, n, k), nearestLists(s.threads, n, m, k)
	s.search("finding neighbours", party{vectors: source, lists: xLists}, party{vectors: target, lists: yLists})
	return s.newLanguage(source, xLists, k), s.newLanguage(target, yLists, k)
}

// nearestLists are the first pass's lists for some words, among so many others.
func nearestLists(threads, words, others, k int) lists {
	return emptyLists(threads, words, min(k+spareNeighbours, others))
}

func (s *session) newLanguage(vectors native.Matrix, nearest lists, k int) language {
	l := language{vectors, nearest, make([]float32, vectors.Rows()), make([]float32, vectors.Rows())}
	k = min(k, nearest.k)
	parallel.Ranges(s.threads, l.words(), wordGrain, func(from, to int) {
		for word := from; word < to; word++ {
			cosines, _ := nearest.of(word)
			var sum float64
			for _, c := range cosines[:k] {
				sum += float64(c)
			}
			l.penalty[word], l.last[word] = float32(sum/float64(2*k)), cosines[len(cosines)-1]
		}
	})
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
		if !best.has(word) {
			continue
		}
		scores, ids := best.of(word)
		for at, id := range ids {
			matches = append(matches, match{int32(word), id, 2 * (scores[at] - x.penalty[word])})
		}
	}
	return matches
}

func (s *session) backward(x, y language, top int, wanted func(word int) bool) []match {
	return turnedRound(s.forward(y, x, top, wanted))
}

// turnedRound makes matches from target to source into the same from source to target, in a lexicon's order.
func turnedRound(matches []match) []match {
	turned, next := make([]match, len(matches)), starts(matches, func(m match) int32 { return m.target })
	for _, m := range matches {
		turned[next[m.target]] = m.swapped()
		next[m.target]++
	}
	from := 0
	for _, to := range next {
		slices.SortFunc(turned[from:to], func(a, b match) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.target, b.target)) })
		from = to
	}
	return turned
}

// starts counts the matches with a lower word than each, up to the word after the last that they have.
func starts(matches []match, word func(match) int32) []int {
	words := 0
	for _, m := range matches {
		words = max(words, int(word(m))+1)
	}
	before := make([]int, words+1)
	for _, m := range matches {
		before[word(m)+1]++
	}
	for w := range words {
		before[w+1] += before[w]
	}
	return before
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
	start := starts(reverse, func(r match) int32 { return r.source })
	return slices.DeleteFunc(forward, func(m match) bool {
		return int(m.target)+1 >= len(start) ||
			!slices.ContainsFunc(reverse[start[m.target]:start[m.target+1]], func(r match) bool { return r.target == m.source })
	})
}
