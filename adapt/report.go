package adapt

import (
	"context"
	"path/filepath"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/native"
)

// ReportVersion is the version of the layout of report.json.
const ReportVersion = 1

const (
	termCount      = 40   // lexicon rows in report.json
	maxPageTerms   = 4000 // and of one lexicon in report.html
	maxCurvePoints = 200
)

// A Report describes a run. It is saved as report.json, and shown by report.html.
type Report struct {
	Version    int         `json:"version"`
	Options    Options     `json:"options"` // with the defaults filled in
	Device     native.Info `json:"device"`
	Seconds    float64     `json:"seconds"`     // of this run, so without the stages that it reused
	PeakMemory int64       `json:"peak_memory"` // resident bytes
	Stages     []Stage     `json:"stages"`
	Tests      []Result    `json:"tests"`
	Dev        *Result     `json:"dev,omitempty"`     // shows how much out-of-domain quality was lost
	Lexicon    []Term      `json:"lexicon,omitempty"` // the rows that are most typical of the domain

	model string   // its stage's folder, relative to the run's
	terms termList // Lexicon at greater length
}

// A termList is some rows of a lexicon's file.
type termList struct {
	File  string `json:"file"`
	Terms []Term `json:"terms"`
}

// A Stage describes one step as it ran, perhaps in an earlier run.
type Stage struct {
	Name       string             `json:"name"`
	Folder     string             `json:"folder"` // of its outputs, relative to the run's folder
	Reused     bool               `json:"reused"`
	Seconds    float64            `json:"seconds"` // since it was last started or resumed
	Device     string             `json:"device"`
	Precision  string             `json:"precision,omitempty"` // of its matrix products
	PeakMemory int64              `json:"peak_memory"`         // the most resident bytes of the process up to its end
	Figures    map[string]float64 `json:"figures,omitempty"`
	Curve      [][2]float64       `json:"curve,omitempty"`   // of training: target tokens so far, and the validation loss
	Scoring    bool               `json:"scoring,omitempty"` // it measures the models, and is not needed to make them
}

// A Result compares the base model with the adapted one on a corpus.
type Result struct {
	Corpus    string   `json:"corpus"`
	Sentences int      `json:"sentences"`
	Before    Scores   `json:"before,omitzero"` // absent where the method has no base model
	After     Scores   `json:"after"`
	Overlap   Overlap  `json:"overlap"`
	Samples   []Sample `json:"samples"` // evenly spaced through the corpus
}

// Scores rate one model's translations from 0 to 100, as sacreBLEU does.
type Scores struct {
	BLEU      float64 `json:"bleu"`
	LowerBLEU float64 `json:"bleu_lowercase"`
	ChrF      float64 `json:"chrf"`
	// The intervals are half the width of each score's 95% confidence interval, by the bootstrap.
	Interval      float64           `json:"bleu_interval"`
	LowerInterval float64           `json:"bleu_lowercase_interval"`
	ChrFInterval  float64           `json:"chrf_interval"`
	Hits          *Hits             `json:"hits,omitempty"` // on a test corpus that has unseen words
	Signatures    map[string]string `json:"signatures"`     // by the JSON name of the score
	Translations  string            `json:"translations"`   // their file, relative to the run's folder
}

// A Sample is one sentence and its translations.
type Sample struct {
	Source    string `json:"source"`
	Reference string `json:"reference"`
	Before    string `json:"before"`
	After     string `json:"after"`
	// SourceTerms are the words of Source that the out-of-domain pairs lack, and TargetTerms their translations in Reference.
	SourceTerms []string `json:"source_terms,omitempty"`
	TargetTerms []string `json:"target_terms,omitempty"`
}

// A Term is a row of the lexicon.
type Term struct {
	Source string  `json:"source"`
	Target string  `json:"target"`
	Score  float32 `json:"score"`
	Count  int     `json:"count"` // of Target in the domain's text
}

// reportCurves gives each stage that trained a model its validations.
func (r *run) reportCurves() {
	for i, s := range r.report.Stages {
		config, err := gonmt.ReadConfig(filepath.Join(r.located(s.Folder), modelName))
		if err != nil || config.Training == nil || s.Figures["steps"] == 0 {
			continue
		}
		all := config.Training.Validations
		for j, v := range all {
			if (len(all)-1-j)%(len(all)/maxCurvePoints+1) == 0 {
				r.report.Stages[i].Curve = append(r.report.Stages[i].Curve, [2]float64{float64(v.Tokens), v.Loss})
			}
		}
	}
}

// cost is the time of the stages that keep accepts, scoring apart.
func (r *Report) cost(keep func(Stage) bool) (seconds float64) {
	for _, s := range r.Stages {
		if !s.Scoring && keep(s) {
			seconds += s.Seconds
		}
	}
	return seconds
}

func anyStage(Stage) bool { return true }

// publishReport shows the run as an experiment of two cells: the base model, and the method.
func (r *run) publishReport(ctx context.Context, scratch string) error {
	own := Cell{Name: r.Method, Options: r.Options, Report: r.report, Seconds: r.report.cost(anyStage)}
	c := &Comparison{Langs: r.Langs, Cells: []Cell{own}}
	if r.Until != "" {
		c.Cells = nil
	} else if !r.method.has(unadapted) && !r.method.has(scratchParts...) {
		c.Baseline, c.Cells = unadapted, []Cell{own.before(), own}
	}
	err := c.tabulate(func(_ *Cell, test int, scores [2]Scores) (float64, error) {
		return r.pValue(ctx, test, c.Lowercase, scores)
	})
	if err != nil {
		return err
	}
	return r.folder.publishReport(ctx, scratch, r.report, runPage(c, own))
}

// before returns a cell for the model that c started from.
func (c Cell) before() Cell {
	report := &Report{}
	for _, test := range c.Report.Tests {
		report.Tests = append(report.Tests, Result{After: test.Before})
	}
	if c.Report.Dev != nil {
		report.Dev = &Result{After: c.Report.Dev.Before}
	}
	seconds := c.Report.cost(func(s Stage) bool { return c.Options.Base == "" && (s.Name == "subwords" || s.Name == baseName) })
	return Cell{Name: unadapted, Options: Options{Method: unadapted, Tests: c.Options.Tests}, Report: report, Seconds: seconds}
}

func (f *folder) publishReport(ctx context.Context, scratch string, report any, p *page) error {
	if err := atomicfile.WriteJSON(filepath.Join(scratch, reportJSONName), report); err != nil {
		return err
	}
	if err := atomicfile.Write(filepath.Join(scratch, reportHTMLName), p.write); err != nil {
		return err
	}
	for _, name := range []string{reportJSONName, reportHTMLName} {
		file, err := newArtifact(filepath.Join(scratch, name))
		if err != nil {
			return err
		}
		if err := f.publish(ctx, name, file); err != nil {
			return err
		}
	}
	return nil
}
