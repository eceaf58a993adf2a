package adapt

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/glossary"
	"github.com/godali/godali/internal/progress"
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
		name: name, version: 1, inputs: inputs, outputs: []string{lexiconName},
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

func isPhrase(term string) bool { return len(token.Words(nil, term)) > 1 }

// readGlossary checks the glossary that the user gave. Its entries are certain, whatever scores it holds.
func (r *run) readGlossary(ctx context.Context) (lexind.Lexicon, error) {
	entries, err := lexind.ReadLexicon(ctx, r.Glossary, corpus.ReadLines(ctx, r.textOptions(), r.Glossary))
	if err != nil {
		return nil, err
	}
	for i := range entries {
		entries[i].Score = 1
	}
	found, swapped := map[int]bool{}, map[int]bool{}
	targets, sources := glossary.New(entries.Pairs(), glossary.Target), glossary.New(entries.Pairs(), glossary.Source)
	for line, err := range readLines(ctx, r.in.target) {
		if err != nil {
			return nil, err
		}
		for m := range targets.Matches(line) {
			found[m.Entry] = true
		}
		for m := range sources.Matches(line) {
			swapped[m.Entry] = true
		}
	}
	return entries, r.reportCoverage(ctx, r.Glossary, len(entries), len(found), len(swapped), "")
}

// copyLexicon checks a lexicon that the user gave, and saves it at path in our own form.
func (r *run) copyLexicon(ctx context.Context, path string) (artifact, error) {
	lexicon, err := lexind.ReadLexicon(ctx, r.Lexicon, corpus.ReadLines(ctx, r.textOptions(), r.Lexicon))
	if err != nil {
		return artifact{}, err
	}
	lexicon = folded(lexicon)
	if err := r.checkCoverage(ctx, lexicon); err != nil {
		return artifact{}, err
	}
	if err := atomicfile.Write(path, lexicon.WriteTSV); err != nil {
		return artifact{}, err
	}
	return newArtifact(path)
}

func (r *run) checkCoverage(ctx context.Context, lexicon lexind.Lexicon) error {
	counts, err := countWords(lexicon, r.readWords(ctx, 1, r.in.target))
	if err != nil {
		return err
	}
	var usable, swapped, phrases int
	for _, e := range lexicon {
		usable += min(*counts[e.Target], 1)
		swapped += min(*counts[e.Source], 1)
		if isPhrase(e.Target) {
			phrases++
		}
	}
	var note string
	if phrases > 0 {
		note = fmt.Sprintf("; %d have a phrase as their target, which only --glossary can use", phrases)
	}
	return r.reportCoverage(ctx, r.Lexicon, len(lexicon), usable, swapped, note)
}

// reportCoverage says how much of a user's file applies to the domain's text, and refuses one that does not apply at all.
func (r *run) reportCoverage(ctx context.Context, name string, rows, usable, swapped int, note string) error {
	message := fmt.Sprintf("%s: %d of its %d rows translate a word of the domain's %s text%s", name, usable, rows, r.Langs[1], note)
	if swapped > usable {
		message += fmt.Sprintf("; %d would if the columns were swapped (the first must be %s)", swapped, r.Langs[0])
	}
	switch {
	case usable == 0:
		return fault.Input("%s", message)
	case swapped > usable:
		progress.Warnf(ctx, "%s", message)
	default:
		progress.Logf(ctx, "%s", message)
	}
	return nil
}

// countWords counts how often each word of the lexicon, in either column, occurs in a text.
func countWords(lexicon lexind.Lexicon, text corpus.Lines) (map[string]*int, error) {
	counts := map[string]*int{}
	for _, e := range lexicon {
		counts[e.Source], counts[e.Target] = new(int), new(int)
	}
	var words []string
	for line, err := range text {
		if err != nil {
			return nil, err
		}
		words = token.Words(words[:0], line)
		for _, word := range words {
			if n := counts[word]; n != nil {
				*n++
			}
		}
	}
	return counts, nil
}

// domainTerms picks the rows whose target is commonest in the domain's text, measured against the out-of-domain text.
func (r *run) domainTerms(ctx context.Context, file artifact) (terms []Term, err error) {
	lexicon, err := readLexicon(ctx, file.path)
	if err != nil {
		return nil, err
	}
	var counts [2]map[string]*int
	texts := [2][]text{{r.in.target}}
	if r.in.train != nil {
		texts[1] = r.in.train.Sides[1:]
	}
	for i, t := range texts {
		if counts[i], err = countWords(lexicon, r.readWords(ctx, 1, t...)); err != nil {
			return nil, err
		}
	}
	best := bestByTarget(lexicon)
	for _, e := range lexicon {
		if n := *counts[0][e.Target]; n > 0 && e == best[e.Target] && e.Source != e.Target && isWord(e.Target) {
			terms = append(terms, Term{Source: e.Source, Target: e.Target, Score: e.Score, Count: n})
		}
	}
	typicality := func(t Term) float64 { return float64(t.Count) / float64(*counts[1][t.Target]+1) }
	slices.SortStableFunc(terms, func(a, b Term) int { return cmp.Compare(typicality(b), typicality(a)) })
	return slices.Clone(terms[:min(len(terms), maxPageTerms)]), nil
}
