package emulator_test

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/toy"
	"github.com/godali/godali/lexind"
	"github.com/godali/godali/lexind/embed"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
)

func openCPU(t *testing.T) *native.Device { return open(t, native.Options{Device: "cpu", Threads: 1}) }

// toyPairs returns that many sentence pairs of the toy language.
func toyPairs(t *testing.T, count int) corpus.Pairs {
	t.Helper()
	files, err := toy.Write(filepath.Join(t.TempDir(), "corpus"), count, 1)
	require.NoError(t, err)
	return corpus.ReadPairs(t.Context(), corpus.Options{}, files.Train, toy.Langs)
}

func first(n int, pairs corpus.Pairs) corpus.Pairs {
	return func(yield func([2]string, error) bool) {
		left := n
		for pair, err := range pairs {
			if left--; left < 0 || !yield(pair, err) {
				return
			}
		}
	}
}

// countGraphs has the cards opened from now on note their graph launches.
func countGraphs(t *testing.T) func() int {
	path := filepath.Join(t.TempDir(), "trace")
	t.Setenv("GODALI_EMULATOR_TRACE", path)
	return func() int {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return strings.Count(string(text), "graph")
	}
}

func training(t *testing.T, tokens int64) gonmt.TrainOptions {
	recipe, err := gonmt.Preset("tiny")
	require.NoError(t, err)
	recipe.Shape = gonmt.Shape{EncoderLayers: 1, DecoderLayers: 1, Width: 32, FeedForward: 64, Heads: 2}
	recipe.VocabSize, recipe.BatchTokens, recipe.Dropout, recipe.Rate = 400, 160, 0.1, 0.02
	pairs := toyPairs(t, 300)
	return gonmt.TrainOptions{
		Langs: toy.Langs, Train: pairs, Dev: first(16, pairs), Recipe: recipe.WithBudget(tokens), Precision: "fp32", Seed: 1,
	}
}

// train returns the model's folder, the run's record and its last loss.
func train(t *testing.T, device *native.Device, o gonmt.TrainOptions) (string, *gonmt.Summary, float64) {
	t.Helper()
	o.Out = filepath.Join(t.TempDir(), "model")
	summary, err := gonmt.Train(t.Context(), device, o)
	require.NoError(t, err)
	return o.Out, summary, summary.Validations[len(summary.Validations)-1].Loss
}

func TestTrainingFollowsTheCPU(t *testing.T) {
	library, o := original(t), training(t, 3200)
	_, _, want := train(t, openCPU(t), o)
	require.Less(t, want, math.Log(float64(o.Recipe.VocabSize))-1, "the run is too short to learn anything")
	for precision, tolerance := range map[string]float64{"fp32": 1e-4, "bf16": 5e-3} {
		t.Run(precision, func(t *testing.T) {
			o.Precision = precision
			var losses []float64
			for _, order := range orders {
				graphs := countGraphs(t)
				_, summary, loss := train(t, openCard(t, library, order), o)
				t.Logf("%s: loss %.6f beside the CPU's %.6f; %d steps, %d graphs", order, loss, want, summary.Steps, graphs())
				assert.InEpsilon(t, want, loss, tolerance)
				assert.Greater(t, graphs(), summary.Steps, "both the passes and the optimiser are replayed")
				losses = append(losses, loss)
			}
			assert.Equal(t, losses[0], losses[1], "the result depends on the order of threads")
		})
	}
}

// Validating by BLEU runs their decoders too.
func TestOtherModelsFollowTheCPU(t *testing.T) {
	for name, shape := range map[string]gonmt.Shape{
		"post-norm": {EncoderLayers: 1, DecoderLayers: 1, Width: 16, FeedForward: 16, Heads: 1, PostNorm: true, Swish: true, OutputBias: true},
		"lstm": {
			Recurrent: true, EncoderLayers: 1, DecoderLayers: 2, Width: 16, Embedding: 10, EncoderWidth: 8, Attention: 8, Readout: 7, Maxout: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := training(t, 400)
			o.Train = first(4, o.Train) // one batch, so that its graph is replayed
			o.Dev, o.Recipe.Shape, o.Recipe.BatchSentences, o.Recipe.StopOn = first(2, o.Train), shape, 4, gonmt.ByBLEU
			_, want, wantLoss := train(t, openCPU(t), o)
			require.Less(t, wantLoss, want.Validations[0].Loss-0.1, "the run is too short to learn anything")
			graphs := countGraphs(t)
			card := openCard(t, original(t), "reverse")
			ofTheCheck := graphs()
			_, got, loss := train(t, card, o)
			assert.GreaterOrEqual(t, graphs()-ofTheCheck, 2*(got.Steps-1))
			assert.InEpsilon(t, wantLoss, loss, 1e-4)
			assert.Equal(t, want.Validations[1].BLEU, got.Validations[1].BLEU)
		})
	}
}

func TestTranslationFollowsTheCPU(t *testing.T) {
	library, o, cpu := original(t), training(t, 60_000), openCPU(t)
	folder, _, _ := train(t, cpu, o)
	translate := func(device *native.Device, precision string) (lines []string) {
		model, err := gonmt.LoadAs(device, folder, precision)
		require.NoError(t, err)
		defer model.Close()
		for line, err := range model.Translate(t.Context(), corpus.Side(first(8, o.Train), 0), gonmt.TranslateOptions{Beam: 3}) {
			require.NoError(t, err)
			require.NotEmpty(t, line)
			lines = append(lines, line)
		}
		return lines
	}
	want := translate(cpu, "fp32")
	require.NotEqual(t, want[0], want[1], "the model ignores its source")
	for _, order := range orders {
		graphs := countGraphs(t)
		card := openCard(t, library, order)
		assert.Equal(t, want, translate(card, "fp32"), order)
		same := 0
		for i, line := range translate(card, "bf16") {
			if line == want[i] {
				same++
			}
		}
		assert.GreaterOrEqual(t, same, len(want)-2, "rounding may tip a close choice, but few")
		assert.Positive(t, graphs())
	}
}

func TestSkipGramFollowsTheCPU(t *testing.T) {
	library, lines := original(t), corpus.Side(toyPairs(t, 300), 0)
	learn := func(device *native.Device, epochs int) []float32 {
		v, err := embed.Train(t.Context(), device, lines, embed.Options{Dim: 20, Epochs: epochs, MinCount: 2, Subsample: 1, Seed: 1})
		require.NoError(t, err)
		return v.Data
	}
	const tolerance = 1e-4
	cpu := openCPU(t)
	want := learn(cpu, 2)
	require.Greater(t, distance(want, learn(cpu, 1)), 100*tolerance, "the vectors hardly move")
	got := learn(openCard(t, library, "forward"), 2)
	assert.Less(t, distance(want, got), tolerance)
	assert.Equal(t, got, learn(openCard(t, library, "reverse"), 2), "the result depends on the order of threads")
}

// distance is the largest difference between two arrays' elements; NaN if any is.
func distance(a, b []float32) (largest float64) {
	for i := range a {
		largest = max(largest, math.Abs(float64(a[i]-b[i])))
	}
	return largest
}

func TestMappingAndCSLSFollowTheCPU(t *testing.T) {
	const words, dim = 700, 36
	random := rand.New(rand.NewPCG(1, 2))
	source, target := &vectors.Vectors{Dim: dim}, &vectors.Vectors{Dim: dim}
	var seed lexind.Lexicon
	for i := range words { // a target vector is its source's, rotated and with noise
		word := strconv.Itoa(i)
		source.Words, target.Words = append(source.Words, word), append(target.Words, word)
		for range dim {
			source.Data = append(source.Data, float32(random.NormFloat64()))
		}
		for j := range dim {
			target.Data = append(target.Data, source.Data[i*dim+(j+1)%dim]+float32(random.NormFloat64()))
		}
		if i < 200 {
			seed = append(seed, lexind.Entry{Source: word, Target: word, Score: 1})
		}
	}
	cpu, options := openCPU(t), lexind.CSLSOptions{Top: 3, Direction: lexind.Forward}
	mapped, err := lexind.Map(t.Context(), cpu, source, target, lexind.MapOptions{Seed: seed, Refinements: 1})
	require.NoError(t, err)
	want, err := lexind.CSLS(t.Context(), cpu, mapped.Source, mapped.Target, options)
	require.NoError(t, err)
	require.Len(t, want, 3*words)
	inBothOrders(t, func(t *testing.T, card *native.Device) {
		onCard, err := lexind.Map(t.Context(), card, source, target, lexind.MapOptions{Seed: seed, Refinements: 1})
		require.NoError(t, err)
		assert.Less(t, distance(mapped.W, onCard.W), 1e-5)
		got, err := lexind.CSLS(t.Context(), card, mapped.Source, mapped.Target, options)
		require.NoError(t, err)
		require.Len(t, got, len(want))
		for i, entry := range want {
			require.InDelta(t, entry.Score, got[i].Score, 1e-5)
			entry.Score = got[i].Score
			require.Equal(t, entry, got[i])
		}
	})
}
