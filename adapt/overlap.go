package adapt

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/godali/godali/internal/analysis"
	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
)

// Overlap counts the test sentences of which either side occurs in the training or monolingual text.
type Overlap struct {
	// Exact counts those that occur word for word, whatever their case and punctuation.
	Exact int `json:"exact"`
	// Near counts the others that differ from a sentence only in their numbers,
	// or have half of their 8-word sequences in one line.
	Near int `json:"near"`
}

func (r *run) overlap(ctx context.Context, test *parallel) (o Overlap, err error) {
	const output = "overlap.json"
	texts := [2][]text{r.in.side(0), r.in.side(1)}
	for _, d := range r.in.pairs {
		if r.method.needsPairs() {
			texts = [2][]text{append(slices.Clip(texts[0]), d.Train.Sides[0]), append(slices.Clip(texts[1]), d.Train.Sides[1])}
		}
	}
	file, err := r.doOne(ctx, stage{
		name: "overlap", version: 1, inputs: []any{test, texts[0], texts[1]}, outputs: []string{output},
		build: func(dir string, _ *Stage) error {
			found, err := analysis.FindTestOverlap(ctx,
				[2]corpus.Lines{readLines(ctx, test.Sides[0]), readLines(ctx, test.Sides[1])},
				[2]corpus.Lines{readLines(ctx, texts[0]...), readLines(ctx, texts[1]...)})
			if err != nil {
				return err
			}
			return atomicfile.WriteJSON(filepath.Join(dir, output), Overlap{Exact: len(found.Exact), Near: len(found.Near)})
		},
	})
	if err != nil {
		return o, err
	}
	err = readJSON(file.path, &o)
	return o, err
}
