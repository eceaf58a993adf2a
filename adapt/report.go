package adapt

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/godali/godali/native"
)

// ReportVersion is the version of the layout of report.json.
const ReportVersion = 1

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
}

// A Result compares the base model with the adapted one on a corpus.
type Result struct {
	Corpus    string   `json:"corpus"`
	Sentences int      `json:"sentences"`
	Before    Scores   `json:"before"`
	After     Scores   `json:"after"`
	Overlap   Overlap  `json:"overlap"`
	Samples   []Sample `json:"samples"` // evenly spaced through the corpus
}

// Scores rate one model's translations from 0 to 100, as sacreBLEU does.
type Scores struct {
	BLEU         float64           `json:"bleu"`
	LowerBLEU    float64           `json:"bleu_lowercase"`
	ChrF         float64           `json:"chrf"`
	Signatures   map[string]string `json:"signatures"`   // by the JSON name of the score
	Translations string            `json:"translations"` // their file, relative to the run's folder
}

// A Sample is one sentence and its translations.
type Sample struct {
	Source    string `json:"source"`
	Reference string `json:"reference"`
	Before    string `json:"before"`
	After     string `json:"after"`
}

// A Term is a row of the lexicon.
type Term struct {
	Source string  `json:"source"`
	Target string  `json:"target"`
	Score  float32 `json:"score"`
	Count  int     `json:"count"` // of Target in the domain's text
}

//go:embed report.html
var reportPage string

func (r *Report) writeHTML(w io.Writer) error {
	page, err := template.New("report").Funcs(template.FuncMap{
		"megabytes": func(bytes int64) int64 { return bytes / 1e6 },
		"minus":     func(a, b float64) float64 { return a - b },
	}).Parse(reportPage)
	if err != nil {
		return err
	}
	return page.Execute(w, r)
}
