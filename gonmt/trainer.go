package gonmt

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
)

const (
	// reportSteps is how often the host waits for the device, to show the loss and look for divergence.
	reportSteps = 10
	// checkpointEvery is the most work that a kill loses. Saving does not change the result.
	checkpointEvery = 2 * time.Minute
)

// A trainer is one run of the training loop.
type trainer struct {
	Summary         // so far
	dealt   int64   // pairs
	model   *folder // its weights are the best so far
	sampler sampler
	dev     *dataset

	plan      *native.Buffer
	objective *objective
	optimiser *optimiser
}

// planMemory reserves room for a whole batch, or else for the largest part of one that fits.
// ratio is the corpus's target tokens for each source token.
func (t *trainer) planMemory(info native.Info, working native.Type, ratio float64) error {
	r := t.Recipe
	room := min(info.Memory/4*3, info.FreeMemory/10*9) // a card may be shared
	rows := int(float64(r.BatchTokens) * max(1, min(1.15/ratio, 2)))
	for ; ; rows /= 2 {
		t.plan = &native.Buffer{}
		n := planNetwork(t.plan, t.model.layout, working, true)
		t.optimiser = planOptimiser(t.plan, n, r)
		t.objective = planObjective(t.plan, n, rows, r.MaxLength, info.TileBytes)
		t.objective.smoothing = float32(r.Smoothing)
		switch {
		case t.plan.Bytes() <= room:
			return nil
		case rows <= r.MaxLength:
			return fault.Input("training this model needs %d MiB, and only %d of the %d MiB of %s can be spared",
				t.plan.Bytes()>>20, room>>20, info.Memory>>20, info.Name)
		}
	}
}

// step learns from the next batch and returns its target tokens. It does not wait for the device.
func (t *trainer) step(s *native.Stream) int {
	defer s.Range("training step")()
	r := t.Recipe
	pairs, tokens := t.sampler.batch(t.dealt, r.BatchTokens)
	t.Steps++
	t.objective.run(s, t.sampler.data, pairs, lesson{
		weight: 1 / float32(tokens), dropout: float32(r.Dropout), key: hash(t.Seed, uint64(t.Steps)),
	})
	middle := t.Tokens + int64(tokens)/2
	if r.Tokens > 0 { // of the part that lies within the budget, so that even a single step has a rate
		middle = (t.Tokens + min(t.Tokens+int64(tokens), r.Tokens)) / 2
	}
	t.optimiser.step(s, r.rate(t.Steps, middle))
	t.dealt += int64(len(pairs))
	t.Tokens += int64(tokens)
	return tokens
}

func (t *trainer) spent() bool { return t.Recipe.Tokens > 0 && t.Tokens >= t.Recipe.Tokens }

// impatient reports whether the last Patience validations all failed to beat the best.
func (t *trainer) impatient() bool {
	best := slices.IndexFunc(t.Validations, func(v Validation) bool { return v.Step == t.KeptStep })
	return t.Recipe.Patience > 0 && len(t.Validations)-1-best >= t.Recipe.Patience
}

// train runs until the budget is spent or patience runs out, and leaves the result in t.model.
func (t *trainer) train(ctx context.Context, s *native.Stream, saves *checkpoints) error {
	s.Alloc(t.plan)
	defer s.Free(t.plan)
	t.optimiser.load(s, t.model.weights)
	if !saves.restore(ctx, s, t) {
		t.validate(ctx, s)
	}
	task := progress.Start(ctx, "train", t.Recipe.Tokens, "tokens")
	defer task.Done()
	task.Resume(t.Tokens)

	validationSteps := t.Recipe.validationSteps(t.sampler.data.tokens[1])
	saved, reported := time.Now(), t.Tokens
	for !t.spent() && !t.impatient() && s.Err() == nil {
		task.Add(int64(t.step(s)))
		validate := t.Steps%validationSteps == 0 || t.spent()
		save := ctx.Err() != nil || time.Since(saved) > checkpointEvery
		if validate || save || t.Steps%reportSteps == 0 {
			_, loss := t.objective.takeTotals(s)
			task.Note(fmt.Sprintf("loss %.3f", loss/float64(t.Tokens-reported)))
			reported = t.Tokens
			if err := t.checkDivergence(ctx, s, saves); err != nil {
				return err
			}
		}
		if validate {
			t.validate(ctx, s)
		}
		if save {
			if err := cmp.Or(saves.save(s, t), ctx.Err()); err != nil {
				return err
			}
			saved = time.Now()
		}
	}
	if t.dev == nil {
		t.keep(s)
	} else {
		progress.Logf(ctx, "keeping the weights of step %d of %d, which have the best dev loss", t.KeptStep, t.Steps)
	}
	return s.Err()
}

func (t *trainer) checkDivergence(ctx context.Context, s *native.Stream, saves *checkpoints) error {
	state := s.StepState(t.optimiser.state)
	if s.Err() != nil {
		return s.Err()
	}
	if state.Skipped >= maxSkipped {
		return fmt.Errorf("the loss was not finite for %d steps in a row by step %d: lower the learning rate (last good checkpoint: %s)",
			maxSkipped, t.Steps, cmp.Or(saves.latest, "none yet"))
	}
	// A float counts exactly only so far.
	if skipped := t.Steps - int(state.Steps); skipped > t.SkippedSteps && t.Steps < 1<<24 {
		progress.Warnf(ctx, "%d steps had no finite gradient and were skipped", skipped-t.SkippedSteps)
		t.SkippedSteps = skipped
	}
	return nil
}

// validate measures the dev loss, if there is a dev set, and keeps the weights if it is the best yet.
func (t *trainer) validate(ctx context.Context, s *native.Stream) {
	if t.dev == nil {
		return
	}
	t.objective.run(s, t.dev, t.dev.all(), lesson{})
	_, loss := t.objective.takeTotals(s)
	if loss /= float64(t.dev.tokens[1]); !(loss < math.MaxFloat32) {
		loss = math.MaxFloat32 // JSON has no NaN
	}
	if !slices.ContainsFunc(t.Validations, func(v Validation) bool { return v.Loss <= loss }) {
		t.keep(s)
	}
	t.Validations = append(t.Validations, Validation{Step: t.Steps, Tokens: t.Tokens, Loss: loss})
	progress.Logf(ctx, "step %d: dev loss %.4g", t.Steps, loss)
}

func (t *trainer) keep(s *native.Stream) {
	s.Floats(t.optimiser.weights, t.model.weights)
	t.KeptStep = t.Steps
}
