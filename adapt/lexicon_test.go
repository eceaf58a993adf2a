package adapt

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"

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
		terms.WriteString(cases.Title(language.German).String(source) + "\t" + toy.Terms()[source] + "\n")
	}
	f.Glossary = filepath.Join(t.TempDir(), "glossary.tsv")
	f.write(f.Glossary, terms.String())
	test := f.run().Tests[0]
	assert.Greater(t, test.After.BLEU, test.Before.BLEU+15)
	assert.Contains(t, f.read(reportHTMLName), "own translations")

	f.Base = ""
	f.refused("give --train, --base or both")
}

// unspace writes each word of a file as two Chinese characters, with nothing between words.
func (f *fixture) unspace(path string, words map[string]string) {
	f.write(path, regexp.MustCompile(`\pL+ ?`).ReplaceAllStringFunc(f.read(path), func(word string) string {
		if word = strings.ToLower(strings.TrimSpace(word)); words[word] == "" {
			words[word] = string([]rune{0x4e00 + rune(len(words)), 0x6e00 + rune(len(words))})
		}
		return words[word]
	}))
}

func TestScriptsWithoutSpaces(t *testing.T) {
	for side, lang := range toy.Langs {
		f, words := newFixture(t, 4000), map[string]string{}
		f.Until = "pseudo"
		f.unspace(f.Train+"."+lang, words)
		f.unspace(f.Mono+"."+lang, words)
		assert.Contains(t, f.made(), "words-"+lang)
		pair := [2]string{"hunde", "dogs"}
		pair[side] = words[pair[side]]
		assert.Contains(t, f.read(lexiconName), pair[0]+"\t"+pair[1]+"\t")
		first, _, _ := strings.Cut(f.read("pseudo.de"), "\n")
		assert.Regexp(t, [2]string{`^\p{Han}{8,}\.$`, `^(\p{Latin}+ ){3,}\p{Latin}+\.$`}[side], first)
	}
}
