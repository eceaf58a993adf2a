package adapt

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/godali/godali/adapt/engine"
	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/resume"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/native"
)

// givenModel returns a copy of a model that the user gave, if any.
func (r *run) givenModel(path string) (artifact, error) {
	if path == "" {
		return artifact{}, nil
	}
	return once(r.shelf, path, func() (artifact, error) { return r.copyModel(path, r.shelf.newPrefix()) })
}

// copyModel checks a model, and copies its files into dir.
func (r *run) copyModel(given, dir string) (artifact, error) {
	model, err := engine.Load(r.dev, engine.LoadOptions{}, given)
	if err != nil {
		return artifact{}, err
	}
	model.Close()
	entries, _ := folderEntries(given)
	for _, e := range entries {
		from := filepath.Join(given, e.Name())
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
	if !engine.Neural(r.Preset) {
		return artifact{}, nil
	} else if r.mirrored {
		return r.mirror().subwords(ctx)
	}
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
	name := baseName
	if r.mirrored {
		name = reverseName
	}
	if r.givenBase.path != "" {
		return r.givenBase, r.publish(ctx, name, &r.givenBase)
	}
	subwords, err := r.subwords(ctx)
	if err != nil {
		return artifact{}, err
	}
	model, err := r.doOne(ctx, stage{
		name: "base", version: 2, inputs: []any{r.Langs, r.in.train, r.in.dev, subwords, r.recipe, r.Seed}, outputs: []string{modelName},
		build: func(dir string, report *Stage) error {
			if path := r.folder.path(name); exists(path) {
				progress.Logf(ctx, "%[1]s came from other text or settings, so a new one is trained; to use that one instead, pass --%[2]s %[1]s", path, name)
			}
			return r.train(ctx, r.plainTraining(ctx, r.in.train, r.in.dev, subwords), dir, report)
		},
	})
	if err != nil {
		return model, err
	}
	return model, r.publish(ctx, name, &model)
}

func (r *run) plainTraining(ctx context.Context, train, dev *parallel, subwords artifact) gonmt.TrainOptions {
	o := gonmt.TrainOptions{Train: train.read(ctx, r.Langs), Tokenizer: subwords.path, Recipe: r.recipe}
	if dev != nil {
		o.Dev = dev.read(ctx, r.Langs)
	}
	return o
}

// allDomains lists the domains in an order that does not depend on which is being adapted to.
func (r *run) allDomains() []domain {
	return slices.SortedFunc(slices.Values(r.in.pairs), func(a, b domain) int { return cmp.Compare(a.Name, b.Name) })
}

// trainFromNothing trains a model on the domain's pairs alone, or on every domain's and the general ones (Chu et al. 2017, figure 2).
func (r *run) trainFromNothing(ctx context.Context) (artifact, error) {
	subwords, err := r.subwords(ctx)
	if err != nil {
		return artifact{}, err
	}
	if own := r.in.pairs[0]; r.method.has(inDomainOnly) {
		return r.doOne(ctx, stage{
			name: inDomainOnly, version: 1, inputs: []any{r.Langs, own.Train, own.Dev, subwords, r.recipe, r.Seed}, outputs: []string{modelName},
			build: func(dir string, report *Stage) error {
				return r.train(ctx, r.plainTraining(ctx, own.Train, own.Dev, subwords), dir, report)
			},
		})
	}
	m := mix{Domains: append(r.allDomains(), domain{Name: generalTag, Train: r.in.train, Dev: r.in.dev}), Seed: r.Seed}
	if r.method.has(multiDomain) {
		m.Tag = generalTag
	}
	return r.trainOnMix(ctx, multiDomain, subwords, m, gonmt.TrainOptions{Tokenizer: subwords.path, Recipe: r.recipe})
}

// fineTune continues a model on the method's pairs. Unless those include true pairs of the domain,
// none has a say in which weights are kept.
func (r *run) fineTune(ctx context.Context, start artifact, pseudo []pseudoCorpus) (artifact, error) {
	config, err := gonmt.ReadConfig(start.path)
	if err != nil && !start.pending() {
		return artifact{}, err
	}
	m, recipe := mix{Pseudo: pseudo, General: r.in.train, Ratio: cmp.Or(r.MixRatio, 1), Tag: config.Domain, Seed: r.Seed}, r.tune.ForBase(config)
	switch {
	case r.method.has(mixed):
		m.Domains, m.Ratio, m.Tag = r.allDomains(), 0, generalTag
	case r.method.has(fineTuning):
		if m.Domains = r.in.pairs[:1]; len(pseudo) == 0 && r.MixRatio == 0 { // Chu et al. (2017), figure 1
			m.General = nil
		}
	case r.Preset == "small" && !config.Imported():
		recipe = forPseudoPairs(recipe)
	}
	if m.Tag != "" && len(m.Domains) > 0 && (len(m.Domains) == 1 || len(pseudo) > 0) { // the model serves this domain alone
		m.Tag = r.in.pairs[0].Name
	}
	return r.trainOnMix(ctx, fineTuning, start, m, gonmt.TrainOptions{Base: start.path, Recipe: recipe})
}

// forPseudoPairs fits the default recipe of fine-tuning to pairs that a machine made. The last part
// of their pull on the weights costs more out of domain than it gains within.
func forPseudoPairs(r gonmt.Recipe) gonmt.Recipe {
	r.Blend = 0.15
	r.ValidateEvery = int(min(r.Tokens/3/int64(r.BatchTokens)+1, 1000)) // the loss on them hardly ever rises
	return r
}

// trainOnMix trains as o says, starting from a model or from subwords.
func (r *run) trainOnMix(ctx context.Context, name string, start artifact, m mix, o gonmt.TrainOptions) (artifact, error) {
	return r.doOne(ctx, stage{
		name: name, version: 2, inputs: []any{r.Langs, start, m, o.Recipe}, outputs: []string{modelName},
		build: func(dir string, report *Stage) error {
			if err := m.corpora(ctx, r.Langs, &o); err != nil {
				return err
			}
			o.Domain = m.Tag
			return r.train(ctx, o, dir, report)
		},
	})
}

// withOwnTag makes the tag of the domain that is being adapted to the default of a model that serves several.
func (r *run) withOwnTag(ctx context.Context, model artifact) (artifact, error) {
	tag := r.in.pairs[0].Name
	if config, err := gonmt.ReadConfig(model.path); !model.pending() && (err != nil || config.Domain == tag) {
		return model, err
	}
	return r.doOne(ctx, stage{
		name: "default-tag", version: 1, inputs: []any{model, tag}, outputs: []string{modelName},
		build: func(dir string, _ *Stage) error {
			return gonmt.SetDomain(model.path, filepath.Join(dir, modelName), tag)
		},
	})
}

// translateLines writes a model's translations of so many lines.
func (r *run) translateLines(ctx context.Context, model artifact, lines corpus.Lines, count int64, o gonmt.TranslateOptions, w io.Writer, report *Stage) error {
	report.Precision = "fp32"
	if info := r.dev.Info(); info.Fastest == native.BF16 && engine.NeuralModel(model.path) {
		if report.Precision = info.Products; info.Products == "int15" { // which only training uses
			report.Precision = "bf16"
		}
	}
	m, err := engine.Load(r.dev, engine.LoadOptions{}, model.path)
	if err != nil {
		return err
	}
	defer m.Close()
	task := progress.Start(ctx, "translating", count, "lines")
	defer task.Done()
	translated := resume.Lines(ctx, lines, gonmt.DefaultWindow, func(rest corpus.Lines) corpus.Lines { return m.Translate(ctx, rest, o) })
	_, err = writeLines(w, seq.Filter(translated, func(string) bool { task.Add(1); return true }))
	return err
}

func (r *run) train(ctx context.Context, o gonmt.TrainOptions, dir string, report *Stage) error {
	o.Langs, o.Seed, o.Out, o.KeepCheckpoints = r.Langs, r.Seed, filepath.Join(dir, modelName), true
	summary, err := engine.Train(resume.With(ctx, dir), r.dev, r.Preset, o)
	report.Precision, report.Figures = summary.Precision, summary.Figures
	return err
}
