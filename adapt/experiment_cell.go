package adapt

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/progress"
)

const (
	cellsFolder       = "cells"
	cellRecordVersion = 1
)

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

// readCorpora puts a cell's text on the shelf, unless another cell has.
func (c *Cell) readCorpora(ctx context.Context) (err error) {
	r := c.run
	read := func(spec string) (*parallel, error) {
		if spec == "" {
			return nil, nil
		}
		in, err := readInputs(ctx, Options{Langs: r.Langs, Train: spec, Encoding: r.Encoding, SkipInvalid: r.SkipInvalid}, r.shelf)
		return in.train, err
	}
	if r.cell.outOfDomain, err = read(c.outOfDomain); err != nil {
		return err
	}
	if r.cell.inDomain, err = read(c.inDomain); err != nil {
		return err
	}
	_, err = readInputs(ctx, r.Options, r.shelf)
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
