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
	shelf                   *shelf
	cell                    *cellInputs // nil unless the run is a cell of an experiment
	rehearsal               *rehearsal  // nil unless stages may be left unmade
}

// Run adapts a model as o describes. In o.Out it leaves the folder model, report.json, report.html and, where the
// method has them, the folders base and reverse, lexicon.tsv and the two sides of the pseudo-parallel corpus.
//
// All input is checked before long work starts. If ctx is cancelled, Run returns
// its error, and the same call carries on from there.
func Run(ctx context.Context, dev *native.Device, o Options) (*Report, error) {
	start := time.Now()
	r, err := newRun(dev, o)
	if err != nil {
		return nil, err
	}
	if r.folder, err = openFolder(ctx, r.Out, r.results(), false); err != nil {
		return nil, err
	}
	defer r.folder.close()
	scratch := r.folder.path(filepath.Join(stagesFolder, "scratch"))
	if err := errors.Join(os.RemoveAll(scratch), os.MkdirAll(scratch, 0o777)); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	r.shelf = newShelf(scratch)
	if err := r.takeInputs(ctx); err != nil {
		return nil, err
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

func newRun(dev *native.Device, o Options) (*run, error) {
	if dev == nil {
		return nil, errors.New("adapt: no device was given")
	}
	r := &run{Options: o, dev: dev}
	err := r.configure()
	r.report = &Report{Version: ReportVersion, Options: r.Options, Device: dev.Info(), Tests: []Result{}}
	return r, err
}

// takeInputs checks everything that the user gave, and copies it onto the shelf.
func (r *run) takeInputs(ctx context.Context) (err error) {
	if r.givenBase, err = r.givenModel(r.Base); err != nil {
		return err
	}
	if r.givenReverse, err = r.givenModel(r.Reverse); err != nil {
		return err
	}
	if r.in, err = readInputs(ctx, r.Options, r.shelf); err != nil {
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
		r.givenLexicon, err = once(r.shelf, []any{r.Lexicon, r.textOptions(), r.in.target}, func() (artifact, error) {
			return r.copyLexicon(ctx, r.shelf.newPrefix())
		})
	}
	return err
}

// adapt is the outline of every method, each of which leaves some steps out.
func (r *run) adapt(ctx context.Context, scratch string) (err error) {
	if r.needsOwnPairs(r.method) {
		if r.in.train, err = r.ownPairs(ctx, scratch); err != nil {
			return err
		}
	}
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
	if r.rehearsal != nil {
		return r.translateTests(ctx, base, model)
	}
	return r.evaluate(ctx, base, model, lexicon)
}

// results lists the names that this run may replace or remove. A lexicon or model that is its input is left alone.
func (r *run) results() []string {
	if r.cell != nil { // its results stay in their stages
		return nil
	}
	names := append(r.pseudoNames(), reportJSONName, reportHTMLName, lexiconName)
	if r.Until == "" {
		names = append(names, modelName)
	}
	if r.Until == "" && !r.method.has(scratchParts...) {
		names = append(names, baseName)
	}
	if r.Until != "lexicon" && r.method.has(reverseParts...) && r.Reverse == "" {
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
