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
	"github.com/godali/godali/internal/toy"
	"github.com/godali/godali/native"
)

// A fixture is a generated corpus, and options that train on it for a moment.
type fixture struct {
	Options
	t   *testing.T
	dev *native.Device
}

func newFixture(t *testing.T, pairs int) *fixture {
	t.Helper()
	dev, err := native.Open(native.Options{Threads: 1})
	require.NoError(t, err)
	t.Cleanup(dev.Close)
	c, err := toy.Write(filepath.Join(t.TempDir(), "corpus"), pairs, 1)
	require.NoError(t, err)
	return &fixture{t: t, dev: dev, Options: Options{
		Langs: toy.Langs, Train: c.Train, Mono: c.Mono, Tests: []string{c.Test},
		Method: dali, Preset: "tiny", TrainTokens: 1000, Beam: 1, Seed: 1, Out: filepath.Join(t.TempDir(), "run,1"),
	}}
}

func (f *fixture) run() *Report {
	f.t.Helper()
	report, err := Run(f.t.Context(), f.dev, f.Options)
	require.NoError(f.t, err)
	return report
}

// made runs, and lists the stages that were not reused, less those that only evaluate.
func (f *fixture) made() string {
	f.t.Helper()
	return madeBy(f.run())
}

func madeBy(report *Report) string {
	var names []string
	for _, s := range report.Stages {
		if !s.Reused && !s.Scoring {
			names = append(names, s.Name)
		}
	}
	return strings.Join(names, " ")
}

func (f *fixture) refused(message string) {
	f.t.Helper()
	_, err := Run(f.t.Context(), f.dev, f.Options)
	require.ErrorIs(f.t, err, fault.ErrInput)
	require.ErrorContains(f.t, err, message)
}

func (f *fixture) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.Out, name)
}

func (f *fixture) read(name string) string {
	f.t.Helper()
	data, err := os.ReadFile(f.path(name))
	require.NoError(f.t, err)
	return string(data)
}

func (f *fixture) write(name, content string) {
	f.t.Helper()
	require.NoError(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
	require.NoError(f.t, os.WriteFile(f.path(name), []byte(content), 0o600))
}

func TestAdaptingHelps(t *testing.T) {
	f := newFixture(t, 3000)
	f.Method, f.TrainTokens, f.TuneTokens = "", 70_000, 40_000
	report := f.run()

	right := 0
	for source, target := range toy.Terms() {
		right += strings.Count(f.read(lexiconName), source+"\t"+target+"\t")
	}
	assert.GreaterOrEqual(t, right, len(toy.Terms())*2/3)
	test := report.Tests[0]
	assert.Greater(t, test.After.BLEU, test.Before.BLEU+25)
	assert.Zero(t, test.Overlap.Exact)
	assert.Contains(t, f.read(test.After.Translations), test.Samples[1].After)
	assert.Contains(t, toy.Terms(), report.Lexicon[0].Source)

	var saved Report
	require.NoError(t, readJSON(f.path(reportJSONName), &saved))
	assert.Equal(t, report.Tests, saved.Tests)
	assert.Equal(t, report.Stages, saved.Stages)
	assert.Greater(t, test.After.Hits.Rate, test.Before.Hits.Rate+40)
	assert.Equal(t, toy.Terms()[test.Samples[0].SourceTerms[0]], test.Samples[0].TargetTerms[0])
	assert.Contains(t, f.read(reportHTMLName), "<mark>"+test.Samples[0].TargetTerms[0]+"</mark>")
}

func TestOnlyWhatChangedIsRedone(t *testing.T) {
	f := newFixture(t, 160)
	f.Until = "lexicon"
	assert.Equal(t, "align vectors-de vectors-en lexicon", f.made())
	f.Until = ""
	assert.Equal(t, "pseudo subwords base fine-tune", f.made())
	for _, s := range f.run().Stages {
		assert.True(t, s.Reused, s.Name)
	}

	f.write(f.Train+".de", "\ufeff"+strings.ReplaceAll(f.read(f.Train+".de"), "\n", "\r\n"))
	assert.Empty(t, f.made(), "the same text, saved another way")
	f.TuneTokens = 500
	assert.Equal(t, "fine-tune", f.made())

	f.Method = "copy"
	assert.Equal(t, "pseudo fine-tune", f.made())
	assert.Equal(t, f.read("pseudo.en"), f.read("pseudo.de"))
	assert.NoFileExists(t, f.path(lexiconName))

	f.Method = dali
	f.write(f.Mono+".en", strings.Repeat("Zygotes multiply.\n", 9)+f.read(f.Mono+".en"))
	assert.Equal(t, "vectors-en lexicon pseudo subwords base fine-tune", f.made())

	f.Base, f.TrainTokens = f.path(baseName), 0
	f.TuneTokens++
	assert.Equal(t, "fine-tune", f.made())
}

func TestDamagedStageIsRedone(t *testing.T) {
	f := newFixture(t, 160)
	f.Until = "lexicon"
	report := f.run()
	f.write(filepath.Join(report.Stages[0].Folder, "seed.tsv"), "hunde\tcats\t1\n")
	f.write(filepath.Join(report.Stages[1].Folder, recordName), "{")
	assert.Equal(t, "align vectors-de", f.made(), "they come out the same, so the lexicon stands")
}

// onLog calls a function when a log line holds the given text.
type onLog struct {
	text string
	call func()
}

func (o onLog) Write(p []byte) (int, error) {
	if strings.Contains(string(p), o.text) {
		o.call()
	}
	return len(p), nil
}

func TestStoppedRunLosesNothingAndLocksOutOthers(t *testing.T) {
	f := newFixture(t, 160)
	f.Method = "copy"
	f.run()
	base := f.read("base/model.safetensors")

	mistyped := f.Options
	mistyped.Seed = 11
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Run(progress.With(ctx, onLog{"[base] started", func() {
		f.refused("another run is using")
		cancel()
	}}), f.dev, mistyped)
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, base, f.read("base/model.safetensors"))

	f.Seed = 11
	assert.Equal(t, "base fine-tune", f.made())
	f.Seed = 1
	assert.Empty(t, f.made())
	assert.Equal(t, base, f.read("base/model.safetensors"))
}

func TestUsersFilesAreNeverReplaced(t *testing.T) {
	f := newFixture(t, 160)
	for _, name := range []string{lexiconName, "model/config.json", "stages/notes"} {
		f.Out = t.TempDir()
		f.write(name, "mine")
		f.refused("did not write")
		assert.Equal(t, "mine", f.read(name))
	}

	f.Out = t.TempDir()
	f.run()
	induced := f.read(lexiconName)
	const edited = "Ärzte doctors\n"
	f.write(lexiconName, edited)
	f.Lexicon, f.Until = f.path(lexiconName), "pseudo"
	assert.Equal(t, "pseudo", f.made())
	assert.Equal(t, edited, f.read(lexiconName))
	assert.Equal(t, strings.ReplaceAll(f.read("pseudo.en"), "doctors", "Ärzte"), f.read("pseudo.de"))

	f.Lexicon, f.Until = "", ""
	assert.Empty(t, f.made())
	assert.Equal(t, induced, f.read(lexiconName))
	assert.Equal(t, edited, f.read(lexiconName+".changed"))

	f.write("model/notes.txt", "mine")
	f.refused("notes.txt")
}

func TestPipesAreReadOnce(t *testing.T) {
	f := newFixture(t, 160)
	f.Until = "pseudo"
	f.run()
	pipe, text := filepath.Join(t.TempDir(), "pipe"), f.read(f.Mono+".en")
	require.NoError(t, unix.Mkfifo(pipe, 0o600))
	go func() { assert.NoError(t, os.WriteFile(pipe, []byte(text), 0o600)) }()
	f.Mono, f.Out = f.Mono+".de,"+pipe, t.TempDir()
	f.run()
	assert.Equal(t, text, f.read("pseudo.en"))
}

func TestBadInputStopsBeforeAnyStage(t *testing.T) {
	for message, spoil := range map[string]func(f *fixture){
		"unknown method":      func(f *fixture) { f.Method = "guess" },
		"unknown preset":      func(f *fixture) { f.Preset = "huge" },
		"--until takes":       func(f *fixture) { f.Until = "base" },
		"has no lexicon to":   func(f *fixture) { f.Method, f.Until = "copy", "lexicon" },
		"--base gives one":    func(f *fixture) { f.Base = "base" },
		"not a model folder":  func(f *fixture) { f.Base, f.TrainTokens = "absent", 0 },
		"--vocab-size":        func(f *fixture) { f.VocabSize = 10 },
		"has no de text":      func(f *fixture) { f.Mono = "," + f.Mono + ".en" },
		"has no en text":      func(f *fixture) { f.Mono += ".de," },
		"mono.en has no text": func(f *fixture) { f.write(f.Mono+".en", "\n") },
		"mono.de:1":           func(f *fixture) { f.write(f.Mono+".de", "\xff") },
		"test.en has 1":       func(f *fixture) { f.write(f.Tests[0]+".en", "one\n") },
		"swapped": func(f *fixture) {
			f.Lexicon = f.Mono + ".lexicon"
			f.write(f.Lexicon, "doctors\tÄrzte\n")
		},
	} {
		t.Run(message, func(t *testing.T) {
			f := newFixture(t, 160)
			spoil(f)
			f.refused(message)
			stages, _ := folderEntries(f.path(stagesFolder))
			assert.Empty(t, stages)
		})
	}
}

func TestAResultMayChangeItsFiles(t *testing.T) {
	f := newFixture(t, 160)
	folder, err := openFolder(t.Context(), f.Out, []string{modelName}, false)
	require.NoError(t, err)
	defer folder.close()
	for _, name := range []string{"first", "second"} {
		dir := t.TempDir()
		f.write(filepath.Join(dir, name), name)
		model, err := newArtifact(dir)
		require.NoError(t, err)
		require.NoError(t, folder.publish(t.Context(), modelName, model))
	}
	assert.NoFileExists(t, f.path("model/first"))
	assert.Equal(t, "second", f.read("model/second"))
}
