package adapt

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/fault"
)

func (f *fixture) config(name string) gonmt.Config {
	f.t.Helper()
	config, err := gonmt.ReadConfig(f.path(name))
	require.NoError(f.t, err)
	return config
}

func (f *fixture) lines(name string) int { return strings.Count(f.read(name), "\n") }

func TestMethodsThatCannotBeJoined(t *testing.T) {
	for _, name := range []string{"", "dali+", "dali+dali-s", "bt+bt", "bt+tagged-bt", "unadapted+copy", "mixed+fine-tune", "in-domain+multi-domain"} {
		_, err := parseMethod(name)
		assert.ErrorIs(t, err, fault.ErrInput, name)
	}
}

func TestTheDefaultIsAMethodThatTheInputsAllow(t *testing.T) {
	f, imported := newFixture(t, 160), filepath.Join(t.TempDir(), "imported")
	require.NoError(t, gonmt.Import(t.Context(), "../gonmt/testdata/marian/joint", imported, f.Langs))
	for _, c := range []struct {
		want   string
		change func(o *Options)
	}{
		{phraseBT, func(*Options) {}},
		{dali, func(o *Options) { o.Until = "pseudo" }},
		{dali, func(o *Options) { o.Mono, o.Lexicon = ","+o.Mono+".en", "words.tsv" }},
		{fineTuning, func(o *Options) { o.Mono, o.InDomain = "", o.Tests }},
		{"phrase-bt+mixed", func(o *Options) { o.InDomain = o.Tests }},
		{"phrase-bt+fine-tune", func(o *Options) { o.InDomain, o.MixRatio = o.Tests, 2 }},
		{"phrase-bt+fine-tune", func(o *Options) { o.InDomain, o.Base, o.Preset, o.TrainTokens = o.Tests, imported, "", 0 }},
		{fineTuning, func(o *Options) { o.Mono, o.InDomain = o.Mono+".de,", o.Tests }},
	} {
		r := &run{Options: f.Options}
		r.Method = ""
		c.change(&r.Options)
		require.NoError(t, r.configure())
		assert.Equal(t, c.want, r.Method)
	}
}

func TestBackTranslationSharesItsStages(t *testing.T) {
	f := newFixture(t, 160)
	f.Tests = nil
	for _, step := range [][2]string{
		{"dali", "align vectors-de vectors-en lexicon pseudo subwords base fine-tune"},
		{"bt", "reverse base back-translate fine-tune"},
		{"tagged-bt", "fine-tune"},
		{"dali+bt", "fine-tune"},
		{"bt+dali", ""},
		{"dali+phrase-bt", "reverse pseudo back-translate fine-tune"},
		{"dali+iterated-bt", "reverse back-translate reverse fine-tune back-translate fine-tune"},
	} {
		f.Method = step[0]
		assert.Equal(t, step[1], f.made(), f.Method)
		assert.Equal(t, strings.Contains(f.Method, "tagged"), len(f.config(modelName).Domains) == 1, f.Method)
		assert.Empty(t, f.config(modelName).Domain)
		assert.Equal(t, (1+strings.Count(f.Method, "+"))*f.lines(f.Mono+".en"), f.lines("pseudo.de"), f.Method)
	}
	assert.Equal(t, [2]string{"en", "de"}, f.config(reverseName).Langs)

	f.Method, f.Reverse = "bt", f.path(reverseName)
	assert.Empty(t, f.made(), "a given reverse model is known by its contents")
	f.Reverse = f.path(baseName)
	f.refused("translates de-en, not en-de")
}

func TestTheReverseModelLearnsFromTheInvertedLexicon(t *testing.T) {
	f := newFixture(t, 160)
	f.Method, f.Rounds, f.Until, f.Lexicon = "iterated-bt", 1, "pseudo", filepath.Join(t.TempDir(), "words")
	f.write(f.Lexicon, "köter\tdogs\n")
	f.write(f.Mono+".de", "Alle Köter bellen.\n")
	f.write(f.Mono+".en", "Some dogs sleep.\n")
	for _, s := range f.run().Stages {
		if s.Name == "reverse pseudo" {
			assert.Equal(t, "Alle dogs bellen.\n", f.read(filepath.Join(s.Folder, "pseudo.en")))
			return
		}
	}
	t.Error("the reverse model was not adapted")
}

func TestMethodsWithPairs(t *testing.T) {
	f := newFixture(t, 160)
	medical, everyday := "medical="+f.Tests[0], "everyday="+strings.TrimSuffix(f.Train, "train")+"dev"
	f.Tests = nil
	for _, step := range []struct{ method, made, tag string }{
		{"fine-tune", "subwords base fine-tune", ""},
		{"mixed", "fine-tune", "medical"},
		{"in-domain", "in-domain", ""},
		{"multi-domain-untagged", "multi-domain", ""},
		{"multi-domain", "multi-domain default-tag", "medical"},
		{"multi-domain+fine-tune", "fine-tune", "medical"},
		{"dali-oracle", "align pseudo fine-tune", ""},
		{"dali-oracle+fine-tune", "fine-tune", ""},
	} {
		if f.Method, f.InDomain = step.method, []string{medical}; strings.HasPrefix(f.Method, "multi") {
			f.InDomain = append(f.InDomain, everyday)
		}
		assert.Equal(t, step.made, f.made(), f.Method)
		assert.Equal(t, step.tag, f.config(modelName).Domain, f.Method)
	}

	f.Method, f.InDomain = "multi-domain", []string{everyday, medical}
	assert.Equal(t, "default-tag", f.made(), "one model serves every domain")
	assert.ElementsMatch(t, []string{"medical", "everyday", generalTag}, f.config(modelName).Domains)
	assert.Equal(t, "everyday", f.config(modelName).Domain)
}

func TestFineTuningOnTruePairsHelps(t *testing.T) {
	f := newFixture(t, 1500)
	f.Mono, f.InDomain, f.InDomainSize = "", f.Tests, 100
	f.TrainTokens, f.TuneTokens = 40_000, 20_000
	for _, f.Method = range []string{"fine-tune", "mixed"} {
		test := f.run().Tests[0]
		assert.Greater(t, test.After.BLEU, test.Before.BLEU+10, f.Method)
		assert.Positive(t, test.Overlap.Exact, "pairs that were trained on count as seen")
	}
}

func TestAShareOfTheLexiconHoldsASmallerOne(t *testing.T) {
	f := newFixture(t, 160)
	f.Until = "lexicon"
	var rows [3][]string
	for i, share := range []float64{0.3, 0.6, 1} {
		f.LexiconShare = share
		f.run()
		rows[i] = strings.Split(f.read(lexiconName), "\n")
	}
	assert.InDelta(t, 0.6, float64(len(rows[1]))/float64(len(rows[2])), 0.15)
	assert.Less(t, len(rows[0]), len(rows[1]))
	assert.Subset(t, rows[1], rows[0])
}

func TestOptionsAreUsedOrRefused(t *testing.T) {
	f := newFixture(t, 160)
	all := f.Options
	all.InDomain, all.Rounds, all.LexiconShare, all.MixRatio = []string{"a=" + f.Train, "b=" + f.Train}, 3, 0.5, 2
	all.InDomainDev, all.TuneTokens, all.VectorDim = []string{"b=" + f.Train}, 100, 16
	for _, all.Method = range allParts {
		require.ErrorIs(t, (&run{Options: all}).configure(), fault.ErrInput, all.Method)
		require.NoError(t, (&run{Options: all.trimmed()}).configure(), all.Method)
	}

	f.Method = "fine-tune"
	f.refused("needs --in-domain")
	f.Method, f.InDomain = "multi-domain", []string{f.Train, f.Train}
	f.refused("a name of its own")
	f.InDomain, f.InDomainDev = f.InDomain[:1], []string{"other=" + f.Train}
	f.refused("under the same name")
}

func TestRunsThatShareStagesMakeEachOnce(t *testing.T) {
	var runs errgroup.Group
	stages, reports := t.TempDir(), [2]*Report{}
	for i := range reports {
		f := newFixture(t, 160)
		f.Method, f.Stages = "copy", stages
		runs.Go(func() (err error) {
			reports[i], err = Run(t.Context(), f.dev, f.Options)
			return err
		})
	}
	require.NoError(t, runs.Wait())
	assert.ElementsMatch(t, []string{"pseudo", "subwords", "base", "fine-tune"}, strings.Fields(madeBy(reports[0])+" "+madeBy(reports[1])))
}
