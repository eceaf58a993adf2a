package adapt

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/metric"
	"github.com/godali/godali/internal/progress"
)

const sampleCount = 10

// evaluate compares the two models on every test corpus and on the out-of-domain dev corpus.
func (r *run) evaluate(ctx context.Context, base, adapted artifact) error {
	for i, test := range r.in.tests {
		result, err := r.compare(ctx, "test"+strconv.Itoa(i+1), "", test, base, adapted)
		if err != nil {
			return err
		}
		r.report.Tests = append(r.report.Tests, result)
	}
	if r.in.dev == nil {
		return nil
	}
	result, err := r.compare(ctx, "dev", generalTag, r.in.dev, base, adapted)
	r.report.Dev = &result
	return err
}

// compare scores both models, or without a base only the adapted one. A model that has the tag is given it.
func (r *run) compare(ctx context.Context, label, tag string, test *parallel, base, adapted artifact) (result Result, err error) {
	result = Result{Corpus: test.name, Sentences: int(test.Sides[0].lines)}
	after, err := r.translate(ctx, label+"-after", adapted, test.Sides[0], nil, tag)
	if err != nil {
		return result, err
	}
	var before artifact
	if base.path != "" {
		if before, err = r.translate(ctx, label+"-before", base, test.Sides[0], nil, tag); err != nil {
			return result, err
		}
		if result.Before, err = r.score(ctx, before, test); err != nil {
			return result, err
		}
	}
	if result.After, err = r.score(ctx, after, test); err != nil {
		return result, err
	}
	if result.Overlap, err = r.overlap(ctx, label+"-overlap", test); err != nil {
		return result, err
	}
	result.Samples, err = sample(ctx, result.Sentences, [4]string{test.Sides[0].path, test.Sides[1].path, before.path, after.path})
	return result, err
}

func (r *run) translate(ctx context.Context, name string, model artifact, source text, terms [][2]string, tag string) (artifact, error) {
	const output = "translations.txt"
	config, err := gonmt.ReadConfig(model.path)
	if err != nil {
		return artifact{}, err
	}
	o, inputs := gonmt.TranslateOptions{Beam: r.Beam, Glossary: terms}, []any{model, source, r.Beam, terms}
	if slices.Contains(config.Domains, tag) {
		o.Domain, inputs = tag, append(inputs, tag)
	}
	return r.doOne(ctx, stage{
		name: name, version: 1, inputs: inputs, outputs: []string{output},
		build: func(dir string, report *Stage) error {
			return atomicfile.Write(filepath.Join(dir, output), func(w io.Writer) error {
				return r.translateLines(ctx, model, readLines(ctx, source), source.lines, o, w, report)
			})
		},
	})
}

func (r *run) score(ctx context.Context, translations artifact, test *parallel) (Scores, error) {
	var results [2]metric.Result
	for i, ctx := range []context.Context{ctx, progress.With(ctx, io.Discard)} { // one set of warnings is enough
		var err error
		results[i], err = metric.Stream(ctx, metric.Options{Lang: r.Langs[1], Lowercase: i == 1},
			metric.Text{Name: translations.path, Lines: corpus.ReadLines(ctx, corpus.Options{}, translations.path)},
			metric.Text{Name: test.name, Lines: readLines(ctx, test.Sides[1])})
		if err != nil {
			return Scores{}, err
		}
	}
	cased, lower := results[0], results[1]
	path, err := filepath.Rel(r.Out, translations.path)
	return Scores{
		BLEU: cased.BLEU, LowerBLEU: lower.BLEU, ChrF: cased.ChrF, Translations: path,
		Signatures: map[string]string{"bleu": cased.BLEUSignature, "bleu_lowercase": lower.BLEUSignature, "chrf": cased.ChrFSignature},
	}, err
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
