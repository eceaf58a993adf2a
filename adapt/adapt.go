// Package adapt adapts a translation model to a domain of which there is only monolingual text.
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
	modelName      = "model"
	lexiconName    = "lexicon.tsv"
	reportJSONName = "report.json"
	reportHTMLName = "report.html"
)

type run struct {
	Options
	dev                     *native.Device
	recipe, tune            gonmt.Recipe
	folder                  *folder
	in                      inputs
	givenBase, givenLexicon artifact // checked copies of Base and Lexicon
	splitters               [2]splitter
	glossary                lexind.Lexicon
	report                  Report
}

// Run adapts a model as o describes. It leaves the model folders base and model, lexicon.tsv,
// the two sides of the pseudo-parallel corpus, report.json and report.html in o.Out.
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
	r.report = Report{Version: ReportVersion, Options: r.Options, Device: dev.Info(), Tests: []Result{}}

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
	if r.Train == "" {
		if r.in.train, err = r.ownPairs(ctx, scratch); err != nil {
			return nil, err
		}
	}
	if err := r.adapt(ctx); err != nil {
		return nil, err
	}
	r.report.Seconds, r.report.PeakMemory = time.Since(start).Seconds(), peakMemory()
	if err := r.publishReport(ctx, scratch); err != nil {
		return nil, err
	}
	return &r.report, nil
}

// takeInputs checks everything that the user gave, and copies it into scratch.
func (r *run) takeInputs(ctx context.Context, scratch string) (err error) {
	if r.Base != "" {
		if r.givenBase, err = r.copyBase(filepath.Join(scratch, baseName)); err != nil {
			return err
		}
	}
	if r.in, err = readInputs(ctx, r.Options, scratch); err != nil {
		return err
	}
	if r.Glossary != "" {
		if r.glossary, err = r.readGlossary(ctx); err != nil {
			return err
		}
	}
	if r.Method != "copy" {
		if err := r.learnSplitters(ctx); err != nil {
			return err
		}
	}
	if r.Lexicon != "" {
		r.givenLexicon, err = r.copyLexicon(ctx, filepath.Join(scratch, lexiconName))
	}
	return err
}

// adapt is the outline that the methods share; they differ in their lexicon.
func (r *run) adapt(ctx context.Context) error {
	lexicon, err := r.lexicon(ctx)
	if err != nil {
		return err
	}
	if err := r.publish(ctx, lexiconName, lexicon); err != nil {
		return err
	}
	names := r.pseudoNames()
	if r.Until == "lexicon" {
		return errors.Join(r.publish(ctx, names[0], nil), r.publish(ctx, names[1], nil))
	}
	pseudo, err := r.pseudo(ctx, lexicon)
	if err != nil {
		return err
	}
	err = errors.Join(r.publish(ctx, names[0], &pseudo[0]), r.publish(ctx, names[1], &pseudo[1]))
	if err != nil || r.Until == "pseudo" {
		return err
	}

	base, err := r.baseModel(ctx)
	if err != nil {
		return err
	}
	if err := r.publish(ctx, baseName, &base); err != nil {
		return err
	}
	adapted, err := r.fineTune(ctx, base, pseudo)
	if err != nil {
		return err
	}
	if err := r.publish(ctx, modelName, &adapted); err != nil {
		return err
	}
	return r.evaluate(ctx, base, adapted)
}

// results lists the names that this run may replace or remove. A lexicon or base model that is its input is left alone.
func (r *run) results() []string {
	names := append(r.pseudoNames(), reportJSONName, reportHTMLName)
	if !sameFile(r.Lexicon, filepath.Join(r.Out, lexiconName)) && !sameFile(r.Glossary, filepath.Join(r.Out, lexiconName)) {
		names = append(names, lexiconName)
	}
	if r.Until == "" {
		names = append(names, modelName)
	}
	if r.Until == "" && !sameFile(r.Base, filepath.Join(r.Out, baseName)) {
		names = append(names, baseName)
	}
	return names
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
