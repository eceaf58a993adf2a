package adapt

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/godali/godali/internal/chart"
	"github.com/godali/godali/internal/glossary"
)

// These keep the page of a large experiment to a few megabytes.
const (
	maxDetails  = 200
	maxAllTerms = 24_000
)

var (
	//go:embed report.html
	pageTemplate string
	//go:embed report.css
	pageStyle string
)

// A page is what report.html shows.
type page struct {
	*Comparison
	Notes    []string
	Sweeps   []chart.Chart
	Hits     []hitFigure
	Kinds    []string // of hits
	Details  []detail
	First    string // the detail that is shown at first
	Lexicons []lexiconView
}

// A hitFigure is Hu et al.'s figure 2 for one column, with each bar split by the kinds of its hits.
type hitFigure struct {
	Title string
	Bars  []hitBar
}

type hitBar struct {
	Label string
	*Hits
}

// A detail is the section of one finished cell.
type detail struct {
	Cell
	ID      string
	Results []Result // on the test corpora and the out-of-domain one
	Charts  []chart.Chart
}

// A lexiconView is shown with each of the cells that have it.
type lexiconView struct {
	termList
	Cells, domain string
}

func runPage(c *Comparison, own Cell) *page {
	r, o := own.Report, own.Options
	c.Title = fmt.Sprintf("Adapting %s-%s", o.Langs[0], o.Langs[1])
	if text := slices.DeleteFunc(append([]string{o.Mono}, o.InDomain...), func(spec string) bool { return spec == "" }); len(text) > 0 {
		c.Title += " to " + shortName(text[0])
	}
	p := newPage(c, []Cell{own})
	p.Notes = []string{fmt.Sprintf("Method %s, preset %s, seed %d. This run took %.0f s and %d MB on %s, with %d thread(s).",
		o.Method, o.Preset, o.Seed, r.Seconds, r.PeakMemory/1e6, r.Device.Name, r.Device.Threads)}
	if o.Until != "" {
		p.Notes = append(p.Notes, "It stopped after the "+o.Until+" stage.")
	}
	if slices.ContainsFunc(r.Stages, func(s Stage) bool { return s.Name == "own-pairs" }) {
		p.Notes = append(p.Notes, "No general corpus was given. The base model's own translations of the source text stood in for it, "+
			"in the mix and, with the glossary and the words that are spelled alike, in any seed.")
	}
	return p
}

func experimentPage(c *Comparison) *page {
	finished := slices.DeleteFunc(slices.Clone(c.Cells), func(cell Cell) bool { return cell.Report == nil })
	p := newPage(c, finished[:min(len(finished), maxDetails)])
	p.Notes = []string{fmt.Sprintf("From %s into %s. Finished cells: %d of %d.", c.Langs[0], c.Langs[1], len(finished), len(c.Cells))}
	if len(finished) > maxDetails {
		p.Notes = append(p.Notes, fmt.Sprintf("Sentences and curves are shown for the first %d; report.json has them all.", maxDetails))
	}
	return p
}

func newPage(c *Comparison, shown []Cell) *page {
	p := &page{Comparison: c, Kinds: []string{"same spelling", "in the lexicon", "shared subwords", "other"}}
	for _, column := range c.Columns {
		p.addColumn(column)
	}
	best := -1.0
	for i, cell := range shown {
		d := newDetail(cell, fmt.Sprint("cell", i+1))
		p.Details = append(p.Details, d)
		if tests := cell.Report.Tests; len(tests) > 0 && cell.Domain == shown[0].Domain && tests[0].After.BLEU > best {
			p.First, best = d.ID, tests[0].After.BLEU
		}
		terms := cell.Report.terms
		if j := slices.IndexFunc(p.Lexicons, func(v lexiconView) bool { return v.File == terms.File && v.domain == cell.Domain }); j >= 0 {
			p.Lexicons[j].Cells += " " + d.ID
		} else if len(terms.Terms) > 0 {
			p.Lexicons = append(p.Lexicons, lexiconView{terms, d.ID, cell.Domain})
		}
	}
	for i, v := range p.Lexicons {
		p.Lexicons[i].Terms = v.Terms[:min(len(v.Terms), maxAllTerms/len(p.Lexicons))]
	}
	return p
}

// scoresOf returns a cell's scores in a column, if it has any.
func (c *Cell) scoresOf(column Column) (Scores, bool) {
	i := slices.Index(c.Options.Tests, column.Corpus)
	if c.Domain != column.Domain || c.Report == nil || i < 0 {
		return Scores{}, false
	}
	return c.Report.Tests[i].After, true
}

// addColumn adds the figures of one test corpus.
func (p *page) addColumn(column Column) {
	figure := hitFigure{Title: column.Name}
	for _, cell := range p.Cells {
		if s, _ := cell.scoresOf(column); s.Hits != nil {
			figure.Bars = append(figure.Bars, hitBar{cell.label(""), s.Hits})
		}
	}
	if figure.Bars != nil {
		p.Hits = append(p.Hits, figure)
	}
	for _, axis := range [][2]string{
		{"lexicon-share", "share of the lexicon"}, {"in-domain-size", "in-domain pairs"}, {"train-size", "out-of-domain pairs"},
		{"mono-size", "monolingual lines"}, {"mix-ratio", "out-of-domain pairs for each other pair"},
	} {
		if series := p.sweep(column, axis[0]); series != nil {
			p.Sweeps = append(p.Sweeps, chart.New(column.Name+": "+axis[0], axis[1], p.metric(), series))
		}
	}
}

// sweep returns a line for each group of cells that differ only in one setting (Hu et al.'s figures 4 and 5),
// and the level of their baseline if they all have the same.
func (p *page) sweep(column Column, setting string) (series []chart.Series) {
	groups := map[string][]*Cell{}
	for i, cell := range p.Cells {
		if _, ok := cell.scoresOf(column); ok {
			groups[cell.label(setting)] = append(groups[cell.label(setting)], &p.Cells[i])
		}
	}
	add := func(name string, level bool, cells ...*Cell) {
		line := chart.Series{Name: name, Level: level, Style: len(series)}
		for _, cell := range cells {
			s, _ := cell.scoresOf(column)
			line.Points = append(line.Points, [2]float64{cell.amount(setting), p.scores(s).BLEU})
		}
		slices.SortStableFunc(line.Points, func(a, b [2]float64) int { return cmp.Compare(a[0], b[0]) })
		series = append(series, line)
	}
	var baselines []*Cell
	for _, label := range slices.Sorted(maps.Keys(groups)) {
		if cells := groups[label]; len(cells) > 1 {
			add(label, false, cells...)
			for _, cell := range cells {
				baselines = append(baselines, p.baselineOf(cell))
			}
		}
	}
	if baselines = slices.Compact(baselines); len(baselines) == 1 && baselines[0] != nil && baselines[0].Report != nil {
		add(baselines[0].label(""), true, baselines[0])
	}
	return series
}

// amount returns the value that a share, ratio or size has in effect.
func (c *Cell) amount(setting string) float64 {
	field := (&point{Options: c.Options.withDefaults()}).settings()[setting]
	if field.CanFloat() {
		return field.Float()
	}
	return float64(min(cmp.Or(field.Int(), c.sizes[setting]), c.sizes[setting]))
}

func newDetail(cell Cell, id string) detail {
	d := detail{Cell: cell, ID: id, Results: slices.Clone(cell.Report.Tests)}
	if cell.Report.Dev != nil {
		d.Results = append(d.Results, *cell.Report.Dev)
	}
	for _, test := range cell.Report.Tests {
		var series []chart.Series
		for i, hits := range []*Hits{test.Before.Hits, test.After.Hits} {
			if hits != nil && len(hits.ByFrequency) > 0 && (i == 0 || cell.Options.Method != unadapted) {
				series = append(series, chart.Series{Name: []string{"before", "after"}[i], Points: hits.ByFrequency, Style: []int{3, 0}[i]})
			}
		}
		if series != nil {
			d.Charts = append(d.Charts, chart.New("Unseen words of "+shortName(test.Corpus), "percentile of frequency in the domain", "hit rate, %", series))
		}
	}
	for _, s := range cell.Report.Stages {
		if len(s.Curve) > 0 {
			d.Charts = append(d.Charts, chart.New("Training: "+s.Name, "target tokens", "validation loss", []chart.Series{{Name: "loss", Points: s.Curve}}))
		}
	}
	return d
}

// A span is part of a sentence.
type span struct {
	Text   string
	Marked bool
}

// marked cuts a sentence at each end of its terms.
func marked(sentence string, terms []string) (spans []span) {
	var pairs [][2]string
	for _, term := range terms {
		pairs = append(pairs, [2]string{term, term})
	}
	done := 0
	for m := range glossary.New(pairs, glossary.Source).Matches(sentence) {
		spans, done = append(spans, span{sentence[done:m.Start], false}, span{sentence[m.Start:m.End], true}), m.End
	}
	return append(spans, span{sentence[done:], false})
}

// highest returns the entry with the highest BLEU in each column that has several, the means included.
func (c *Comparison) highest() map[*Entry]bool {
	best := map[*Entry]bool{}
	for i := range len(c.Columns) + 1 {
		var column []*Entry
		for _, row := range c.Rows {
			if e := append(slices.Clip(row.Entries), row.Mean)[i]; e != nil && e.Missing == "" {
				column = append(column, e)
			}
		}
		if len(column) > 1 {
			best[slices.MaxFunc(column, func(a, b *Entry) int { return cmp.Compare(a.BLEU, b.BLEU) })] = true
		}
	}
	return best
}

func (p *page) write(w io.Writer) error {
	best, anchors := p.highest(), map[string]string{}
	for _, d := range p.Details {
		if len(p.Details) > 1 {
			anchors[d.Name] = d.ID
		}
	}
	t, err := template.New("report").Funcs(template.FuncMap{
		"style":     func() template.CSS { return template.CSS(strings.TrimSpace(pageStyle)) },
		"best":      func(e *Entry) bool { return best[e] },
		"anchor":    func(cell string) string { return anchors[cell] },
		"method":    func(label string) string { method, _ := splitLabel(label); return method },
		"settings":  func(label string) string { _, settings := splitLabel(label); return settings },
		"colour":    func(style int) string { return fmt.Sprint("s", style%8) },
		"megabytes": func(bytes int64) int64 { return bytes / 1e6 },
		"hasMean":   p.hasMean, "hasOutOfDomain": p.hasOutOfDomain, "caption": p.caption,
		"spread": (*Entry).spread, "mark": (*Entry).mark, "time": formatTime, "short": shortName, "marked": marked,
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, p)
}
