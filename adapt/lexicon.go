package adapt

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/resume"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/lexind"
)

// lexicon returns the method's lexicon with the glossary over it, or nil if there is neither.
func (r *run) lexicon(ctx context.Context) (*artifact, error) {
	var lexicon artifact
	var err error
	switch {
	case r.Lexicon != "":
		lexicon = r.givenLexicon
	case r.method.lexicon() != "":
		lexicon, err = r.induce(ctx)
	case r.glossary == nil:
		return nil, nil
	}
	if err == nil && r.LexiconShare > 0 && r.LexiconShare < 1 {
		lexicon, err = r.shareOf(ctx, lexicon)
	}
	if err == nil && r.glossary != nil {
		lexicon, err = r.withGlossary(ctx, lexicon)
	}
	if err != nil || r.rehearsal != nil {
		return &lexicon, err
	}
	return &lexicon, r.reportLexicon(ctx, lexicon)
}

// shareOf keeps the rows of a random share of the target words (Hu et al. 2019, section 3.5). A larger share holds a smaller one.
func (r *run) shareOf(ctx context.Context, lexicon artifact) (artifact, error) {
	return r.lexiconStage(ctx, "lexicon-share", []any{lexicon, r.LexiconShare, r.Seed}, func(ctx context.Context) (lexind.Lexicon, error) {
		rows, err := readLexicon(ctx, lexicon.path)
		rows = slices.DeleteFunc(rows, func(e lexind.Entry) bool { return float64(scatter(e.Target, r.Seed))/(1<<64) >= r.LexiconShare })
		if err == nil && len(rows) == 0 {
			err = fault.Input("--lexicon-share %g leaves no row of the lexicon", r.LexiconShare)
		}
		return rows, err
	})
}

// withGlossary puts the glossary first, in place of every row that has one of its source or target words.
func (r *run) withGlossary(ctx context.Context, lexicon artifact) (artifact, error) {
	return r.lexiconStage(ctx, "glossary", []any{lexicon, r.glossary}, func(ctx context.Context) (rows lexind.Lexicon, err error) {
		if lexicon.path != "" {
			if rows, err = readLexicon(ctx, lexicon.path); err != nil {
				return nil, err
			}
		}
		sources, targets := map[string]bool{}, map[string]bool{}
		for _, e := range folded(r.glossary) {
			sources[e.Source], targets[e.Target] = true, true
		}
		return slices.Concat(r.glossary, slices.DeleteFunc(rows, func(e lexind.Entry) bool { return sources[e.Source] || targets[e.Target] })), nil
	})
}

func (r *run) lexiconStage(ctx context.Context, name string, inputs []any, build func(context.Context) (lexind.Lexicon, error)) (artifact, error) {
	return r.doOne(ctx, stage{
		name: name, version: 2, inputs: inputs, outputs: []string{lexiconName},
		build: func(dir string, report *Stage) error {
			lexicon, err := build(resume.With(ctx, dir))
			if err != nil {
				return err
			}
			report.Figures = figures{"entries": float64(len(lexicon))}
			return atomicfile.Write(filepath.Join(dir, lexiconName), lexicon.WriteTSV)
		},
	})
}

func readLexicon(ctx context.Context, path string) (lexind.Lexicon, error) {
	return lexind.ReadLexicon(ctx, path, corpus.ReadLines(ctx, corpus.Options{}, path))
}

func folded(lexicon lexind.Lexicon) lexind.Lexicon {
	lexicon = slices.Clone(lexicon)
	for i, e := range lexicon {
		lexicon[i].Source, lexicon[i].Target = token.Fold(e.Source), token.Fold(e.Target)
	}
	return lexicon
}
