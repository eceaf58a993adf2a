package adapt

import (
	"cmp"
	"context"
	"slices"

	"github.com/godali/godali/internal/analysis"
)

// reportLexicon picks the rows that the report shows.
func (r *run) reportLexicon(ctx context.Context, lexicon artifact) error {
	terms, err := once(r.shelf, []any{lexicon, r.in.target, r.in.train}, func() ([]Term, error) { return r.domainTerms(ctx, lexicon) })
	r.report.Lexicon, r.report.terms = terms[:min(len(terms), termCount)], termList{lexiconName, terms}
	if lexicon == r.givenLexicon {
		r.report.terms.File = r.Lexicon
	} else if r.cell != nil {
		r.report.terms.File = r.relative(lexicon.path)
	}
	return err
}

// domainTerms picks the rows whose target is commonest in the domain's text, measured against the out-of-domain text.
func (r *run) domainTerms(ctx context.Context, file artifact) (terms []Term, err error) {
	lexicon, err := readLexicon(ctx, file.path)
	if err != nil {
		return nil, err
	}
	var counts [2]analysis.Vocabulary
	texts := [2][]text{{r.in.target}}
	if r.in.train != nil {
		texts[1] = r.in.train.Sides[1:]
	}
	for i, t := range texts {
		if counts[i], err = analysis.CountWords(ctx, r.readWords(ctx, 1, t...)); err != nil {
			return nil, err
		}
	}
	best := bestByTarget(lexicon)
	for _, e := range lexicon {
		if n := int(counts[0].Count(e.Target)); n > 0 && e == best[e.Target] && e.Source != e.Target && isWord(e.Target) {
			terms = append(terms, Term{Source: e.Source, Target: e.Target, Score: e.Score, Count: n})
		}
	}
	typicality := func(t Term) float64 { return float64(t.Count) / float64(counts[1].Count(t.Target)+1) }
	slices.SortStableFunc(terms, func(a, b Term) int { return cmp.Compare(typicality(b), typicality(a)) })
	return slices.Clone(terms[:min(len(terms), maxPageTerms)]), nil
}
