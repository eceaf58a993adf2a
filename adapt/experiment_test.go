package adapt

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

const toyCorpora = `
[general]
train = "general.train"
dev = "general.dev"

[domains.medical]
mono = "medical.mono"
dev = "general.dev"
test = "medical.test"
`

const toySettings = "langs = 'de-en'\npreset = 'tiny'\ntrain-tokens = 1e3\ntune-tokens = 300\nbeam = 1\n"

// experiment writes a file beside the fixture's corpus.
func (f *fixture) experiment(text string) Experiment {
	f.t.Helper()
	e := Experiment{File: filepath.Join(filepath.Dir(f.Train), "study.toml"), Out: f.Out}
	f.write(e.File, text)
	return e
}

// compare runs an experiment, and lists the stages that it started.
func (f *fixture) compare(e Experiment) (*Comparison, string, error) {
	var log strings.Builder
	c, err := e.Run(progress.With(f.t.Context(), &log), f.dev)
	var started []string
	for line := range strings.Lines(log.String()) {
		if name, ok := strings.CutSuffix(line, "] started\n"); ok {
			started = append(started, name[1:])
		}
	}
	return c, strings.Join(started, " "), err
}

func cellNames(t *testing.T, e Experiment) (names []string) {
	t.Helper()
	cells, err := e.Cells(t.Context())
	require.NoError(t, err)
	for _, cell := range cells {
		names = append(names, cell.Name)
	}
	return names
}

func writeExperiment(t *testing.T, text string) Experiment {
	t.Helper()
	path := filepath.Join(t.TempDir(), "study.toml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return Experiment{File: path}
}

func TestGridsExpandToDistinctCells(t *testing.T) {
	e := writeExperiment(t, `langs = "de-en"
tune-tokens = 2e6
general = { train = "news/train", dev = "/dev.tsv", test = "a.de,b.en" }
[domains.law]
mono = "law/mono"
train = "law/train"
test = ["law/one", "law/two"]
[domains.it]
mono = "it/mono"
train = "it/train"
dev = "it/dev"
test = "it/test"
[[grid]]
method = ["unadapted", "dali"]
lexicon-share = [0.5, 1]
[[grid]]
domain = "it"
method = ["dali", "fine-tune", "multi-domain"]
mix-ratio = 1
[[grid]]
from = "it"
method = "copy"
tune-tokens = 100
seed = [0, 1]
`)
	e.Data = "/data"
	assert.Equal(t, []string{
		"law/unadapted", "it/unadapted", "law/dali,lexicon-share=0.5", "it/dali,lexicon-share=0.5", "law/dali", "it/dali",
		"it/fine-tune,mix-ratio=1", "it/multi-domain", "law/copy,from=it,seed=0,tune-tokens=100", "law/copy,from=it,tune-tokens=100",
	}, cellNames(t, e))

	e.Only = []string{"*/multi-domain", "law/copy,from=it,tune*"}
	cells, err := e.Cells(t.Context())
	require.NoError(t, err)
	require.Len(t, cells, 2)
	assert.Equal(t, Options{
		Langs: [2]string{"de", "en"}, Method: multiDomain, Seed: 1, Train: "/data/news/train", Dev: "/dev.tsv", Tests: []string{"/data/it/test"},
		Mono: "/data/it/mono", ExtraMono: []string{"/data/law/mono"},
		InDomain: []string{"it=/data/it/train", "law=/data/law/train"}, InDomainDev: []string{"it=/data/it/dev"},
	}, cells[0].Options)
	assert.Equal(t, []string{"/data/a.de,/data/b.en", "/data/it/test"}, []string{cells[0].outOfDomain, cells[1].outOfDomain})
	assert.Equal(t, "/data/it/train", cells[1].Options.Train)
	assert.Empty(t, cells[1].Options.InDomain, "an unsupervised method sees no pairs of the domain")
}

func TestBadExperimentFiles(t *testing.T) {
	const top = "langs = 'de-en'\nmethod = 'copy'\n"
	many := "[" + strings.Repeat("1,", 200) + "]"
	for want, text := range map[string]string{
		`toml:3: key "sead": there is no such setting`: top + "sead = 1" + toyCorpora,
		`toml:15: key "out": there is no such setting`: top + toyCorpora + "[[grid]]\n[[grid]]\n\nout = 'x'",
		`toml:12: key "seed": this table takes only`:   top + toyCorpora + "seed = 2",
		`toml:3: key "tune-tokens": give a whole`:      top + "tune-tokens = [1, 0]" + toyCorpora,
		`toml:3: key "mix-ratio": give a number`:       top + "mix-ratio = nan" + toyCorpora,
		`toml:3: key "seed": the list is empty`:        top + "seed = []" + toyCorpora,
		`toml:2: key "method": unknown method "dalí"`:  "langs = 'de-en'\nmethod = 'dalí'" + toyCorpora,
		`toml:3: key "domain": the file has no`:        top + "domain = 'law'" + toyCorpora,
		`toml:12: key "a b": a domain's name`:          top + toyCorpora + "[domains.'a b']",
		"toml:3: toml:":                                top + "seed 1",
		`cell medical/copy: unknown preset "huge"`:     top + "preset = 'huge'" + toyCorpora,
		"names no languages":                           toyCorpora,
		"names no domain":                              top,
		"a grid without methods":                       "langs = 'de-en'" + toyCorpora,
		"over 10000 cells":                             top + "seed = " + many + "\nbeam = " + many + toyCorpora,
		"no cell of the baseline":                      top + "baseline = 'bt'" + toyCorpora,
		"[domains.law] has no test corpus":             top + toyCorpora + "[domains.law]\nmono = 'law'",
		"medical/fine-tune: method fine-tune needs":    top + toyCorpora + "[[grid]]\nmethod = 'fine-tune'",
	} {
		_, err := writeExperiment(t, text).Cells(t.Context())
		require.ErrorIs(t, err, fault.ErrInput, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestCellsShareStagesAndProcessesShareAFolder(t *testing.T) {
	f := newFixture(t, 160)
	e := f.experiment(toySettings + "method = ['unadapted', 'copy']\nbaseline = 'unadapted'\nmono-size = [20, 80]" + toyCorpora)
	done := make(chan string)
	for _, pattern := range []string{"*/unadapted", "*=20"} {
		other, part := newFixture(t, 160), e
		part.Only = []string{pattern}
		go func() {
			_, started, err := other.compare(part)
			assert.NoError(t, err)
			done <- started
		}()
	}
	assert.Equal(t, 1, strings.Count(<-done+<-done, "base"))

	var saved Comparison
	require.NoError(t, readJSON(f.path(reportJSONName), &saved))
	assert.Equal(t, "medical/unadapted", saved.Rows[1].Entries[0].Against, "the last to end reports both")
	assert.Equal(t, "not run", saved.Rows[2].Entries[0].Missing)

	c, started, err := f.compare(e)
	require.NoError(t, err)
	assert.Regexp(t, "^pseudo fine-tune( translate| score)*$", started)
	assert.Equal(t, saved.Rows[:2], c.Rows[:2])
	assert.Greater(t, c.Rows[2].Seconds, c.Rows[0].Seconds, "the base model's time counts although it was reused")
	assert.NoDirExists(t, f.path(modelName))
	assert.Contains(t, f.read(reportHTMLName), "medical: mono-size")

	f.Method, f.MonoSize, f.TuneTokens, f.Dev = "copy", 80, 300, strings.TrimSuffix(f.Train, "train")+"dev"
	f.Stages, f.Out = f.path(stagesFolder), t.TempDir()
	assert.Empty(t, f.made(), "a cell is a plain run")
	assert.Equal(t, f.read("model/model.safetensors"), f.read(filepath.Join(e.Out, c.Cells[2].Model, "model.safetensors")))

	e.ReportOnly = true
	again, started, err := f.compare(e)
	require.NoError(t, err)
	assert.Empty(t, started)
	assert.Equal(t, c.Markdown(), again.Markdown())

	f.write(f.Mono+".de", "Anderer Text.\n")
	again, _, err = f.compare(e)
	require.NoError(t, err)
	assert.Equal(t, 3, strings.Count(again.Markdown(), "not run"), "results from other text are not shown")
}

func TestAFailedCellDoesNotStopTheOthers(t *testing.T) {
	f := newFixture(t, 160)
	e := f.experiment(toySettings + "method = ['dali-s', 'dali-s+copy', 'unadapted']" + toyCorpora)
	f.write(f.Train+".de", "!\n?\n") // no words for a seed
	f.write(f.Train+".en", "!\n?\n")
	e.OnDev = true
	c, started, err := f.compare(e)
	require.ErrorContains(t, err, "2 of 3 cells failed")
	require.NotErrorIs(t, err, fault.ErrInput)
	assert.Equal(t, 1, strings.Count(started, "lexicon"), "a stage fails once")
	assert.Contains(t, c.Markdown(), "| `dali-s` | failed |")
	assert.Contains(t, f.read(reportHTMLName), "medical/dali-s failed.</b> lexicon: none of the 2 seed pairs")
	assert.Equal(t, "general.dev", filepath.Base(c.Cells[2].Report.Tests[0].Corpus))
}

func TestEveryCellIsCheckedFirstAndEachCorpusReadOnce(t *testing.T) {
	f := newFixture(t, 160)
	e := f.experiment(toySettings + "method = ['unadapted', 'copy']" + toyCorpora + "[domains.law]\nmono = 'medical.mono'\ntest = 'law.tsv'")
	law := filepath.Join(filepath.Dir(e.File), "law.tsv")
	f.write(law, "ein\tone\n\xff\ttwo\n")
	_, started, err := f.compare(e)
	require.ErrorIs(t, err, fault.ErrInput)
	require.ErrorContains(t, err, "law.tsv:2")
	assert.Empty(t, started)

	require.NoError(t, os.Remove(law))
	require.NoError(t, unix.Mkfifo(law, 0o600))
	go func() { assert.NoError(t, os.WriteFile(law, []byte("ein\tone\n"), 0o600)) }()
	f.write("stages/"+sharedScratch+"killed/1.de.zst", "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = e.Run(progress.With(ctx, onLog{"cell 1 of 4", cancel}), f.dev)
	require.ErrorIs(t, err, context.Canceled)
	left, _ := folderEntries(f.path(stagesFolder))
	assert.Empty(t, left, "a stop is no failure, and leaves no scratch")

	e.Out = t.TempDir()
	f.write(filepath.Join(e.Out, reportHTMLName), "mine")
	_, _, err = f.compare(e)
	require.ErrorContains(t, err, "did not write")
}

func TestShippedExperiments(t *testing.T) {
	want := map[string]struct {
		cells int
		last  string
	}{
		"hu-table1":  {80, "law/dali-u,from=koran,preset=transformer"},
		"hu-table3":  {32, "koran/in-domain"},
		"hu-table7":  {10, "koran/dali-u"},
		"hu-figure4": {6, "medical/dali-u"},
		"hu-figure5": {34, "medical/dali-u+bt,from=subtitles,mono-size=600000,train-size=13900000"},
		"chu-table1": {8, "iwslt/unadapted,beam=5,preset=phrase"},
		"chu-table2": {8, "wiki/unadapted,beam=5,preset=phrase"},
	}
	files, err := filepath.Glob("../experiments/*.toml")
	require.NoError(t, err)
	for _, file := range files {
		names := cellNames(t, Experiment{File: file})
		name := strings.TrimSuffix(filepath.Base(file), ".toml")
		if paper, ok := want[name]; ok {
			assert.Len(t, names, paper.cells, name)
			assert.Equal(t, paper.last, names[len(names)-1])
		}
		delete(want, name)
	}
	assert.Empty(t, want)
}
