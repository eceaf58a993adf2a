package adapt

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/wordcut"
)

// A splitter is a language's cutter with the file that it came from. The zero value leaves every token whole.
type splitter struct {
	artifact
	wordcut.Cutter
}

// learnSplitters gives each language that needs one a splitter.
func (r *run) learnSplitters(ctx context.Context) error {
	for side := range r.splitters {
		texts := r.in.side(side)
		if r.Tokenized || !slices.ContainsFunc(texts, func(t text) bool { return wordcut.Needed(t.filled, t.unspaced) }) {
			continue
		}
		file, err := r.doOne(ctx, stage{
			name: "words-" + r.Langs[side], version: 1, inputs: []any{texts}, outputs: []string{bpe.FileName},
			build: func(dir string, _ *Stage) error {
				model, err := wordcut.Learn(ctx, readLines(ctx, texts...))
				if err != nil {
					return err
				}
				return atomicfile.Write(filepath.Join(dir, bpe.FileName), model.Save)
			},
		})
		if err != nil {
			return err
		}
		model, err := bpe.Load(file.path)
		if err != nil {
			return err
		}
		r.splitters[side] = splitter{file, wordcut.New(model)}
	}
	return nil
}

// readWords reads texts of one side for the lexicon's stages.
func (r *run) readWords(ctx context.Context, side int, texts ...text) corpus.Lines {
	return r.splitters[side].Lines(readLines(ctx, texts...))
}

// readWordPairs does the same for pairs.
func (r *run) readWordPairs(ctx context.Context, pairs *parallel) corpus.Pairs {
	return wordcut.Pairs(r.splitters[0].Cutter, r.splitters[1].Cutter, pairs.read(ctx, r.Langs))
}
