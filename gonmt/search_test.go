package gonmt

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/seq"
)

func nBest(t *testing.T, m *Model, lines []string, o TranslateOptions) (lists [][]Translation) {
	for list, err := range m.Search(t.Context(), seq.Of(lines...), o) {
		require.NoError(t, err)
		lists = append(lists, list)
	}
	require.Len(t, lists, len(lines))
	return lists
}

func TestNBestListsAreDistinctAndRanked(t *testing.T) {
	m, long := loadStored(t), strings.Repeat("eins zwei drei ", 60)
	for _, penalty := range []float64{0, 0.6, 1} {
		lists := nBest(t, m, []string{"drei eins", "", long}, TranslateOptions{NBest: 4, LengthPenalty: &penalty})
		assert.Equal(t, "three one", lists[0][0].Text)
		assert.Equal(t, []Translation{{}}, lists[1])
		for _, list := range [][]Translation{lists[0], lists[2]} {
			require.Len(t, list, 4)
			for i := 1; i < len(list); i++ {
				assert.LessOrEqual(t, list[i].Score, list[i-1].Score)
				assert.NotEqual(t, list[i].Text, list[i-1].Text)
			}
		}
		for _, got := range lists[0] {
			assert.InDelta(t, got.LogProbability/math.Pow(float64(got.Tokens), penalty), got.Score, 1e-12)
		}
		assert.Equal(t, translateAll(t, m, []string{long}, TranslateOptions{LengthPenalty: &penalty})[0], lists[2][0].Text)
	}
}

func TestTheLengthCapIsARatioOfEachSource(t *testing.T) {
	m, lines := loadStored(t), []string{"eins zwei drei", "sechs fünf vier drei zwei"}
	m.config.Decoding.LengthCap = 0.5
	for i, list := range nBest(t, m, lines, TranslateOptions{}) {
		source := len(m.subwords.encoder(sourceSide).Encode(nil, lines[i])) + 1
		assert.Equal(t, (source+1)/2, list[0].Tokens)
	}
	assert.Equal(t, "one two three", translateAll(t, m, lines, TranslateOptions{LengthCap: 3})[0])
}

func TestLineOrderAndBatchSizeChangeNothing(t *testing.T) {
	m, lines := loadStored(t), sources(counting(40, 5))
	want := translateAll(t, m, lines, TranslateOptions{})
	slices.Reverse(lines)
	slices.Reverse(want)
	assert.Equal(t, want, translateAll(t, m, lines, TranslateOptions{Batch: 3}))
}

func TestAPauseInTheInputIsAnswered(t *testing.T) {
	m, answered := loadStored(t), make(chan string, 1)
	var got []string
	dialogue := func(yield func(string, error) bool) {
		for _, line := range []string{"eins", "zwei drei"} {
			if !yield(line, nil) {
				return
			}
			select {
			case answer := <-answered:
				got = append(got, answer)
			case <-time.After(time.Minute):
			}
		}
	}
	for line, err := range m.Translate(t.Context(), dialogue, TranslateOptions{Pause: time.Millisecond}) {
		require.NoError(t, err)
		answered <- line
	}
	assert.Equal(t, []string{"one", "two three"}, got)
}

// storedVariant copies the stored model with a change.
func storedVariant(t *testing.T, change func(*folder)) string {
	f, err := readFolder(storedModel)
	require.NoError(t, err)
	change(f)
	dir := filepath.Join(t.TempDir(), "model")
	require.NoError(t, f.write(dir))
	return dir
}

func TestAnEnsembleAveragesProbabilities(t *testing.T) {
	device := openDevice(t, 1)
	uniform := storedVariant(t, func(f *folder) { clear(f.weights) })
	first := func(dirs ...string) Translation { // a cap of one subword
		m, err := LoadEnsemble(device, dirs, "fp32")
		require.NoError(t, err)
		defer m.Close()
		return nBest(t, m, []string{"drei"}, TranslateOptions{LengthCap: 0.01})[0][0]
	}
	config, err := ReadConfig(storedModel)
	require.NoError(t, err)
	alone, mixed := first(storedModel), first(uniform, storedModel, uniform)
	assert.Equal(t, alone.Text, mixed.Text)
	want, got := (math.Exp(alone.LogProbability)+2/float64(config.Vocabulary))/3, math.Exp(mixed.LogProbability)
	assert.InDelta(t, want, got, 1e-5)

	otherSubwords := storedVariant(t, func(*folder) {})
	respelt := strings.ReplaceAll(contents(t, otherSubwords)["tokenizer.json"], "ü", "ö")
	require.NoError(t, os.WriteFile(filepath.Join(otherSubwords, "tokenizer.json"), []byte(respelt), 0o600))
	for message, dir := range map[string]string{
		"different subwords": otherSubwords,
		"fr-en":              storedVariant(t, func(f *folder) { f.Langs = [2]string{"fr", "en"} }),
	} {
		_, err := LoadEnsemble(device, []string{storedModel, dir}, "auto")
		require.ErrorIs(t, err, fault.ErrInput)
		assert.ErrorContains(t, err, message)
	}
}

func TestAFolderMayHoldAnEnsemble(t *testing.T) {
	device, uniform := openDevice(t, 1), storedVariant(t, func(f *folder) { clear(f.weights) })
	both := storedVariant(t, func(f *folder) {
		f.members = map[string][]float32{"other.safetensors": make([]float32, len(f.weights))}
	})
	var got [][][]Translation
	for _, dirs := range [][]string{{both}, {storedModel, uniform}} {
		m, err := LoadEnsemble(device, dirs, "fp32")
		require.NoError(t, err)
		got = append(got, nBest(t, m, []string{"drei eins"}, TranslateOptions{NBest: 2}))
		m.Close()
	}
	assert.Equal(t, got[0], got[1])
	assert.ErrorContains(t, Export(both, CTranslate2, t.TempDir()), "is an ensemble")
}

func TestInt8FollowsFP32(t *testing.T) {
	device := openDevice(t, 2)
	if !device.Info().Int8() {
		t.Skip("this device has no int8")
	}
	m, err := LoadAs(device, storedModel, "int8")
	require.NoError(t, err)
	defer m.Close()
	lines := sources(counting(30, 5))
	want := nBest(t, loadStored(t), lines, TranslateOptions{})
	for i, got := range nBest(t, m, lines, TranslateOptions{}) {
		assert.Equal(t, want[i][0].Text, got[0].Text)
		assert.InDelta(t, want[i][0].Score, got[0].Score, 0.05)
		assert.NotEqual(t, want[i][0].Score, got[0].Score)
	}
}

func TestInt8ScoresIgnoreThreadsAndBatches(t *testing.T) {
	var got [][][]Translation
	for _, threads := range []int{1, 3} {
		device := openDevice(t, threads)
		if !device.Info().Int8() {
			t.Skip("this device has no int8")
		}
		m, err := LoadAs(device, storedModel, "int8")
		require.NoError(t, err)
		got = append(got, nBest(t, m, sources(counting(70, 5)), TranslateOptions{NBest: 2, Batch: 1 + 30*(threads-1)}))
		m.Close()
	}
	assert.Equal(t, got[0], got[1])
}

func TestWhatACardCannotDoIsRefused(t *testing.T) {
	_, device := openFakeCard(t)
	_, err := LoadAs(device, storedModel, "int8")
	require.ErrorIs(t, err, fault.ErrInput)
	require.ErrorContains(t, err, "needs a CPU with AVX2")

	huge := newLayout(Shape{EncoderLayers: 64, DecoderLayers: 64, Width: 1 << 14, FeedForward: 1 << 15, Heads: 128}, [2]int{300, 300})
	err = (&Model{device: device}).add(huge, products{}, nil)
	require.ErrorIs(t, err, fault.ErrInput)
	assert.ErrorContains(t, err, "the model needs")
}

func TestAGlossaryThatIsAlreadyMetChangesNothing(t *testing.T) {
	m, lines := loadStored(t), []string{"drei eins", "zwei"}
	assert.Equal(t, nBest(t, m, lines, TranslateOptions{}), nBest(t, m, lines, TranslateOptions{Glossary: [][2]string{{"EINS", "one"}}}))
}

func TestAGlossarysTermsAlwaysAppear(t *testing.T) {
	m, random := loadStored(t), rand.New(rand.NewPCG(1, 1))
	entries := [][2]string{{"eins", "on"}, {"zwei", "One"}, {"drei", "on e"}, {"vier fünf", "心脏"}, {"sechs", "C++"}}
	words := []string{"eins", "zwei", "drei", "vier fünf", "sechs", "fünf"}
	var lines []string
	for i := range 12 {
		var line []string
		for range 1 + i*i/3 { // the last are split
			line = append(line, words[random.IntN(len(words))])
		}
		lines = append(lines, strings.Join(line, " "))
	}
	for _, o := range []TranslateOptions{{Beam: 1}, {NBest: 3}, {LengthCap: 0.01}} {
		o.Glossary = entries
		for i, list := range nBest(t, m, lines, o) {
			for _, got := range list {
				found := strings.FieldsFunc(strings.ReplaceAll(got.Text, "心脏", " 心脏 "), func(r rune) bool { return r == ' ' })
				text := " " + strings.Join(found, "  ") + " "
				for _, e := range entries {
					want := " " + strings.ReplaceAll(e[1], " ", "  ")
					if e[1] != "C++" {
						want += " "
					}
					assert.GreaterOrEqual(t, strings.Count(text, want), strings.Count(lines[i], e[0]), "%q in %q for %q", e[1], got.Text, lines[i])
				}
			}
		}
	}
}

func TestAGlossaryServesAnImportedModel(t *testing.T) {
	eachMarianModel(t, func(t *testing.T, dir string, want marianFixture) {
		m, err := LoadAs(openDevice(t, 1), dir, "fp32")
		require.NoError(t, err)
		defer m.Close()
		words := strings.Fields(want.Sources[0])
		got := translateAll(t, m, want.Sources[:1], TranslateOptions{Glossary: [][2]string{{words[len(words)-1], "net fox"}}})
		assert.Contains(t, " "+got[0]+" ", " net fox ")
	})
	m, err := Load(openDevice(t, 1), importMarian(t, "testdata/marian/joint"))
	require.NoError(t, err)
	defer m.Close()
	_, err = m.newSplitter([][2]string{{"eins", "ᚠ"}})
	require.ErrorIs(t, err, fault.ErrInput)
	assert.ErrorContains(t, err, "cannot spell")
}

func TestATermTooLongForTheModelIsRefused(t *testing.T) {
	var errs []error
	for _, err := range loadStored(t).Translate(t.Context(), seq.Of("eins"), TranslateOptions{Glossary: [][2]string{{"a", strings.Repeat("x ", 600)}}}) {
		errs = append(errs, err)
	}
	require.Len(t, errs, 1)
	assert.ErrorIs(t, errs[0], fault.ErrInput)
}

func TestAMegabyteLineIsSplitWithItsTermsWhole(t *testing.T) {
	s, err := loadStored(t).newSplitter([][2]string{{"drei. Eins", "x"}})
	require.NoError(t, err)
	const sentences = 1 << 20 / 17
	s.maxLength = 128
	found := 0
	for _, p := range s.split(strings.Repeat("Eins zwei, drei. ", sentences/64) + strings.Repeat("Zwei eins, vier. ", sentences)) {
		found += len(p.terms)
		require.LessOrEqual(t, max(len(p.source), len(p.hinted)), s.maxLength)
	}
	assert.Equal(t, sentences/64-1, found)
}
