package gonmt

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/toy"
	"github.com/godali/godali/native"
)

func (r *reference) times(weight *parameter, x []float64) []float64 {
	return r.linear(linear{weight: weight}, rows{x})[0]
}

// A referenceStack is the states of stacked LSTMs.
type referenceStack struct {
	*reference
	layers        []lstmLayer
	cells, hidden rows
}

func (r *reference) newStack(layers []lstmLayer) *referenceStack {
	s := &referenceStack{reference: r, layers: layers}
	for _, l := range layers {
		s.cells, s.hidden = append(s.cells, make([]float64, l.recurrent.cols)), append(s.hidden, make([]float64, l.recurrent.cols))
	}
	return s
}

// step reads x, with more for the first layer's gates if given, and returns the top layer's output.
func (s *referenceStack) step(sentence, position int, x, more []float64) []float64 {
	sigmoid := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	for k, l := range s.layers {
		gates, d := s.linear(l.in, rows{x})[0], l.recurrent.cols
		floats.Add(gates, s.times(l.recurrent, s.hidden[k]))
		if k == 0 && more != nil {
			floats.Add(gates, more)
		}
		for j := range d {
			s.cells[k][j] = sigmoid(gates[d+j])*s.cells[k][j] + sigmoid(gates[j])*math.Tanh(gates[2*d+j])
			s.hidden[k][j] = sigmoid(gates[3*d+j]) * math.Tanh(s.cells[k][j])
		}
		if x = slices.Clone(s.hidden[k]); s.mask != nil {
			floats.Mul(x, s.mask(sentence, position, l.site)[:d])
		}
	}
	return x
}

// runRecurrent gives the readout after each token of the decoder's input.
func (r *reference) runRecurrent(m *recurrent, sentence int, source, input []int32) (out rows) {
	memory, forward, backward := make(rows, len(source)), r.newStack(m.encoders[0]), r.newStack(m.encoders[1])
	for p, id := range source {
		memory[p] = forward.step(sentence, p, r.row(r.embeddings[sourceSide], int(id)), nil)
	}
	for p, id := range slices.Backward(source) {
		memory[p] = append(memory[p], backward.step(sentence, p, r.row(r.embeddings[sourceSide], int(id)), nil)...)
	}
	keys, decoder := r.linear(m.keys, memory), r.newStack(m.decoder)
	for p, id := range input {
		query, scores := r.times(m.query, decoder.hidden[len(m.decoder)-1]), make([]float64, len(keys))
		for j, key := range keys {
			for x, weight := range r.row(m.score, 0) {
				scores[j] += weight * math.Tanh(query[x]+key[x])
			}
		}
		context, embedding := make([]float64, len(memory[0])), r.row(r.embeddings[targetSide], int(id))
		for j, score := range scores {
			floats.AddScaled(context, math.Exp(score-floats.LogSumExp(scores)), memory[j])
		}
		state := decoder.step(sentence, p, embedding, r.times(m.context, context))
		y := r.linear(m.readout, rows{slices.Concat(state, context, embedding)})[0]
		for j := 0; r.Maxout && j < r.Readout; j++ {
			y[j] = max(y[2*j], y[2*j+1])
		}
		out = append(out, y[:r.Readout])
	}
	return out
}

// At each step the hypotheses of a sentence swap rows, as they do in a beam.
func TestEachDecoderStepsAsTheTeacherReads(t *testing.T) {
	targets, sources := [2][]int32{{5, 9, 3, 20, 11}, {4, 4, 17, 8, 6}}, someSources(19)
	for name, shape := range smallShapes {
		t.Run(name, func(t *testing.T) {
			eachType(t, 1e-4, 0.2, func(t *testing.T, device *native.Device, working native.Type, tolerance float64) {
				layout, weights := modelOf(shape)
				m, err := loadFolder(device, &folder{layout: layout, weights: weights}, working)
				require.NoError(t, err)
				defer m.Close()
				var plan native.Buffer
				d, r := m.members[0].planDecoder(&plan, batchLimit{rows: 40, sourceRows: 200, slots: 400, length: 12}), newReference(layout, weights)
				require.NoError(t, device.Run(func(s *native.Stream) error {
					s.Alloc(&plan)
					defer s.Free(&plan)
					d.begin(s, sources)
					var st step
					for position := range len(targets[0]) {
						var want rows
						st.reset(position)
						for i, source := range sources {
							for place := range min(position+1, 2) {
								target, parent := targets[(place+position)%2], 2*i+1-place
								if position < 2 {
									parent = i
								}
								st.add(i, parent, append([]int32{bpe.BOS}, target...)[position])
								want = append(want, r.logProbabilities(i, source, target[:position])[position])
							}
						}
						st.pad()
						logits := make([]float32, len(want)*layout.vocabulary)
						s.Floats(d.step(s, &st).Top(len(want)), logits)
						for got := range slices.Chunk(newReference(nil, logits).weights, layout.vocabulary) {
							floats.AddConst(-floats.LogSumExp(got), got)
							require.InDeltaSlice(t, want[0], got, tolerance, "position %d", position)
							want = want[1:]
						}
					}
					return nil
				}))
			})
		})
	}
}

func TestThePapersModelsLearnTheDemoCorpus(t *testing.T) {
	demo, err := toy.Write(filepath.Join(t.TempDir(), "demo"), 2000, 1)
	require.NoError(t, err)
	device, langs := openDevice(t, 1), toy.Langs
	for name := range paperPresets {
		t.Run(name, func(t *testing.T) {
			r, err := Preset(name)
			require.NoError(t, err)
			r.Width, r.Rate, r.StopOn, r.ValidateEvery, r.Dropout = 48, 0.01, ByBLEU, 200, 0.05
			if r.Recurrent {
				r.Embedding, r.EncoderWidth, r.Attention, r.Readout, r.BatchSentences = 30, 24, 32, 42, 24
			} else {
				r.EncoderLayers, r.DecoderLayers, r.FeedForward, r.Heads, r.BatchTokens, r.WarmupSteps = 2, 1, 96, 3, 256, 100
			}
			o := TrainOptions{
				Langs: langs, Recipe: r.WithBudget(120_000), Seed: 1, Out: filepath.Join(t.TempDir(), "model"),
				Train: corpus.ReadPairs(t.Context(), corpus.Options{}, demo.Train, langs), Dev: corpus.ReadPairs(t.Context(), corpus.Options{}, demo.Dev, langs),
			}
			summary := train(t, device, o)
			last := summary.Validations[len(summary.Validations)-1]
			t.Log(summary.Steps, last)
			assert.Greater(t, *last.BLEU, 80.0)

			m, err := Load(device, o.Out)
			require.NoError(t, err)
			defer m.Close()
			var pairs [][2]string
			for pair, err := range o.Dev {
				require.NoError(t, err)
				pairs = append(pairs, pair)
			}
			right := 0
			for i, line := range translateAll(t, m, sources(pairs[:10]), TranslateOptions{}) {
				if line == pairs[i][1] {
					right++
				}
			}
			assert.GreaterOrEqual(t, right, 5)
			if name == "kyoto" {
				assert.Equal(t, Decoding{Beam: 100, LengthCap: 2}, m.Config().Decoding)
				assert.Equal(t, []string{weightsFile, "best-loss.safetensors", "last.safetensors"}, m.Config().Weights)
			}
		})
	}
}

func TestRecurrentTrainingNeedsFewGraphs(t *testing.T) {
	card, device := openFakeCard(t)
	recipe, err := Preset("lstm")
	require.NoError(t, err)
	recipe.Shape, recipe.VocabSize = smallShapes["lstm"], 300
	r, err := RehearseTraining(device, recipe, "fp32")
	require.NoError(t, err)
	defer r.Close()
	const steps = 200
	_, err = r.Run(t.Context(), steps)
	require.NoError(t, err)
	calls := card.Calls(t)
	assert.LessOrEqual(t, strings.Count(calls, "begin"), 24)
	assert.Greater(t, strings.Count(calls, "training step loss run"), steps*3/4)
}
