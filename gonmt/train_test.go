package gonmt

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/native"
)

// counting makes pairs of one to four different number words.
func counting(n int, seed uint64) (pairs [][2]string) {
	words := [2][]string{strings.Fields("eins zwei drei vier fünf sechs"), strings.Fields("one two three four five six")}
	random := rand.New(rand.NewPCG(seed, 0))
	for range n {
		var sides [2][]string
		for _, w := range random.Perm(6)[:1+random.IntN(4)] {
			sides[0], sides[1] = append(sides[0], words[0][w]), append(sides[1], words[1][w])
		}
		pairs = append(pairs, [2]string{strings.Join(sides[0], " "), strings.Join(sides[1], " ")})
	}
	return pairs
}

func sources(pairs [][2]string) (lines []string) {
	for _, pair := range pairs {
		lines = append(lines, pair[0])
	}
	return lines
}

func quickOptions(t testing.TB, steps int64) TrainOptions {
	r, err := Preset("tiny")
	require.NoError(t, err)
	r.Shape = Shape{EncoderLayers: 1, DecoderLayers: 1, Width: 32, FeedForward: 64, Heads: 2}
	r.BatchTokens, r.MaxLength, r.Rate, r.Dropout = 128, 12, 0.015, 0
	return TrainOptions{
		Langs: [2]string{"de", "en"}, Train: seq.Of(counting(400, 1)...), Dev: seq.Of(counting(30, 2)...),
		Recipe: r.WithBudget(steps * 128), Seed: 1, Out: filepath.Join(t.TempDir(), "model"),
	}
}

func train(t *testing.T, device *native.Device, o TrainOptions) *Summary {
	summary, err := Train(t.Context(), device, o)
	require.NoError(t, err)
	return summary
}

func contents(t *testing.T, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, e := range entries {
		data, err := os.ReadFile(filepath.Join(dir, e.Name()))
		require.NoError(t, err)
		files[e.Name()] = string(data)
	}
	return files
}

func translateAll(t *testing.T, m *Model, lines []string, o TranslateOptions) (out []string) {
	for line, err := range m.Translate(t.Context(), seq.Of(lines...), o) {
		require.NoError(t, err)
		out = append(out, line)
	}
	return out
}

func TestEachOptimiserLearnsToTranslate(t *testing.T) {
	device, test := openDevice(t, 1), counting(40, 3)
	for _, optimizer := range []string{Muon, Adam} {
		o := quickOptions(t, 500)
		o.Recipe.Optimizer, o.Recipe.Patience = optimizer, 0
		summary := train(t, device, o)
		assert.InDelta(t, o.Recipe.Tokens, summary.Tokens, 128)
		assert.NoDirExists(t, o.Out+".checkpoints")
		m, err := Load(device, o.Out)
		require.NoError(t, err)
		right := 0
		for i, line := range translateAll(t, m, sources(test), TranslateOptions{}) {
			if line == test[i][1] {
				right++
			}
		}
		assert.GreaterOrEqual(t, right, 36, optimizer)
	}
}

// cancelOn is a log that cancels a context when a line holds some text.
type cancelOn struct {
	text   string
	cancel func()
}

func (c cancelOn) Write(line []byte) (int, error) {
	if strings.Contains(string(line), c.text) {
		c.cancel()
	}
	return len(line), nil
}

func interrupt(t *testing.T, device *native.Device, o TrainOptions, at string) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Train(progress.With(ctx, cancelOn{at, cancel}), device, o)
	require.ErrorIs(t, err, context.Canceled)
	require.NoDirExists(t, o.Out)
}

func TestResumingGivesTheSameBytes(t *testing.T) {
	device, o := openDevice(t, 2), quickOptions(t, 70)
	o.Recipe.Dropout = 0.1
	train(t, device, o)
	want := contents(t, o.Out)
	resume := func(damage bool) string {
		o.Out = filepath.Join(t.TempDir(), "model")
		interrupt(t, device, o, "step 20:")
		interrupt(t, device, o, "step 40:")
		if damage {
			latest, err := filepath.Glob(o.Out + ".checkpoints/*40.safetensors")
			require.NoError(t, err)
			data, err := os.ReadFile(latest[0])
			require.NoError(t, err)
			data[len(data)/2] ^= 1
			require.NoError(t, os.WriteFile(latest[0], data, 0o600))
		}
		var log strings.Builder
		_, err := Train(progress.With(t.Context(), &log), device, o)
		require.NoError(t, err)
		assert.True(t, assert.ObjectsAreEqual(want, contents(t, o.Out)), "the resumed model differs")
		return log.String()
	}
	assert.Contains(t, resume(false), "resuming after step 40")
	assert.Regexp(t, `(?s)damaged.*resuming after step 20`, resume(true))
}

func TestOtherSettingsNeitherUseNorLoseACheckpoint(t *testing.T) {
	device, o := openDevice(t, 1), quickOptions(t, 30)
	interrupt(t, device, o, "step 20:")
	o.Seed++
	var log strings.Builder
	_, err := Train(progress.With(t.Context(), &log), device, o)
	require.NoError(t, err)
	assert.NotContains(t, log.String(), "resuming")
	assert.Len(t, contents(t, o.Out+".checkpoints"), 1)
}

func TestFineTuningKeepsTheBaseWhenItOnlyHarms(t *testing.T) {
	device, o := openDevice(t, 1), quickOptions(t, 100)
	base := train(t, device, o)
	tune := quickOptions(t, 0)
	tune.Base, tune.Train, tune.Recipe.Patience = o.Out, seq.Of([][2]string{{"eins zwei", "unseen words"}}...), 2
	summary := train(t, device, tune)
	best := slices.IndexFunc(base.Validations, func(v Validation) bool { return v.Step == base.KeptStep })
	assert.InDelta(t, base.Validations[best].Loss, summary.Validations[0].Loss, 1e-5)
	assert.Len(t, summary.Validations, 3, "stops early")
	assert.Zero(t, summary.KeptStep)
	for _, name := range []string{weightsFile, "tokenizer.json"} {
		assert.Equal(t, contents(t, o.Out)[name], contents(t, tune.Out)[name], name)
	}

	tune.Langs = [2]string{"en", "de"}
	_, err := Train(t.Context(), device, tune)
	assert.ErrorContains(t, err, "translates de-en, not en-de")
}

func TestAModelReplacesOneWithOtherFiles(t *testing.T) {
	device, o := openDevice(t, 1), quickOptions(t, 1)
	exported := t.TempDir()
	for _, dir := range []string{o.Out, "."} {
		t.Chdir(t.TempDir()) // its entries are replaced one by one
		o.Out = dir
		for _, separate := range []bool{true, false} {
			o.Recipe.SeparateVocabularies = separate
			train(t, device, o)
			require.NoError(t, Export(dir, CTranslate2, exported))
		}
		assert.Len(t, contents(t, dir), 3)
		assert.Len(t, contents(t, exported), 4)
	}
}

func TestDivergenceIsAFailureAndSavesNothing(t *testing.T) {
	o := quickOptions(t, 100)
	o.Recipe.Rate = 1e30
	_, err := Train(t.Context(), openDevice(t, 1), o)
	require.ErrorContains(t, err, "not finite for 10 steps in a row")
	require.NotErrorIs(t, err, fault.ErrInput)
	assert.NoDirExists(t, o.Out)
}

func TestBadOptionsAreRefused(t *testing.T) {
	device := openDevice(t, 1)
	for message, spoil := range map[string]func(*TrainOptions){
		"2 left out":          func(o *TrainOptions) { o.Train = seq.Of([][2]string{{"a", " "}, {strings.Repeat("a ", 50), "b"}}...) },
		"needs a dev set":     func(o *TrainOptions) { o.Dev, o.Recipe.Tokens = nil, 0 },
		"a head's width":      func(o *TrainOptions) { o.Recipe.Heads = 3 },
		"learning rate":       func(o *TrainOptions) { o.Recipe.Rate = math.NaN() },
		"belong to an LSTM":   func(o *TrainOptions) { o.Recipe.Maxout = true },
		"cannot freeze":       func(o *TrainOptions) { o.Recipe.Freeze = "encoder.7" },
		"nothing to train":    func(o *TrainOptions) { o.Recipe.Freeze = "encoder,decoder,embedding" },
		"each need a dev set": func(o *TrainOptions) { o.Dev, o.Recipe.StopOn = nil, ByBLEU },
		"corpus's weight":     func(o *TrainOptions) { o.Mix = []Corpus{{Pairs: o.Train, Weight: -1}} },
		"unknown precision":   func(o *TrainOptions) { o.Precision = "fp8" },
		"MiB": func(o *TrainOptions) {
			o.Recipe.Shape = Shape{EncoderLayers: 64, DecoderLayers: 64, Width: maxWidth, FeedForward: maxWidth, Heads: 256}
		},
		"not a godali model": func(o *TrainOptions) {
			require.NoError(t, os.Mkdir(o.Out, 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(o.Out, configFile), []byte(`{"model_type": "marian"}`), 0o600))
		},
		"another run": func(o *TrainOptions) {
			_, release, err := atomicfile.Claim(t.Context(), o.Out, CheckpointsSuffix)
			require.NoError(t, err)
			t.Cleanup(release)
		},
	} {
		o := quickOptions(t, 5)
		spoil(&o)
		_, err := Train(t.Context(), device, o)
		require.ErrorIs(t, err, fault.ErrInput, message)
		assert.ErrorContains(t, err, message)
	}
}

func TestABatchIsSplitToFitTheDevice(t *testing.T) {
	layout, _ := smallModel()
	tr := &trainer{model: &folder{layout: layout, subwords: bpeTokenizer{}}, Summary: Summary{Recipe: Recipe{BatchTokens: 4096, MaxLength: 20}}}
	require.NoError(t, tr.planMemory(native.Info{Memory: 4 << 20, FreeMemory: 4 << 20}, native.F32, 1))
	assert.Less(t, tr.objective.losses.Rows(), 2048)
	assert.LessOrEqual(t, tr.plan.Bytes(), int64(3<<20))
}

func TestRateRisesThenFalls(t *testing.T) {
	r := Recipe{Tokens: 1000, Rate: 2, Warmup: 0.1}
	assert.InDeltaSlice(t, []float64{1, 2, 1, 0}, []float64{r.rate(1, 50), r.rate(1, 100), r.rate(1, 550), r.rate(1, 1000)}, 1e-9)
	r.Tokens = 0
	assert.InDeltaSlice(t, []float64{1, 2, 1}, []float64{r.rate(200, 0), r.rate(400, 0), r.rate(1600, 0)}, 1e-9)
	r.Schedule, r.WarmupSteps = Constant, 10
	assert.InDeltaSlice(t, []float64{1, 2}, []float64{r.rate(5, 0), r.rate(1600, 0)}, 1e-9)
}

func TestOrthogonaliseEvensOutSingularValues(t *testing.T) {
	eachType(t, 0.24, 0.3, func(t *testing.T, device *native.Device, working native.Type, tolerance float64) {
		layout, weights := smallModel()
		var plan native.Buffer
		o := planOptimiser(&plan, planNetwork(&plan, layout, working, true), Recipe{Optimizer: Muon})
		for _, shape := range [][2]int{{48, 16}, {16, 24}} {
			x := slices.Clone(weights[:shape[0]*shape[1]])
			for i := range x {
				x[i] /= 10
			}
			require.NoError(t, device.Run(func(s *native.Stream) error {
				s.Alloc(&plan)
				defer s.Free(&plan)
				direction := o.desks[0].direction.Reshape(shape[0], shape[1])
				s.SetFloats(direction, x)
				s.Floats(o.desks[0].orthogonalise(s, direction), x)
				return nil
			}))
			var svd mat.SVD
			require.True(t, svd.Factorize(mat.NewDense(shape[0], shape[1], newReference(nil, x).weights), mat.SVDNone))
			assert.InDeltaSlice(t, slices.Repeat([]float64{1}, 16), svd.Values(nil), tolerance)
		}
	})
}
