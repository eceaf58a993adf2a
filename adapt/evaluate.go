package adapt

import (
	"context"
	"io"
	"path/filepath"
	"slices"

	"github.com/godali/godali/adapt/engine"
	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/metric"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/resume"
)

const sampleCount = 10

// bootstrapSeed is the default of godali score, whose intervals are thus the same.
const bootstrapSeed = 1

// evaluate compares the two models on every test corpus and on an out-of-domain one.
func (r *run) evaluate(ctx context.Context, base, adapted artifact, lexicon *artifact) error {
	r.report.model = r.relative(adapted.path)
	r.reportCurves()
	needed := len(r.report.Stages)
	for _, test := range r.in.tests {
		result, err := r.compare(ctx, "", test, base, adapted)
		if err == nil && r.Train != "" {
			err = r.countHits(ctx, &result, test, adapted, lexicon)
		}
		if err != nil {
			return err
		}
		r.report.Tests = append(r.report.Tests, result)
	}
	if general := r.outOfDomain(); general != nil {
		result, err := r.compare(ctx, generalTag, general, base, adapted)
		if err != nil {
			return err
		}
		r.report.Dev = &result
	}
	for i := needed; i < len(r.report.Stages); i++ {
		r.report.Stages[i].Scoring = true
	}
	return nil
}

// outOfDomain returns the corpus that shows what adapting cost, or nil.
func (r *run) outOfDomain() *parallel {
	if r.cell != nil {
		return r.cell.outOfDomain
	}
	return r.in.dev
}

// compare scores both models, or without a base only the adapted one. A model that has the tag is given it.
func (r *run) compare(ctx context.Context, tag string, test *parallel, base, adapted artifact) (result Result, err error) {
	result = Result{Corpus: test.name, Sentences: int(test.Sides[0].lines)}
	var translations [2]artifact
	scores := [2]*Scores{&result.Before, &result.After}
	for i, model := range []artifact{base, adapted} {
		if model.path == "" {
			continue
		}
		if translations[i], err = r.translate(ctx, "translate", model, test.Sides[0], nil, tag); err != nil {
			return result, err
		}
		if *scores[i], err = r.score(ctx, translations[i], test); err != nil {
			return result, err
		}
	}
	if result.Overlap, err = r.overlap(ctx, test); err != nil {
		return result, err
	}
	result.Samples, err = sample(ctx, result.Sentences, [4]string{test.Sides[0].path, test.Sides[1].path, translations[0].path, translations[1].path})
	return result, err
}

func (r *run) translate(ctx context.Context, name string, model artifact, source text, terms [][2]string, tag string) (artifact, error) {
	const output = "translations.txt"
	config, err := engine.ReadConfig(model.path)
	if err != nil && !model.pending() {
		return artifact{}, err
	}
	o, inputs := gonmt.TranslateOptions{Beam: r.Beam, Glossary: terms}, []any{model, source, r.Beam, terms}
	if slices.Contains(config.Domains, tag) || model.pending() {
		o.Domain, inputs = tag, append(inputs, tag)
	}
	return r.doOne(ctx, stage{
		name: name, version: 1, inputs: inputs, outputs: []string{output},
		build: func(dir string, report *Stage) error {
			return atomicfile.Write(filepath.Join(dir, output), func(w io.Writer) error {
				return r.translateLines(resume.With(ctx, dir), model, readLines(ctx, source), source.lines, o, w, report)
			})
		},
	})
}

func (r *run) score(ctx context.Context, translations artifact, test *parallel) (scores Scores, err error) {
	const output = "scores.json"
	file, err := r.doOne(ctx, stage{
		name: "score", version: 1, inputs: []any{translations, test.Sides[1], r.Langs[1]}, outputs: []string{output},
		build: func(dir string, _ *Stage) error {
			cased, err := r.resample(ctx, translations.path, test, false)
			if err != nil {
				return err
			}
			lower, err := r.resample(progress.With(ctx, io.Discard), translations.path, test, true) // one set of warnings is enough
			if err != nil {
				return err
			}
			return atomicfile.WriteJSON(filepath.Join(dir, output), Scores{
				BLEU: cased.BLEU, LowerBLEU: lower.BLEU, ChrF: cased.ChrF,
				Interval: cased.Interval().BLEU.Margin, LowerInterval: lower.Interval().BLEU.Margin, ChrFInterval: cased.Interval().ChrF.Margin,
				Signatures: map[string]string{"bleu": cased.BLEUSignature, "bleu_lowercase": lower.BLEUSignature, "chrf": cased.ChrFSignature},
			})
		},
	})
	if err != nil {
		return scores, err
	}
	err = readJSON(file.path, &scores)
	scores.Translations = r.relative(translations.path)
	return scores, err
}

// resample scores a file of translations on the test corpus and on its bootstrap samples.
func (r *run) resample(ctx context.Context, path string, test *parallel, lowercase bool) (*metric.System, error) {
	return once(r.shelf, []any{r.relative(path), test, lowercase}, func() (*metric.System, error) {
		return metric.Gather(ctx, metric.Options{Lang: r.Langs[1], Lowercase: lowercase}, bootstrapSeed,
			metric.Text{Name: path, Lines: corpus.ReadLines(ctx, corpus.Options{}, path)},
			metric.Text{Name: test.name, Lines: readLines(ctx, test.Sides[1])})
	})
}

// pValue is the paired bootstrap's, for the difference in BLEU between two systems on one of the run's test corpora.
func (r *run) pValue(ctx context.Context, test int, lowercase bool, scores [2]Scores) (_ float64, err error) {
	var systems [2]*metric.System
	for i, s := range scores {
		if systems[i], err = r.resample(progress.With(ctx, io.Discard), r.located(s.Translations), r.in.tests[test], lowercase); err != nil {
			return 0, err
		}
	}
	p, err := systems[0].Paired(systems[1])
	return p.BLEU, err
}

// located undoes [run.relative].
func (r *run) located(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.Out, path)
}

// sample takes evenly spaced lines from the files of the source, the reference and the two translations.
func sample(ctx context.Context, lines int, paths [4]string) ([]Sample, error) {
	samples := make([]Sample, min(lines, sampleCount))
	step := lines / len(samples)
	for column, path := range paths {
		if path == "" {
			continue
		}
		n := 0
		for line, err := range corpus.ReadLines(ctx, corpus.Options{}, path) {
			if err != nil {
				return nil, err
			}
			if n%step == 0 && n/step < len(samples) {
				s := &samples[n/step]
				*[]*string{&s.Source, &s.Reference, &s.Before, &s.After}[column] = line
			}
			n++
		}
	}
	return samples, nil
}
