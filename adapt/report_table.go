package adapt

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
)

const significance = 0.05

// A Comparison is the result of an [Experiment]: a table of methods by domain, and the cells behind it. It is saved as report.json.
type Comparison struct {
	Version   int       `json:"version"`
	Title     string    `json:"title"`
	Langs     [2]string `json:"langs"`
	Lowercase bool      `json:"lowercase"`          // the table's BLEU ignores case
	OnDev     bool      `json:"on_dev"`             // the dev sets were scored, not the test sets
	Baseline  string    `json:"baseline,omitempty"` // the method that the others are tested against
	Columns   []Column  `json:"columns"`
	Rows      []Row     `json:"rows"`
	Cells     []Cell    `json:"cells"`
}

// A Column is one of the corpora on which a domain is scored.
type Column struct {
	Name   string `json:"name"`
	Domain string `json:"domain"`
	Corpus string `json:"corpus"`
}

// A Row holds the cells that differ only in their domain, or the mean of rows that differ only in their seed.
type Row struct {
	Label       string   `json:"label"`
	Entries     []*Entry `json:"entries"`                 // by column; nil where the experiment has no such cell
	Mean        *Entry   `json:"mean,omitempty"`          // only if no column is missing but the one that it was trained on
	OutOfDomain *Entry   `json:"out_of_domain,omitempty"` // the mean over its finished cells
	Seconds     float64  `json:"seconds"`                 // likewise
}

// An Entry is a score in the table.
type Entry struct {
	Cell      string  `json:"cell,omitempty"`
	Missing   string  `json:"missing,omitempty"` // "failed" or "not run", if there is no score
	BLEU      float64 `json:"bleu"`
	ChrF      float64 `json:"chrf"`
	Interval  float64 `json:"interval,omitempty"`  // half the width of BLEU's 95% confidence interval
	Deviation float64 `json:"deviation,omitempty"` // BLEU's standard deviation over seeds
	Against   string  `json:"against,omitempty"`   // the baseline's cell
	Gain      float64 `json:"gain,omitempty"`      // in BLEU over it
	P         float64 `json:"p,omitempty"`         // of so large a difference by chance, by the paired bootstrap
}

// A pairedTest gives the p-value of the difference between two systems on one of a cell's test corpora.
type pairedTest func(cell *Cell, test int, scores [2]Scores) (float64, error)

// tabulate fills in the columns and rows from the cells.
func (c *Comparison) tabulate(paired pairedTest) error {
	var labels []string
	byLabel := map[string][]*Cell{}
	for i := range c.Cells {
		cell := &c.Cells[i]
		for _, corpus := range cell.Options.Tests {
			column := Column{Name: cell.Domain, Domain: cell.Domain, Corpus: corpus}
			if cell.Domain == "" {
				column.Name = shortName(corpus)
			} else if len(cell.Options.Tests) > 1 {
				column.Name += " " + filepath.Base(corpus)
			}
			if !slices.Contains(c.Columns, column) {
				c.Columns = append(c.Columns, column)
			}
		}
		label := cell.label("")
		if byLabel[label] = append(byLabel[label], cell); len(byLabel[label]) == 1 {
			labels = append(labels, label)
		}
	}
	var groups []string
	bySeed := map[string][]Row{}
	for _, label := range labels {
		row, err := c.row(byLabel[label], paired)
		if err != nil {
			return err
		}
		group := byLabel[label][0].label("seed")
		if bySeed[group] = append(bySeed[group], row); len(bySeed[group]) == 1 {
			groups = append(groups, group)
		}
	}
	for _, group := range groups {
		if c.Rows = append(c.Rows, bySeed[group]...); len(bySeed[group]) > 1 {
			c.Rows = append(c.Rows, overSeeds(group, bySeed[group]))
		}
	}
	return nil
}

// shortName is the end of a corpus's path, as in medical/test.
func shortName(spec string) string {
	return filepath.Join(filepath.Base(filepath.Dir(spec)), filepath.Base(spec))
}

func (c *Comparison) row(cells []*Cell, paired pairedTest) (row Row, err error) {
	row = Row{Label: cells[0].label(""), Entries: make([]*Entry, len(c.Columns))}
	var needed, general []*Entry
	for i, column := range c.Columns {
		if j := slices.IndexFunc(cells, func(cell *Cell) bool { return cell.Domain == column.Domain }); j >= 0 {
			if row.Entries[i], err = c.entry(cells[j], column.Corpus, paired); err != nil {
				return row, err
			}
		}
		if column.Domain != cells[0].Settings["from"] {
			needed = append(needed, row.Entries[i])
		}
	}
	finished := slices.DeleteFunc(slices.Clone(cells), func(cell *Cell) bool { return cell.Report == nil })
	for _, cell := range finished {
		row.Seconds += cell.Seconds / float64(len(finished))
		if cell.Report.Dev != nil {
			general = append(general, c.scores(cell.Report.Dev.After))
		}
	}
	row.Mean, _ = mean(needed)
	row.OutOfDomain, _ = mean(general)
	return row, nil
}

func (c *Comparison) scores(s Scores) *Entry {
	if c.Lowercase {
		return &Entry{BLEU: s.LowerBLEU, Interval: s.LowerInterval, ChrF: s.ChrF}
	}
	return &Entry{BLEU: s.BLEU, Interval: s.Interval, ChrF: s.ChrF}
}

func (c *Comparison) entry(cell *Cell, corpus string, paired pairedTest) (e *Entry, err error) {
	switch {
	case cell.Error != "":
		return &Entry{Cell: cell.Name, Missing: "failed"}, nil
	case cell.Report == nil:
		return &Entry{Cell: cell.Name, Missing: "not run"}, nil
	}
	test := slices.Index(cell.Options.Tests, corpus)
	scores := cell.Report.Tests[test].After
	e = c.scores(scores)
	e.Cell = cell.Name
	if baseline := c.baselineOf(cell); baseline != nil && baseline.Report != nil {
		other := baseline.Report.Tests[test].After
		e.Against, e.Gain = baseline.Name, e.BLEU-c.scores(other).BLEU
		e.P, err = paired(cell, test, [2]Scores{scores, other})
	}
	return e, err
}

// baselineOf returns the baseline's cell that is most like cell, of those with its domain, its out-of-domain corpus and its preset.
func (c *Comparison) baselineOf(cell *Cell) (best *Cell) {
	if cell.Options.Method == c.Baseline {
		return nil
	}
	fewest := math.MaxInt
	for i := range c.Cells {
		other := &c.Cells[i]
		differs := func(name string) bool { return other.Settings[name] != cell.Settings[name] }
		if other.Options.Method != c.Baseline || other.Domain != cell.Domain || slices.ContainsFunc([]string{"from", "preset", "base"}, differs) {
			continue
		}
		differences := len(cell.Settings)
		for name := range other.Settings {
			if differs(name) {
				differences++
			} else {
				differences--
			}
		}
		if differences < fewest {
			best, fewest = other, differences
		}
	}
	return best
}

// mean returns the mean of entries and the standard deviation of their BLEU, or nil if any has no score.
func mean(entries []*Entry) (*Entry, float64) {
	var bleu, chrF []float64
	for _, e := range entries {
		if e == nil || e.Missing != "" {
			return nil, 0
		}
		bleu, chrF = append(bleu, e.BLEU), append(chrF, e.ChrF)
	}
	if len(entries) == 0 {
		return nil, 0
	}
	return &Entry{BLEU: stat.Mean(bleu, nil), ChrF: stat.Mean(chrF, nil)}, stat.StdDev(bleu, nil)
}

func overSeeds(label string, rows []Row) Row {
	over := func(pick func(Row) *Entry) *Entry {
		var entries []*Entry
		for _, row := range rows {
			entries = append(entries, pick(row))
		}
		e, deviation := mean(entries)
		if e != nil {
			e.Deviation = deviation
		}
		return e
	}
	all := Row{Label: fmt.Sprintf("%s,mean of %d seeds", label, len(rows)), Mean: over(func(r Row) *Entry { return r.Mean })}
	for i := range rows[0].Entries {
		all.Entries = append(all.Entries, over(func(r Row) *Entry { return r.Entries[i] }))
	}
	scored := func(e *Entry) bool { return e != nil && e.Missing == "" }
	for _, row := range rows { // means over other domains do not compare
		if !slices.EqualFunc(row.Entries, all.Entries, func(a, b *Entry) bool { return scored(a) == scored(b) }) {
			return all
		}
	}
	all.OutOfDomain = over(func(r Row) *Entry { return r.OutOfDomain })
	for _, row := range rows {
		all.Seconds += row.Seconds / float64(len(rows))
	}
	return all
}

// spread is what follows BLEU: its interval, or its deviation over seeds.
func (e *Entry) spread() string {
	switch {
	case e.Interval > 0:
		return fmt.Sprintf(" ±%.1f", e.Interval)
	case e.Deviation > 0:
		return fmt.Sprintf(" (sd %.1f)", e.Deviation)
	}
	return ""
}

// mark says whether the entry is significantly above or below its baseline.
func (e *Entry) mark() string {
	switch {
	case e.Against == "" || e.P >= significance:
		return ""
	case e.Gain > 0:
		return "↑"
	}
	return "↓"
}

func (c *Comparison) metric() string {
	if c.Lowercase {
		return "Lower-cased BLEU"
	}
	return "BLEU"
}

func (c *Comparison) hasMean() bool { return len(c.Columns) > 1 }

func (c *Comparison) hasOutOfDomain() bool {
	return slices.ContainsFunc(c.Rows, func(r Row) bool { return r.OutOfDomain != nil })
}

// caption explains the table.
func (c *Comparison) caption() string {
	caption := c.metric() + " ± its 95% interval / chrF"
	if c.OnDev {
		caption += ", on the dev sets"
	}
	caption += "."
	if c.Baseline != "" {
		caption += fmt.Sprintf(" ↑ and ↓: above or below %s by the paired bootstrap, p < %g.", c.Baseline, significance)
	}
	caption += " Time counts every stage that a model needs, shared or not, but no scoring."
	if slices.ContainsFunc(c.Columns, func(column Column) bool { return column.Domain != c.Columns[0].Domain }) {
		caption += " It and the out-of-domain score are means over a row's domains."
	}
	return caption
}

func formatTime(seconds float64) string {
	switch {
	case seconds == 0:
		return ""
	case seconds < 100:
		return fmt.Sprintf("%.0f s", math.Ceil(seconds))
	case seconds < 6000:
		return fmt.Sprintf("%.1f min", seconds/60)
	}
	return fmt.Sprintf("%.1f h", seconds/3600)
}

var markdownText = strings.NewReplacer(
	`\`, `\\`, "|", `\|`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "<", `\<`, "&", `\&`, "~", `\~`, "$", `\$`, "\n", " ", "\r", " ")

// Markdown returns the table, its caption, and the causes of any failures.
func (c *Comparison) Markdown() string {
	var b strings.Builder
	line := func(label string, columns []string, mean, general, time string) {
		if c.hasMean() {
			columns = append(columns, mean)
		}
		if c.hasOutOfDomain() {
			columns = append(columns, general)
		}
		fmt.Fprintf(&b, "| %s | %s |\n", label, strings.Join(append(columns, time), " | "))
	}
	format := func(e *Entry) string {
		if e == nil {
			return ""
		}
		return cmp.Or(e.Missing, fmt.Sprintf("%.1f%s%s / %.1f", e.BLEU, e.spread(), e.mark(), e.ChrF))
	}
	var names []string
	for _, column := range c.Columns {
		names = append(names, markdownText.Replace(column.Name))
	}
	line("Method", names, "Mean", "Out of domain", "Time")
	line("---", slices.Repeat([]string{"--:"}, len(names)), "--:", "--:", "--:")
	for _, row := range c.Rows {
		var entries []string
		for _, e := range row.Entries {
			entries = append(entries, format(e))
		}
		method, settings := splitLabel(row.Label)
		label := strings.TrimSpace("`" + method + "` " + markdownText.Replace(settings))
		line(label, entries, format(row.Mean), format(row.OutOfDomain), formatTime(row.Seconds))
	}
	fmt.Fprintf(&b, "\n%s\n", c.caption())
	for _, cell := range c.Cells {
		if cell.Error != "" {
			fmt.Fprintf(&b, "\n%s\n", markdownText.Replace(cell.Name+" failed: "+cell.Error))
		}
	}
	return b.String()
}

func splitLabel(label string) (method, settings string) {
	method, settings, _ = strings.Cut(label, ",")
	return method, strings.ReplaceAll(settings, ",", ", ")
}
