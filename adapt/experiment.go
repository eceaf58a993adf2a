package adapt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/godali/godali/adapt/engine"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
)

const sharedScratch = "scratch-"

// An Experiment compares methods as a TOML file describes; docs/adapt.md gives its keys.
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
