package gonmt

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/native"
)

// A Rehearsal is training or translation with random weights and sentences, to be timed.
type Rehearsal struct {
	Type  native.Type // the working type
	round func(context.Context, int) (Work, error)
	close func()
}

// Work is what some rounds of a [Rehearsal] did.
type Work struct {
	Tokens int     // target subwords
	FLOPs  float64 // of the products with the model's weights; attention and the optimiser are not counted
}

// Run does that many rounds and waits for the device.
func (r *Rehearsal) Run(ctx context.Context, rounds int) (Work, error) { return r.round(ctx, rounds) }

// Close releases the rehearsal's device memory.
func (r *Rehearsal) Close() { r.close() }

// RehearseTraining prepares a rehearsal whose round is one step of [Train].
func RehearseTraining(device *native.Device, r Recipe, precision string) (*Rehearsal, error) {
	model, working, err := randomModel(device, r, precision)
	if err != nil {
		return nil, err
	}
	data := randomDataset(r, max(r.BatchTokens, 25*r.BatchSentences))
	t := &trainer{model: model, sampler: sampler{data: data, portions: []portion{{0, data.len(), data.len()}}}}
	r.Schedule = InverseSqrt
	t.Recipe = r.WithBudget(0).fitted(t.sampler.size())
	if err := t.planMemory(device.Info(), working, 1); err != nil {
		return nil, err
	}
	rehearsal := &Rehearsal{Type: working, close: func() { free(device, t.plan) }}
	rehearsal.round = func(ctx context.Context, steps int) (w Work, err error) {
		err = device.Run(func(s *native.Stream) error {
			if !t.plan.Allocated() {
				s.Alloc(t.plan)
				t.optimiser.load(s, model.weights)
			}
			before := t.Tokens
			for ; steps > 0 && ctx.Err() == nil && s.Err() == nil; steps-- {
				t.step(ctx, s)
			}
			w.Tokens = int(t.Tokens - before)
			return ctx.Err()
		})
		source, target := model.layout.tokenWeights()
		w.FLOPs = 6 * float64(w.Tokens) * (source + target) // the two sides are equally long on average
		return w, err
	}
	return rehearsal, nil
}

// RehearseTranslation prepares a rehearsal whose round is a beam search over that many sentences.
// Random weights seldom end a sentence, so translations run to their length cap.
func RehearseTranslation(device *native.Device, r Recipe, precision string, sentences, beam int) (*Rehearsal, error) {
	if sentences < 1 || beam < 1 || beam > MaxBeam {
		return nil, fault.Input("a rehearsal needs at least one sentence, and a beam 1 to %d wide", MaxBeam)
	}
	model, working, err := randomModel(device, r, precision)
	if err != nil {
		return nil, err
	}
	m, err := loadFolder(device, model, working)
	if err != nil {
		return nil, err
	}
	data, parts := randomDataset(r, sentences), make([]part, sentences)
	for i := range parts {
		parts[i].source, _ = data.pair(i)
	}
	t := m.newTranslator(TranslateOptions{Beam: beam}, nil)
	rehearsal := &Rehearsal{Type: working, close: func() { free(device, &t.plan); m.Close() }}
	rehearsal.round = func(ctx context.Context, rounds int) (w Work, err error) {
		source, target := model.layout.tokenWeights()
		for ; rounds > 0 && err == nil; rounds-- {
			var results [][]result
			results, err = t.translate(ctx, parts)
			for i, list := range results {
				ids := list[0].ids
				w.Tokens += len(ids)
				w.FLOPs += 2 * (source*float64(len(parts[i].source)) + target*float64(1+beam*(len(ids)-1)))
			}
		}
		return w, err
	}
	return rehearsal, nil
}

func randomModel(device *native.Device, r Recipe, precision string) (*folder, native.Type, error) {
	if err := r.Check(); err != nil {
		return nil, 0, err
	}
	if r.VocabSize < bpe.MinSize {
		return nil, 0, fault.Input("a vocabulary has at least %d subwords", bpe.MinSize)
	}
	working, err := workingType(device, precision)
	if err != nil {
		return nil, 0, err
	}
	layout := newLayout(r.Shape, [2]int{r.VocabSize, r.VocabSize})
	config := Config{Shape: r.Shape, Vocabulary: r.VocabSize, MaxLength: r.MaxLength, LengthRatio: 1}
	return &folder{Config: config, subwords: bpeTokenizer{}, layout: layout, weights: layout.randomWeights(1)}, working, nil
}

// randomDataset has lengths that are log-normal with a mean of 25, and ids that follow Zipf's law.
func randomDataset(r Recipe, pairs int) *dataset {
	random := rand.New(rand.NewPCG(1, 1))
	d := new(dataset)
	for range pairs {
		typical := 22 * math.Exp(0.5*random.NormFloat64())
		var sides [2][]int32
		for side := range sides {
			length := min(max(int(typical*(0.9+0.2*random.Float64())+0.5), 2), r.MaxLength)
			for range length - 1 {
				sides[side] = append(sides[side], bpe.EOS+int32(math.Pow(float64(r.VocabSize-int(bpe.EOS)-1), random.Float64())))
			}
			sides[side] = append(sides[side], bpe.EOS)
			d.tokens[side] += int64(length)
		}
		d.add(sides[0], sides[1])
	}
	return d
}
