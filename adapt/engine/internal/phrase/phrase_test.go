package phrase

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/metric"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/internal/toy"
)

func toyOptions(t *testing.T) TrainOptions {
	t.Helper()
	c, err := toy.Write(filepath.Join(t.TempDir(), "toy"), 2000, 1)
	require.NoError(t, err)
	read := func(prefix string) corpus.Pairs {
		return corpus.ReadPairs(t.Context(), corpus.Options{}, prefix, toy.Langs)
	}
	return TrainOptions{Langs: toy.Langs, Train: read(c.Train), Dev: read(c.Dev), Threads: 1}
}

func train(t *testing.T, o TrainOptions) *Model {
	t.Helper()
	m, err := Train(t.Context(), o)
	require.NoError(t, err)
	return m
}

func translate(t *testing.T, m *Model, o Options, lines ...string) (texts []string) {
	t.Helper()
	o.Beam, o.NBest, o.Threads = m.Beam, 1, max(o.Threads, 1)
	lists, err := m.NewTranslator(o).Translate(t.Context(), lines)
	require.NoError(t, err)
	for _, list := range lists {
		require.Len(t, list, 1)
		texts = append(texts, list[0].Text)
	}
	return texts
}

func bleu(t *testing.T, m *Model, pairs corpus.Pairs) float64 {
	t.Helper()
	var sources, references []string
	for pair, err := range pairs {
		require.NoError(t, err)
		sources, references = append(sources, pair[0]), append(references, pair[1])
	}
	result, err := metric.Corpus(metric.Options{}, translate(t, m, Options{}, sources...), references)
	require.NoError(t, err)
	return result.BLEU
}

func TestTuningRaisesDevBLEU(t *testing.T) {
	o := toyOptions(t)
	dev := o.Dev
	o.Dev = nil
	m := train(t, o)
	m.weights[distortion], m.weights[languageModel] = -0.1, 0.01
	before := bleu(t, m, dev)
	sample, err := sampleDev(t.Context(), dev, 1)
	require.NoError(t, err)
	require.NoError(t, m.tune(t.Context(), sample, o))
	after := bleu(t, m, dev)
	assert.Greater(t, after, max(before+10, 90))
	assert.Equal(t, [2]float64{before, after}, [2]float64{m.Training.TuningBLEU[0], slices.Max(m.Training.TuningBLEU)})
}

func TestAModelIsTheSameOnAnyThreadsAndOnceSaved(t *testing.T) {
	o, dirs := toyOptions(t), []string{t.TempDir(), t.TempDir()}
	var m *Model
	for i, dir := range dirs {
		o.Threads = 1 + 2*i
		m = train(t, o)
		require.NoError(t, m.Save(dir))
	}
	for _, name := range []string{configFile, tableFile, languageFile} {
		assert.True(t, slices.Equal(read(t, dirs[0], name), read(t, dirs[1], name)), name)
	}
	loaded, err := Load(dirs[0])
	require.NoError(t, err)
	var lines []string
	for pair, err := range o.Dev {
		require.NoError(t, err)
		lines = append(lines, pair[0])
	}
	want, err := m.NewTranslator(Options{Beam: 2, NBest: 3, Threads: 1}).Translate(t.Context(), lines)
	require.NoError(t, err)
	got, err := loaded.NewTranslator(Options{Beam: 2, NBest: 3, Threads: 3}).Translate(t.Context(), lines)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.Len(t, got[0], 3)
}

func read(t *testing.T, dir, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return data
}

// wordForWord trains on random strings of the entries, whose sides are joined by those separators.
func wordForWord(t *testing.T, separators [2]string, entries ...[2]string) *Model {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 0))
	pairs := make([][2]string, 400)
	for n := range pairs {
		picks := random.Perm(len(entries))[:1+random.IntN(3)]
		for side, separator := range separators {
			var words []string
			for _, i := range picks {
				words = append(words, entries[i][side])
			}
			pairs[n][side] = capitalise(strings.Join(words, separator)) + map[string]string{" ": ".", "": "。"}[separator]
		}
	}
	return train(t, TrainOptions{Train: seq.Of(pairs...), Threads: 1})
}

func german(t *testing.T) *Model {
	t.Helper()
	return wordForWord(t, [2]string{" ", " "}, [2]string{"Hund", "dog"}, [2]string{"Katze", "cat"}, [2]string{"sieht", "sees"},
		[2]string{"Rom", "Rome"}, [2]string{"(heute)", "(today)"}, [2]string{"ja, gut", "yes, good"})
}

func TestTextKeepsItsCaseAndSpacing(t *testing.T) {
	m := german(t)
	for line, want := range map[string]string{
		"Hund sieht Rom (heute).":         "Dog sees Rome (today).",
		"sieht  Katze\t":                  "sees cat",
		"HUND SIEHT ROM.":                 "DOG SEES ROME.",
		"Hund sieht. Katze sieht.":        "Dog sees. Cat sees.",
		"Hund sieht CYP3A4 iPod 12,5.":    "Dog sees CYP3A4 iPod 12,5.",
		"Hund <s> <2it> %s ||| @@ 🙂 שלום": "Dog <s> <2it> %s ||| @@ 🙂 שלום",
		"Hund\rsieht\x00Katze\u2028":      "Dog sees cat",
		"":                                "",
		" \t\x01":                         "",
	} {
		assert.Equal(t, []string{want}, translate(t, m, Options{}, line))
	}
}

func TestScriptsWithoutSpaces(t *testing.T) {
	into := wordForWord(t, [2]string{" ", ""}, [2]string{"open", "打开"}, [2]string{"file", "文件"}, [2]string{"new", "新"}, [2]string{"DNS", "DNS"})
	assert.Equal(t, []string{"打开新DNS文件。"}, translate(t, into, Options{}, "Open new DNS file."))
	from := wordForWord(t, [2]string{"", " "}, [2]string{"打开", "open"}, [2]string{"文件", "file"}, [2]string{"新", "new"}, [2]string{"DNS", "DNS"})
	assert.Equal(t, []string{"Open new DNS file."}, translate(t, from, Options{}, "打开新DNS文件。"))
}

func TestATargetIsWrittenAsItWasRead(t *testing.T) {
	for _, line := range []string{`He said: "a well-known (1,5 mg/kg) dose" - see www.x.org/a...`, "「ファイル」を開く。 はい", "สวัสดี ครับ ผม", "l'homme, c'est 10mg"} {
		var w writer
		for _, read := range splitTarget(nil, line) {
			w.write(new(parseForm(read.form())))
		}
		assert.Equal(t, strings.Replace(line, "。 ", "。", 1), w.String())
	}
}

func TestGlossaryAndLexicon(t *testing.T) {
	o := Options{
		Glossary: [][2]string{{"große Katze", "big-cat X"}, {"Rom", "roma"}},
		Lexicon:  [][2]string{{"Maus", "mouse"}, {"maus", "rat"}, {"hund", "hound"}, {"romas", "rome"}, {"aspirin", "aspirin"}},
	}
	assert.Equal(t, []string{"Dog sees big-cat X.", "roma sees mouse.", "Mouse sees Rome.", "Dog sees Aspirin."},
		translate(t, german(t), o, "Hund sieht Große  Katze.", "Rom sieht Maus.", "Maus sieht Romas.", "Hund sieht Aspirin."))
}

func TestAGlossaryKeepsItsSpacesInAnyScript(t *testing.T) {
	m := wordForWord(t, [2]string{" ", ""}, [2]string{"open", "打开"}, [2]string{"file", "文件"}, [2]string{"new", "新"})
	for _, m.Style.PartsScripts = range []bool{false, true} {
		for _, term := range []string{"DNS 服务器", "T恤", "甲， 乙", "甲 乙"} {
			assert.Contains(t, translate(t, m, Options{Glossary: [][2]string{{"thing", term}}}, "Open new thing.")[0], term)
		}
	}
}

func TestALongLineIsTranslatedInFull(t *testing.T) {
	m := german(t)
	got := translate(t, m, Options{}, strings.Repeat("Hund sieht Katze. ", 500), strings.Repeat("Hund ", 1000))
	assert.Equal(t, strings.TrimSpace(strings.Repeat("Dog sees cat. ", 500)), got[0])
	assert.Equal(t, "Dog"+strings.Repeat(" dog", 999), got[1])

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := m.NewTranslator(Options{Beam: 1, NBest: 1, Threads: 1}).Translate(ctx, []string{"Hund"})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestBadPairs(t *testing.T) {
	good, bad := [][2]string{{"a", "x"}}, [][2]string{{"", "x"}, {"a", strings.Repeat("x ", 300)}}
	m := train(t, TrainOptions{Train: seq.Of(slices.Concat(bad, good)...), Dev: seq.Of(slices.Concat(good, bad)...), Threads: 1})
	assert.Equal(t, [3]int{1, 2, 1}, [3]int{m.Training.Pairs, m.Training.SkippedPairs, m.Training.TuningPairs})
	for _, o := range []TrainOptions{{Train: seq.Of(bad...)}, {Train: seq.Of(good...), Dev: seq.Of(bad...)}} {
		_, err := Train(t.Context(), o)
		assert.ErrorIs(t, err, fault.ErrInput)
	}
}

func TestADamagedFolderIsRefused(t *testing.T) {
	m := german(t)
	replace := func(old, with string) func([]byte) []byte {
		return func(data []byte) []byte { return []byte(strings.Replace(string(data), old, with, 1)) }
	}
	cut := func(data []byte) []byte { return data[:len(data)/2] }
	flip := func(data []byte) []byte {
		data[len(data)/2] ^= 1
		return data
	}
	for _, c := range []struct {
		file   string
		damage func([]byte) []byte
		want   string
	}{
		{tableFile, cut, tableFile}, {tableFile, flip, tableFile}, {languageFile, cut, languageFile}, {languageFile, flip, languageFile},
		{configFile, cut, configFile},
		{configFile, replace(`"version": 1`, `"version": 2`), "newer godali"},
		{configFile, replace(`"phrase_pairs": `, `"phrase_pairs": 99999`), "damaged"},
		{configFile, replace(`"distortion_limit": `, `"distortion_limit": 9`), "distortion limit"},
		{configFile, replace(`"swap_after"`, `"swop"`), "swap_after"},
	} {
		dir := t.TempDir()
		require.NoError(t, m.Save(dir))
		require.NoError(t, os.WriteFile(filepath.Join(dir, c.file), c.damage(read(t, dir, c.file)), 0o666))
		_, err := Load(dir)
		require.ErrorIs(t, err, fault.ErrInput, fmt.Sprint(c.file, c.want))
		assert.ErrorContains(t, err, c.want)
	}
}

func TestOthersFilesAreNotReplaced(t *testing.T) {
	m, dir := german(t), t.TempDir()
	require.NoError(t, m.Save(dir))
	require.NoError(t, m.Save(dir))
	require.NoError(t, os.WriteFile(filepath.Join(dir, configFile), []byte("{}"), 0o666))
	require.ErrorIs(t, m.Save(dir), fault.ErrInput)
	assert.Equal(t, "{}", string(read(t, dir, configFile)))
}
