package adapt

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/godali/godali/internal/analysis"
	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/lexind"
	"github.com/godali/godali/lexind/align"
)

// The most pairs that are aligned along with a test corpus, to find the right translations of its words.
const (
	maxGeneralToAlign  = 30_000
	maxInDomainToAlign = 100_000
)

// Hits say how a model translates the source words that the out-of-domain pairs lack (Hu et al. 2019, sections 3.3 and 3.4).
type Hits struct {
	Valid int     `json:"valid"` // how often the reference holds the translation of such a word
	Rate  float64 `json:"rate"`  // how often the output does, in percent of Valid
	// Kinds splits Rate into words that are spelled alike, are in the lexicon, share a subword, and the rest.
	Kinds [4]float64 `json:"kinds"`
	// ByFrequency holds percentiles of the translation's frequency in the domain's text, and the rate in each.
	ByFrequency [][2]float64 `json:"by_frequency,omitempty"`
}

// countHits adds the hits to a result, and the domain's words to its samples.
func (r *run) countHits(ctx context.Context, result *Result, test *parallel, model artifact, lexicon *artifact) error {
	unseen, err := r.unseenWords(ctx, test, model)
	if err != nil {
		return err
	}
	var rows lexind.Lexicon
	if lexicon != nil {
		if rows, err = readLexicon(ctx, lexicon.path); err != nil {
			return err
		}
	}
	for scores, rows := range map[*Scores]lexind.Lexicon{&result.Before: nil, &result.After: rows} {
		if scores.Translations == "" {
			continue
		}
		found, err := unseen.Hits(corpus.ReadLines(ctx, corpus.Options{}, r.located(scores.Translations)), rows.Pairs())
		if err != nil || found.Valid == 0 {
			return err
		}
		scores.Hits = &Hits{Valid: found.Valid, Rate: found.Percent}
		for i, kind := range []analysis.Kind{found.Kinds.SameSpelling, found.Kinds.InLexicon, found.Kinds.SharedSubwords, found.Kinds.Other} {
			scores.Hits.Kinds[i] = 100 * float64(kind.Hits) / float64(found.Valid)
		}
		for _, bucket := range found.Buckets {
			scores.Hits.ByFrequency = append(scores.Hits.ByFrequency, [2]float64{float64(bucket.Percentile), bucket.Percent})
		}
	}
	for i := range result.Samples {
		s := &result.Samples[i]
		for _, word := range token.Words(nil, r.splitters[0].Spaced(s.Source)) {
			if !isWord(word) || !unseen.Has(word) || slices.Contains(s.SourceTerms, word) {
				continue
			}
			s.SourceTerms = append(s.SourceTerms, word)
			for _, t := range unseen.Words[word].Translations {
				if len(marked(s.Reference, []string{t.Text})) > 1 {
					s.TargetTerms = append(s.TargetTerms, t.Text)
				}
			}
		}
	}
	return nil
}

// unseenWords finds the test corpus's unseen words and their translations, which are those of Algorithm 1.
func (r *run) unseenWords(ctx context.Context, test *parallel, model artifact) (_ *analysis.Unseen, err error) {
	const output = "unseen.json"
	if err := r.learnSplitters(ctx); err != nil {
		return nil, err
	}
	var own *parallel
	if r.cell != nil {
		own = r.cell.inDomain
	} else if len(r.in.pairs) > 0 {
		own = r.in.pairs[0].all
	}
	var subwords artifact // an imported model has another kind
	if path := filepath.Join(model.path, bpe.FileName); exists(path) {
		if subwords, err = newArtifact(path); err != nil {
			return nil, err
		}
	}
	file, err := r.doOne(ctx, stage{
		name: "unseen-words", version: 1, inputs: []any{test, own, r.in.train, r.in.target, r.splitters, subwords}, outputs: []string{output},
		build: func(dir string, _ *Stage) (err error) {
			in := analysis.UnseenInput{Test: r.readWordPairs(ctx, test)}
			if in.Reference, err = r.referenceLexicon(ctx, test, own); err != nil {
				return err
			}
			if in.General, err = analysis.CountWords(ctx, r.readWords(ctx, 0, r.in.train.Sides[0])); err != nil {
				return err
			}
			if r.in.target.filled > 0 {
				in.Mono = readLines(ctx, r.in.target)
			}
			if subwords.path != "" {
				if in.Subwords, err = bpe.Open(subwords.path); err != nil {
					return err
				}
			}
			unseen, err := analysis.FindUnseen(ctx, in)
			if err != nil {
				return err
			}
			return atomicfile.WriteJSON(filepath.Join(dir, output), unseen)
		},
	})
	if err != nil {
		return nil, err
	}
	return analysis.LoadUnseen(file.path)
}

// referenceLexicon aligns the test corpus together with the domain's pairs, if any, and some general ones.
func (r *run) referenceLexicon(ctx context.Context, test, own *parallel) ([][2]string, error) {
	pairs := func(yield func([2]string, error) bool) {
		for i, p := range []*parallel{test, own, r.in.train} {
			if p == nil {
				continue
			}
			lines := p.Sides[0].lines
			for pair, err := range evenSample(r.readWordPairs(ctx, p), []int64{lines, maxInDomainToAlign, maxGeneralToAlign}[i], lines) {
				if !yield(pair, err) {
					return
				}
			}
		}
	}
	alignment, err := align.Train(ctx, pairs, align.Options{Threads: r.dev.Info().Threads})
	if err != nil {
		return nil, err
	}
	seed, err := alignment.SeedLexicon(ctx)
	var rows [][2]string
	for _, pair := range seed {
		rows = append(rows, [2]string{pair.Source, pair.Target})
	}
	return rows, err
}
