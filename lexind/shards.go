package lexind

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/shard"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
)

// The parts of a sharded search.
const (
	listsKind   = "round1"      // a shard's source words against every target word: both sides' lists
	mergedLists = "lists.shard" // all of those as one
	matchesKind = "round2"      // the best translations of a shard's source words, then of its target words
)

// A Shard is one task of a search that several processes share.
type Shard struct {
	Dir          string // the folder that they share
	Index, Count int    // Index is 1 to Count
	Round        int    // 1 finds nearest neighbours, and 2, once all of round 1 is done, the best translations
}

func (sh Shard) task() shard.Task { return shard.Task{Dir: sh.Dir, Index: sh.Index, Count: sh.Count} }

// Check reports a shard that CSLSShard would refuse.
func (sh Shard) Check() error {
	if sh.Round != 1 && sh.Round != 2 {
		return fault.Input("a shard of CSLS needs its round, which is 1 or 2")
	}
	return sh.task().Check()
}

// span is the shard's share of n words.
func (sh Shard) span(n int) (from, to int) {
	return (sh.Index - 1) * n / sh.Count, sh.Index * n / sh.Count
}

// CSLSShard does one shard's work for [MergeCSLS], unless its folder has that already. Every shard of round 1 must
// end before any of round 2 starts. All need the same vectors and options, and devices that round alike.
func CSLSShard(ctx context.Context, dev *native.Device, source, target *vectors.Vectors, o CSLSOptions, sh Shard) error {
	if err := sh.Check(); err != nil {
		return err
	}
	q, err := newQuery(ctx, dev.Info().Threads, source, target, o)
	if err != nil {
		return err
	}
	f, err := sh.task().Join(ctx, q.settings(), dev.Info().Arithmetic())
	if err != nil {
		return err
	}
	if sh.Round == 1 {
		return f.Make(ctx, f.Name(listsKind, sh.Index), func(w *shard.Writer) error { return q.findLists(ctx, dev, sh, w) })
	}
	return f.Make(ctx, f.Name(matchesKind, sh.Index), func(w *shard.Writer) error {
		if err := f.Share(ctx, mergedLists, func(w *shard.Writer) error { return q.mergeLists(ctx, f, w) }); err != nil {
			return err
		}
		return q.findMatches(ctx, dev, sh, f, w)
	})
}

// MergeCSLS returns exactly what [CSLS] would, from the folder of both rounds of [CSLSShard]. The error names the
// shards that are missing, unfinished, damaged, or made from other vectors or options.
func MergeCSLS(ctx context.Context, source, target *vectors.Vectors, o CSLSOptions, dir string) (Lexicon, error) {
	q, err := newQuery(ctx, 1, source, target, o)
	if err != nil {
		return nil, err
	}
	f, err := shard.Open(dir, q.settings())
	if err != nil {
		return nil, err
	}
	names, err := f.All(ctx, matchesKind)
	if err != nil {
		return nil, err
	}
	var sides [2][]match
	for _, name := range names {
		found, err := q.readMatches(f, name)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		sides[0], sides[1] = append(sides[0], found[0]...), append(sides[1], found[1]...)
	}
	switch q.Direction {
	case Forward:
		return q.lexicon(sides[0])
	case Backward:
		return q.lexicon(turnedRound(sides[1]))
	}
	return q.lexicon(agreed(sides[0], sides[1]))
}

func (q query) settings() shard.Settings {
	return shard.Settings{
		"command": "csls", "source vectors": digest(q.sources), "target vectors": digest(q.targets), "--words": shard.Digest(q.Words),
		"--k": fmt.Sprint(q.K), "--top": fmt.Sprint(q.Top), "--direction": string(q.Direction),
	}
}

func digest(sp space) string {
	hash := sha256.New()
	_, _ = io.WriteString(hash, shard.Digest(sp.Words))
	var row []byte
	for i := range sp.Words {
		row = encode(row[:0], sp.Row(i))
		hash.Write(row)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (q query) findLists(ctx context.Context, dev *native.Device, sh Shard, w *shard.Writer) error {
	m, n := len(q.sources.rows), len(q.targets.rows)
	from, to := sh.span(m)
	x, y := nearestLists(q.threads, to-from, n, q.K), nearestLists(q.threads, n, m, q.K)
	err := run(ctx, dev, func(s *session) error {
		if s.shows = true; from < to {
			own := s.unit(s.upload(space{q.sources.Vectors, q.sources.rows[from:to]}))
			s.search("finding neighbours", party{vectors: own, lists: x, first: from}, party{vectors: s.unit(s.upload(q.targets)), lists: y})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return writeRecords(w, x.scores, x.ids, y.scores, y.ids)
}

// mergeLists strings the source words' lists together, and keeps for each target word the best that any shard found.
func (q query) mergeLists(ctx context.Context, f *shard.Folder, w *shard.Writer) error {
	names, err := f.All(ctx, listsKind)
	if err != nil {
		return fmt.Errorf("round 1 is not complete: %w", err)
	}
	m, n := len(q.sources.rows), len(q.targets.rows)
	x, y, some := nearestLists(q.threads, m, n, q.K), nearestLists(q.threads, n, m, q.K), nearestLists(q.threads, n, m, q.K)
	for i, name := range names {
		from, to := Shard{Index: i + 1, Count: len(names)}.span(m)
		if err := cmp.Or(ctx.Err(), readRecords(f, name, x.scores[from*x.k:to*x.k], x.ids[from*x.k:to*x.k], some.scores, some.ids)); err != nil {
			return err
		}
		for at, score := range some.scores {
			y.offer(at/y.k, score, some.ids[at])
		}
	}
	return writeRecords(w, x.scores, x.ids, y.scores, y.ids)
}

func (q query) findMatches(ctx context.Context, dev *native.Device, sh Shard, f *shard.Folder, w *shard.Writer) error {
	m, n := len(q.sources.rows), len(q.targets.rows)
	xLists, yLists := nearestLists(q.threads, m, n, q.K), nearestLists(q.threads, n, m, q.K)
	if err := readRecords(f, mergedLists, xLists.scores, xLists.ids, yLists.scores, yLists.ids); err != nil {
		return err
	}
	if !xLists.within(n) || !yLists.within(m) {
		return misfit(mergedLists)
	}
	own := func(n int, wanted func(int) bool) func(int) bool {
		from, to := sh.span(n)
		return func(word int) bool { return from <= word && word < to && wanted(word) }
	}
	var sides [2][]match
	err := run(ctx, dev, func(s *session) error {
		x, y := s.newLanguage(s.unit(s.upload(q.sources)), xLists, q.K), s.newLanguage(s.unit(s.upload(q.targets)), yLists, q.K)
		if sh.Index == 1 {
			s.warnIfUnmapped(x, y)
		}
		s.shows = true
		if q.Direction == Backward {
			sides[1] = s.forward(y, x, q.Top, own(n, q.wanted))
			return nil
		}
		if sides[0] = s.forward(x, y, q.Top, own(m, q.wanted)); q.Direction == Mutual {
			sides[1] = s.forward(y, x, q.Top, own(n, everyWord)) // any may be named by another shard
		}
		return nil
	})
	if err != nil {
		return err
	}
	return writeRecords(w, flatten(sides[0]), flatten(sides[1]))
}
