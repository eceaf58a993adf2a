// Package adapt adapts a translation model to a domain, from its monolingual text, its sentence pairs or both.
//
// A method is a short recipe over cached stages. Each stage is keyed on the contents of its
// inputs and on its settings, so a second [Run] on the same folder does only what is new.
package adapt

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/lexind"
	"github.com/godali/godali/native"
)

// The results at the top of a run's folder, besides the two sides of the pseudo-parallel corpus.
const (
	baseName       = "base"
	reverseName    = "reverse"
	modelName      = "model"
	lexiconName    = "lexicon.tsv"
	reportJSONName = "report.json"
	reportHTMLName = "report.html"
)

type run struct {
	Options
	method                  method
	dev                     *native.Device
	recipe, tune            gonmt.Recipe
	folder                  *folder
	in                      inputs
	givenBase, givenReverse artifact // checked copies of Base and Reverse
	givenLexicon            artifact
	splitters               [2]splitter
	glossary                lexind.Lexicon
	mirrored                bool // see [run.mirror]
	report                  *Report
}

// Run adapts a model as o describes. In o.Out it leaves the folder model, report.json, report.html and, where the
// method has them, the folders base and reverse, lexicon.tsv and the two sides of the pseudo-parallel corpus.
//
// All input is checked before long work starts. If ctx is cancelled, Run returns
// its error, and the same call carries on from there.
func Run(ctx context.Context, dev *native.Device, o Options) (*Report, error) {
	start := time.Now()
	if dev == nil {
		return nil, errors.New("adapt: no device was given")
	}
	r := &run{Options: o, dev: dev}
	if err := r.configure(); err != nil {
		return nil, err
	}
	r.report = &Report{Version: ReportVersion, Options: r.Options, Device: dev.Info(), Tests: []Result{}}

	var err error
	if r.folder, err = openFolder(ctx, r.Out, r.results()); err != nil {
		return nil, err
	}
	defer r.folder.close()
	scratch := r.folder.path(filepath.Join(stagesFolder, "scratch"))
	if err := errors.Join(os.RemoveAll(scratch), os.MkdirAll(scratch, 0o777)); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := r.takeInputs(ctx, scratch); err != nil {
		return nil, err
	}
	if r.needsOwnPairs(r.method) {
		if r.in.train, err = r.ownPairs(ctx, scratch); err != nil {
			return nil, err
		}
	}
	if err := r.adapt(ctx, scratch); err != nil {
		return nil, err
	}
	r.report.Seconds, r.report.PeakMemory = time.Since(start).Seconds(), peakMemory()
	if err := r.publishReport(ctx, scratch); err != nil {
		return nil, err
	}
	return r.report, nil
}

// takeInputs checks everything that the user gave, and copies it into scratch.
func (r *run) takeInputs(ctx context.Context, scratch string) (err error) {
	if r.givenBase, err = r.copyModel(r.Base, filepath.Join(scratch, baseName)); err != nil {
		return err
	}
	if r.givenReverse, err = r.copyModel(r.Reverse, filepath.Join(scratch, reverseName)); err != nil {
		return err
	}
	if r.in, err = readInputs(ctx, r.Options, scratch); err != nil {
		return err
	}
	if r.Glossary != "" {
		if r.glossary, err = r.readGlossary(ctx); err != nil {
			return err
		}
	}
	if r.method.lexicon() != "" {
		if err := r.learnSplitters(ctx); err != nil {
			return err
		}
	}
	if r.Lexicon != "" {
		r.givenLexicon, err = r.copyLexicon(ctx, filepath.Join(scratch, lexiconName))
	}
	return err
}

// adapt is the outline of every method, each of which leaves some steps out.
func (r *run) adapt(ctx context.Context, scratch string) error {
	lexicon, err := r.lexicon(ctx)
	if err != nil {
		return err
	}
	if err := r.publish(ctx, lexiconName, lexicon); err != nil {
		return err
	}
	var pseudo []pseudoCorpus
	if r.Until != "lexicon" {
		if pseudo, err = r.pseudoCorpora(ctx, lexicon); err != nil {
			return err
		}
	}
	if err := r.publishPseudo(ctx, pseudo, scratch); err != nil || r.Until != "" {
		return err
	}

	var base, model artifact // a method that trains from nothing has no base
	if r.method.has(scratchParts...) {
		model, err = r.trainFromNothing(ctx)
	} else if base, err = r.baseModel(ctx); err == nil {
		model = base
	}
	if err == nil && r.method.fineTunes() {
		model, err = r.fineTune(ctx, model, pseudo)
	}
	if err == nil && r.method.has(mixed, multiDomain) {
		model, err = r.withOwnTag(ctx, model)
	}
	if err != nil {
		return err
	}
	if err := r.publish(ctx, modelName, &model); err != nil {
		return err
	}
	return r.evaluate(ctx, base, model)
}

// results lists the names that this run may replace or remove. A lexicon or model that is its input is left alone.
func (r *run) results() []string {
	names := append(r.pseudoNames(), reportJSONName, reportHTMLName, lexiconName)
	if r.Until == "" {
		names = append(names, modelName)
	}
	if r.Until == "" && !r.method.has(scratchParts...) {
		names = append(names, baseName)
	}
	if r.Until != "lexicon" && r.method.has(backParts...) && r.Reverse == "" {
		names = append(names, reverseName)
	}
	return slices.DeleteFunc(names, func(name string) bool {
		isIt := func(input string) bool { return sameFile(input, filepath.Join(r.Out, name)) }
		return (name == lexiconName || name == baseName || name == reverseName) &&
			slices.ContainsFunc([]string{r.Lexicon, r.Glossary, r.Base, r.Reverse}, isIt)
	})
}

// publish copies a result to the top of the folder. If this run has none, it withdraws an earlier run's.
func (r *run) publish(ctx context.Context, name string, result *artifact) error {
	switch {
	case !slices.Contains(r.results(), name):
		return nil
	case result == nil:
		return r.folder.withdraw(ctx, name)
	}
	return r.folder.publish(ctx, name, *result)
}

func (r *run) publishReport(ctx context.Context, scratch string) error {
	if err := writeJSON(filepath.Join(scratch, reportJSONName), r.report); err != nil {
		return err
	}
	if err := atomicfile.Write(filepath.Join(scratch, reportHTMLName), r.report.writeHTML); err != nil {
		return err
	}
	for _, name := range []string{reportJSONName, reportHTMLName} {
		file, err := newArtifact(filepath.Join(scratch, name))
		if err != nil {
			return err
		}
		if err := r.folder.publish(ctx, name, file); err != nil {
			return err
		}
	}
	return nil
}
