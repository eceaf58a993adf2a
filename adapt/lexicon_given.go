package adapt

import (
	"context"
	"fmt"

	"github.com/godali/godali/internal/analysis"
	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/glossary"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/lexind"
)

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
	counts, err := analysis.CountWords(ctx, r.readWords(ctx, 1, r.in.target))
	if err != nil {
		return err
	}
	var usable, swapped, phrases int
	for _, e := range lexicon {
		usable += int(min(counts.Count(e.Target), 1))
		swapped += int(min(counts.Count(e.Source), 1))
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
