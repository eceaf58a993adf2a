package adapt

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/progress"
)

// maxOwnPairs is about how many lines of source text the base model translates where there is no general corpus.
const maxOwnPairs = 20_000

// needsOwnPairs reports whether m needs general pairs, for its seed or its mix, that were not given.
func (o Options) needsOwnPairs(m method) bool {
	mixes := o.Until == "" && (m.makesPseudoPairs() || o.MixRatio > 0) || o.Until == "pseudo" && m.has(iteratedBT, phraseBT)
	return o.Train == "" && (mixes || o.induces(m))
}

// ownPairs stand in for the general corpus: an even sample of the source text, and the base model's translations of it,
// which keep to the glossary.
func (r *run) ownPairs(ctx context.Context, scratch string) (*parallel, error) {
	progress.Logf(ctx, "no --train: the base model's own translations of the source text stand in for it")
	var lines int64
	for _, t := range r.in.mono[0] {
		lines += t.lines
	}
	prefix := filepath.Join(scratch, "own", "pairs")
	if err := os.Mkdir(filepath.Dir(prefix), 0o777); err != nil {
		return nil, err
	}
	source := text{artifact: artifact{path: prefix + "." + r.Langs[0]}}
	err := atomicfile.Write(source.path, func(w io.Writer) (err error) {
		source.lines, err = writeLines(w, allSentences(evenSample(readLines(ctx, r.in.mono[0]...), maxOwnPairs, lines)))
		return err
	})
	if err != nil {
		return nil, err
	}
	if source.artifact, err = newArtifact(source.path); err != nil {
		return nil, err
	}
	target, err := r.translate(ctx, "own-pairs", r.givenBase, source, r.glossary.Pairs(), "")
	if err != nil {
		return nil, err
	}
	if target.pending() {
		return &parallel{Sides: [2]text{{artifact: target}, {artifact: target}}}, nil
	}
	if err := copyPath(prefix+"."+r.Langs[1], target.path); err != nil {
		return nil, err
	}
	s := spooler{shelf: r.shelf, langs: r.Langs, task: progress.Start(ctx, "reading the translations", 0, "lines")}
	defer s.task.Done()
	return s.parallel(ctx, prefix)
}
