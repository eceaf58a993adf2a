package adapt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/godali/godali/adapt/engine"
	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
)

const (
	cellsFolder       = "cells"
	cellRecordVersion = 1
	sharedScratch     = "scratch-"
)

// An Experiment compares methods as a TOML file describes; docs/experiments.md gives its keys.
type Experiment struct {
	File   string
	Data   string // the folder from which the file's paths start; empty is the file's own
	Out    string // the folder for report.json and report.html; several processes may share it
	Stages string // as in [Options]
	// Only, unless empty, limits the run to the cells whose name matches one of its patterns, in which * is any text.
	Only       []string
	OnDev      bool   // score on the dev sets in place of the test sets
	Baseline   string // the method that the others are tested against; empty is the file's
	ReportOnly bool   // run no cell

	scratch string // of a Slurm task, which thus needs no lock that other nodes can see, and waits for none
}

// A Cell is one [Run] of an experiment.
type Cell struct {
	Name     string            `json:"name"` // as in medical/dali,seed=2
	Domain   string            `json:"domain"`
	Settings map[string]string `json:"settings,omitempty"` // those in its name: neither shared nor the default
	Options  Options           `json:"options"`
	Error    string            `json:"error,omitempty"`   // why it failed
	Model    string            `json:"model,omitempty"`   // its folder, relative to the experiment's
	Seconds  float64           `json:"seconds,omitempty"` // of every stage that the model needs, as first measured
	// Report is nil until the cell is finished. Its Dev is the out-of-domain test corpus, where that is scored.
	Report *Report `json:"report,omitempty"`

	outOfDomain, inDomain string           // corpora that only scoring reads
	sizes                 map[string]int64 // of the corpora as it uses them, by the setting that cuts each
	selected              bool
	run                   *run
	record                string
}

// cellInputs are the copies of a cell's outOfDomain and inDomain. Either may be nil.
type cellInputs struct{ outOfDomain, inDomain *parallel }

// A cellRecord is how a cell last ended, for the reports of other processes.
type cellRecord struct {
	Version int      `json:"version"`
	Error   string   `json:"error,omitempty"`
	Model   string   `json:"model,omitempty"`
	Report  *Report  `json:"report,omitempty"`
	Terms   termList `json:"terms,omitzero"`
}

// Cells lists the cells that [Experiment.Run] would run, in order. It checks their settings, and reads no corpus.
func (e Experiment) Cells(ctx context.Context) ([]Cell, error) {
	c, err := e.plan(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(c.Cells, func(cell Cell) bool { return !cell.selected }), nil
}

// Run checks the input of every cell, runs the cells, and writes report.json and report.html.
// These also show what other calls have finished, from the same text and settings.
//
// A cell that fails does not stop the others: Run then returns both the comparison and an error.
// If ctx is cancelled, Run returns only its error, and the same call carries on from there.
func (e Experiment) Run(ctx context.Context, dev *native.Device) (*Comparison, error) {
	c, err := e.plan(ctx)
	if err != nil {
		return nil, err
	}
	scratch, release, err := e.prepare(ctx, dev, c.Cells)
	if err != nil {
		return nil, err
	}
	defer release()

	selected := slices.DeleteFunc(slices.Clone(c.Cells), func(cell Cell) bool { return !cell.selected || e.ReportOnly })
	for i, cell := range selected {
		progress.Logf(ctx, "cell %d of %d: %s", i+1, len(selected), cell.Name)
		if err := cell.finish(ctx); err != nil {
			return nil, err
		}
	}
	if err := e.publish(ctx, c, scratch); err != nil {
		return nil, err
	}
	var failed []string
	for _, cell := range c.Cells {
		if cell.selected && cell.Error != "" {
			failed = append(failed, cell.Name)
		}
	}
	if len(failed) > 0 {
		return c, fmt.Errorf("%d of %d cells failed: %s", len(failed), len(c.Cells), strings.Join(failed, " "))
	}
	return c, nil
}

// prepare checks the input of the cells, and copies it into a scratch folder, which release removes.
func (e Experiment) prepare(ctx context.Context, dev *native.Device, cells []Cell) (scratch string, release func(), err error) {
	for i := range cells {
		if cells[i].run, err = newRun(dev, cells[i].Options); err != nil {
			return "", nil, fmt.Errorf("%s: %w", cells[i].Name, err)
		}
	}
	if scratch, release, err = e.newScratch(ctx); err != nil {
		return "", nil, err
	}
	shared := newShelf(scratch)
	for _, cell := range cells {
		cell.run.shelf, cell.run.folder, cell.run.cell = shared, &folder{dir: e.Out}, &cellInputs{}
	}
	for _, step := range []func(*Cell, context.Context) error{(*Cell).readCorpora, (*Cell).takeInputs} { // the second can start a stage
		for i := range cells {
			if err := step(&cells[i], ctx); err != nil {
				release()
				return "", nil, fmt.Errorf("%s: %w", cells[i].Name, err)
			}
		}
	}
	return scratch, release, nil
}

// plan reads the file, and returns a comparison that has only its cells.
func (e Experiment) plan(ctx context.Context) (*Comparison, error) {
	d, err := readDesign(ctx, e.File, e.Data)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Version: ReportVersion, Title: d.title, Langs: d.langs, Lowercase: d.lowercase, OnDev: e.OnDev, Baseline: cmp.Or(e.Baseline, d.baseline)}
	if c.Cells, err = d.cells(e.OnDev); err != nil {
		return nil, err
	}
	switch {
	case len(c.Cells) == 0:
		return nil, fault.Input("%s has no cells: a domain is not adapted from itself", e.File)
	case c.Baseline != "" && !slices.ContainsFunc(c.Cells, func(cell Cell) bool { return cell.Options.Method == c.Baseline }):
		return nil, fault.Input("%s has no cell of the baseline, %s", e.File, c.Baseline)
	}
	for i := range c.Cells {
		cell := &c.Cells[i]
		cell.Options.Out, cell.Options.Stages, cell.selected = e.Out, e.Stages, len(e.Only) == 0
		o := cell.Options
		if len(o.Tests) == 0 {
			return nil, fault.Input("%s: [domains.%s] has no %s corpus to score", e.File, cell.Domain, map[bool]string{false: "test", true: "dev"}[e.OnDev])
		}
		o.Out = cmp.Or(o.Out, ".") // listing the cells needs none
		m, _ := parseMethod(o.Method)
		_, err := engine.Preset(o.Preset)
		if err := cmp.Or(err, o.checkRanges(), o.checkEngines(m), o.checkNeeds(m)); err != nil {
			return nil, fmt.Errorf("%s: cell %s: %w", e.File, cell.Name, err)
		}
	}
	for _, pattern := range e.Only {
		expression, err := regexp.Compile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		matches := func(cell Cell) bool { return expression.MatchString(cell.Name) }
		if err != nil || !slices.ContainsFunc(c.Cells, matches) {
			return nil, fault.Input("--only %q matches no cell; --dry-run lists their names, such as %s", pattern, c.Cells[0].Name)
		}
		for i, cell := range c.Cells {
			c.Cells[i].selected = cell.selected || matches(cell)
		}
	}
	return c, nil
}

func (e Experiment) openFolder(ctx context.Context) (*folder, error) {
	return openFolder(ctx, e.Out, []string{reportJSONName, reportHTMLName}, true)
}

// newScratch makes this process a folder that it keeps locked, and removes those of processes that were killed.
func (e Experiment) newScratch(ctx context.Context) (dir string, release func(), err error) {
	if e.scratch != "" {
		return e.scratch, func() { _ = os.RemoveAll(e.scratch) }, errors.Join(os.RemoveAll(e.scratch), os.Mkdir(e.scratch, 0o777))
	}
	f, err := e.openFolder(ctx)
	if err != nil {
		return "", nil, err
	}
	defer f.close()
	stages, quiet := f.path(stagesFolder), progress.With(ctx, io.Discard)
	if err := os.MkdirAll(stages, 0o777); err != nil {
		return "", nil, err
	}
	entries, _ := folderEntries(stages)
	for _, entry := range entries {
		if old := filepath.Join(stages, entry.Name()); strings.HasPrefix(entry.Name(), sharedScratch) {
			if lock, locked, _ := tryLock(quiet, old); locked {
				_ = errors.Join(lock.Close(), os.RemoveAll(old))
			}
		}
	}
	if dir, err = os.MkdirTemp(stages, sharedScratch); err != nil {
		return "", nil, err
	}
	lock, _, err := tryLock(quiet, dir)
	return dir, func() { _ = errors.Join(lock.Close(), os.RemoveAll(dir)) }, err
}

// readCorpora puts a cell's text on the shelf, unless another cell has.
func (c *Cell) readCorpora(ctx context.Context) error {
	r := c.run
	for i, spec := range []string{c.outOfDomain, c.inDomain} {
		if spec == "" {
			continue
		}
		in, err := readInputs(ctx, Options{Langs: r.Langs, Train: spec, Encoding: r.Encoding, SkipInvalid: r.SkipInvalid}, r.shelf)
		if *[]**parallel{&r.cell.outOfDomain, &r.cell.inDomain}[i] = in.train; err != nil {
			return err
		}
	}
	_, err := readInputs(ctx, r.Options, r.shelf)
	return err
}

// takeInputs checks the rest of a cell's input, and names its record after the contents of it all.
func (c *Cell) takeInputs(ctx context.Context) error {
	r := c.run
	if err := r.takeInputs(ctx); err != nil {
		return err
	}
	c.sizes = map[string]int64{"mono-size": r.in.target.filled}
	if r.in.train != nil {
		c.sizes["train-size"] = r.in.train.filled
	}
	if len(r.in.pairs) > 0 {
		c.sizes["in-domain-size"] = r.in.pairs[0].all.filled
	}
	o := r.Options
	o.Train, o.Dev, o.Base, o.Reverse, o.Mono, o.Lexicon, o.Glossary, o.Out, o.Stages = "", "", "", "", "", "", "", "", ""
	o.ExtraMono, o.InDomain, o.InDomainDev, o.Tests = nil, nil, nil, nil
	key, err := json.Marshal([]any{
		o, r.in.train, r.in.dev, r.in.tests, r.in.source, r.in.target, r.in.pairs, r.in.domains,
		r.cell.outOfDomain, r.cell.inDomain, r.givenBase, r.givenReverse, r.givenLexicon, r.glossary,
	})
	sum := sha256.Sum256(key)
	c.record = filepath.Join(r.Out, stagesFolder, cellsFolder, fmt.Sprintf("%s-%x.json", c.Domain, sum[:8]))
	return err
}

// finish runs a cell and records how it ended. Its own failure is not an error.
func (c *Cell) finish(ctx context.Context) error {
	r, start := c.run, time.Now()
	scratch := r.shelf.newPrefix()
	if err := os.Mkdir(scratch, 0o777); err != nil {
		return err
	}
	err := r.adapt(ctx, scratch)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		progress.Warnf(ctx, "%s failed: %v", c.Name, err)
		return atomicfile.WriteJSON(c.record, cellRecord{Version: cellRecordVersion, Error: err.Error()})
	}
	r.report.Seconds, r.report.PeakMemory = time.Since(start).Seconds(), peakMemory()
	return atomicfile.WriteJSON(c.record, cellRecord{Version: cellRecordVersion, Model: r.report.model, Report: r.report, Terms: r.report.terms})
}

// load reads how a cell ended. One whose record or translations are gone has not been run.
func (c *Cell) load() {
	var record cellRecord
	if readJSON(c.record, &record) != nil || record.Version != cellRecordVersion {
		return
	}
	c.Error = record.Error
	isGone := func(test Result) bool { return !exists(c.run.located(test.After.Translations)) }
	if report := record.Report; report != nil && len(report.Tests) == len(c.Options.Tests) && !slices.ContainsFunc(report.Tests, isGone) {
		report.terms = record.Terms
		c.Report, c.Model, c.Seconds = report, record.Model, report.cost(anyStage)
	}
}

// publish writes the reports. It holds the folder's lock throughout, so the last process to end shows every cell.
func (e Experiment) publish(ctx context.Context, c *Comparison, scratch string) error {
	f, err := e.openFolder(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	for i := range c.Cells {
		c.Cells[i].load()
	}
	err = c.tabulate(func(cell *Cell, test int, scores [2]Scores) (float64, error) {
		return cell.run.pValue(ctx, test, c.Lowercase, scores)
	})
	if err != nil {
		return err
	}
	return f.publishReport(ctx, scratch, c, experimentPage(c))
}
