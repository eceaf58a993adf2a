package adapt

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/godali/godali/internal/toy"
)

// rightTerms counts the medical terms whose first row is their translation.
func (f *fixture) rightTerms() (right int) {
	lexicon := "\n" + f.read(lexiconName)
	for source, target := range toy.Terms() {
		_, rows, _ := strings.Cut(lexicon, "\n"+source+"\t")
		if strings.HasPrefix(rows, target+"\t") {
			right++
		}
	}
	return right
}

func TestEachMethodFindsTheDomainsTerms(t *testing.T) {
	f := newFixture(t, 3000)
	f.Until = "lexicon"
	for _, f.Method = range []string{"dali", "dali-s"} {
		f.run()
		assert.GreaterOrEqual(t, f.rightTerms(), len(toy.Terms())*2/3, f.Method)
	}
}

func TestGlossaryWinsOverTheLexicon(t *testing.T) {
	f := newFixture(t, 160)
	f.Until = "pseudo"
	f.write(f.Mono+".en", "The red blood cells see the dogs.\n"+f.read(f.Mono+".en"))
	f.run()
	assert.Contains(t, f.read(lexiconName), "\tdogs\t")

	f.Glossary = filepath.Join(t.TempDir(), "glossary.tsv")
	f.write(f.Glossary, "rote Blutkörperchen\tRed Blood Cells\r\nKöter\tdogs\t0.1\r\n")
	assert.Equal(t, "glossary pseudo", f.made())
	assert.True(t, strings.HasPrefix(f.read(lexiconName), "rote Blutkörperchen\tRed Blood Cells\t1\nKöter\tdogs\t1\n"))
	assert.Equal(t, 1, strings.Count(f.read(lexiconName), "\tdogs\t"))
	assert.Regexp(t, `^\pL+ rote Blutkörperchen \pL+ \pL+ Köter\.\n`, f.read("pseudo.de"))

	f.Method = "copy"
	f.run()
	assert.Regexp(t, `^The rote Blutkörperchen see the Köter\.\n`, f.read("pseudo.de"))

	f.write(f.Glossary, "dogs\tKöter\n")
	f.refused("columns were swapped")
}

func TestABaseModelAdaptsWithoutAGeneralCorpus(t *testing.T) {
	f := newFixture(t, 2000)
	f.Method, f.TrainTokens, f.TuneTokens, f.Tests = "copy", 60_000, 1, nil
	f.run()
	f.Base, f.Tests = f.path(baseName), []string{strings.TrimSuffix(f.Mono, "mono") + "test"}
	f.Train, f.Method, f.TrainTokens, f.TuneTokens = "", "", 0, 40_000
	var terms strings.Builder
	for _, source := range slices.Sorted(maps.Keys(toy.Terms())) {
		terms.WriteString(strings.ToUpper(source[:1]) + source[1:] + "\t" + toy.Terms()[source] + "\n")
	}
	f.Glossary = filepath.Join(t.TempDir(), "glossary.tsv")
	f.write(f.Glossary, terms.String())
	test := f.run().Tests[0]
	assert.Greater(t, test.After.BLEU, test.Before.BLEU+15)
	assert.Contains(t, f.read(reportHTMLName), "own translations")

	f.Base = ""
	f.refused("give --train, --base or both")
}
