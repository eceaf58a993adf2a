package adapt

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/progress"
)

// copyBase checks a model that the user gave, and copies its files into dir.
func (r *run) copyBase(dir string) (artifact, error) {
	model, err := gonmt.Load(r.dev, r.Base)
	if err != nil {
		return artifact{}, err
	}
	model.Close()
	entries, _ := folderEntries(r.Base)
	for _, e := range entries {
		from := filepath.Join(r.Base, e.Name())
		if info, err := os.Stat(from); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if err := copyPath(filepath.Join(dir, e.Name()), from); err != nil {
			return artifact{}, err
		}
	}
	return newArtifact(dir)
}

// subwords learns the vocabulary from the parallel and all the monolingual text, so that the domain's words have a place in it.
func (r *run) subwords(ctx context.Context) (artifact, error) {
	texts := slices.Concat(r.in.side(0), r.in.side(1))
	return r.doOne(ctx, stage{
		name: "subwords", version: 2, inputs: []any{texts, r.recipe.VocabSize}, outputs: []string{bpe.FileName},
		build: func(dir string, report *Stage) error {
			model, err := bpe.LearnFolded(ctx, readLines(ctx, texts...), r.recipe.VocabSize)
			if err != nil {
				return err
			}
			report.Figures = figures{"subwords": float64(model.Size())}
			return atomicfile.Write(filepath.Join(dir, bpe.FileName), model.Save)
		},
	})
}

// baseModel returns the model that the user gave, or trains one on the out-of-domain pairs.
func (r *run) baseModel(ctx context.Context) (artifact, error) {
	if r.Base != "" {
		return r.givenBase, nil
	}
	subwords, err := r.subwords(ctx)
	if err != nil {
		return artifact{}, err
	}
	inputs := []any{r.Langs, r.in.train, r.in.dev, subwords, r.recipe, r.Seed}
	return r.doOne(ctx, stage{
		name: "base", version: 1, inputs: inputs, outputs: []string{modelName},
		build: func(dir string, report *Stage) error {
			if path := r.folder.path(baseName); exists(path) {
				progress.Logf(ctx, "%[1]s came from other text or settings, so a new base model is trained; to adapt that one instead, pass --base %[1]s", path)
			}
			o := gonmt.TrainOptions{Train: r.readPairs(ctx, r.in.train.prefix), Tokenizer: subwords.path, Recipe: r.recipe}
			if r.in.dev != nil {
				o.Dev = r.readPairs(ctx, r.in.dev.prefix)
			}
			return r.train(ctx, o, dir, report)
		},
	})
}

// fineTune continues the base model on the mix. It validates on held-out pseudo pairs,
// so no true pair of the domain has a say in which weights are kept.
func (r *run) fineTune(ctx context.Context, base artifact, pseudo []artifact) (artifact, error) {
	inputs := []any{base, pseudo, r.in.train, r.tune, r.Seed}
	return r.doOne(ctx, stage{
		name: "fine-tune", version: 1, inputs: inputs, outputs: []string{modelName},
		build: func(dir string, report *Stage) error {
			train, dev, err := holdOut(r.readPairs(ctx, filepath.Join(filepath.Dir(pseudo[0].path), pseudoPrefix)))
			if err != nil {
				return err
			}
			general := filter(r.readPairs(ctx, r.in.train.prefix), isFilled)
			mix := mixOneToOne(train, general, r.in.train.filled, r.Seed)
			return r.train(ctx, gonmt.TrainOptions{Train: mix, Dev: dev, Base: base.path, Recipe: r.tune}, dir, report)
		},
	})
}

func (r *run) train(ctx context.Context, o gonmt.TrainOptions, dir string, report *Stage) error {
	o.Langs, o.Seed, o.Out = r.Langs, r.Seed, filepath.Join(dir, modelName)
	summary, err := gonmt.Train(ctx, r.dev, o)
	if err != nil {
		return err
	}
	report.Precision = summary.Products
	report.Figures = figures{
		"pairs": float64(summary.Pairs), "skipped_pairs": float64(summary.SkippedPairs),
		"steps": float64(summary.Steps), "kept_step": float64(summary.KeptStep), "tokens": float64(summary.Tokens),
	}
	for _, v := range summary.Validations {
		if v.Step == summary.KeptStep {
			report.Figures["dev_loss"] = v.Loss
		}
	}
	return nil
}
