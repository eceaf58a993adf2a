package gonmt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/resume"
	"github.com/godali/godali/native"
)

// reportSteps is how often the host waits for the device, to show the loss and look for divergence.
const reportSteps = 10

// A trainer is one run of the training loop.
type trainer struct {
	Summary                        // so far
	dealt     int64                // pairs
	validated int                  // the step whose weights were last validated
	kept      map[string][]float32 // weights that may yet be wanted
	model     *folder              // with the weights that it starts from, and at last with the result
	base      *folder              // where the result is blended with it
	sampler   sampler
	devs      []devSet // the first decides
	log       eventLog
	ranks     *native.Ranks

	plan      *native.Buffer
	objective *objective
	optimiser *optimiser
}

// planMemory reserves room for a whole batch, or else for the largest part of one that fits.
// ratio is the corpus's target tokens for each source token.
func (t *trainer) planMemory(info native.Info, working native.Type, ratio float64) error {
	r := t.Recipe
	room := min(info.Memory/4*3, info.FreeMemory/10*9) // a card may be shared
	var beside native.Buffer                           // what validation and checkpoints take of the same memory
	if info.Card == nil {
		beside.Matrix(native.F32, len(t.keptNames())+3, t.model.layout.size)
	}
	if info.Card == nil && t.base != nil {
		beside.Matrix(native.F32, 1, t.model.layout.size)
	}
	if slices.Contains(r.measures(), ByBLEU) {
		planNetwork(&beside, t.model.layout, working, false)
	}
	rows := int(float64(r.BatchTokens) * max(1, min(1.15/ratio, 2)))
	if r.BatchSentences > 0 { // such batches vary in size
		rows += rows / 4
	}
	if t.ranks != nil { // a part may be a sentence over its share
		rows = min(rows, rows/t.ranks.Place().Size+r.MaxLength)
	}
	for ; ; rows /= 2 {
		t.plan = &native.Buffer{}
		n := planNetwork(t.plan, t.model.layout, working, true)
		n.recorded = info.Graphs
		t.optimiser = planOptimiser(t.plan, n, r)
		t.objective = planObjective(t.plan, n, rows, r.MaxLength+t.model.tagRoom(), info.TileBytes)
		t.objective.smoothing, t.objective.start = float32(r.Smoothing), t.model.subwords.special().start
		switch need := t.plan.Bytes() + beside.Bytes(); {
		case need <= room:
			return nil
		case rows <= r.MaxLength:
			return fault.Input("training this model needs %d MiB, and only %d of the %d MiB of %s can be spared",
				need>>20, room>>20, info.Memory>>20, info.Name)
		}
	}
}

// step learns from the next batch, and returns the rate that it used and whether any rank's ctx is cancelled.
// It does not wait for the device.
func (t *trainer) step(ctx context.Context, s *native.Stream) (rate float64, stop bool) {
	defer s.Range("training step")()
	r := t.Recipe
	pairs, tokens := t.sampler.batch(t.dealt, r)
	t.Steps++
	t.objective.run(s, t.sampler.data, t.ownPart(pairs, tokens), lesson{
		weight: 1 / float32(tokens), dropout: float32(r.Dropout), key: hash(t.Seed, uint64(t.Steps)), summed: t.ranks != nil,
	})
	stop = t.finishSums(ctx, s)
	middle := t.Tokens + int64(tokens)/2
	if r.Tokens > 0 { // of the part that lies within the budget, so that even a single step has a rate
		middle = (t.Tokens + min(t.Tokens+int64(tokens), r.Tokens)) / 2
	}
	rate = r.rate(t.Steps, middle)
	t.optimiser.step(s, rate)
	t.dealt += int64(len(pairs))
	t.Tokens += int64(tokens)
	return rate, stop
}

func (t *trainer) spent() bool { return t.Recipe.Tokens > 0 && t.Tokens >= t.Recipe.Tokens }

// train runs until the budget is spent or patience runs out, and leaves the result in t.model.
func (t *trainer) train(ctx context.Context, device *native.Device, saves *checkpoints) error {
	defer (&Model{device: device}).free(t.plan)
	err := device.Run(func(s *native.Stream) error {
		s.Alloc(t.plan)
		t.optimiser.load(s, t.model.weights)
		return t.restore(ctx, s, saves)
	})
	t.model.weights = nil
	t.log.write("start", startEvent{logVersion, t.Summary})
	task := progress.Start(ctx, "train", t.Recipe.Tokens, "tokens")
	defer task.Done()
	task.Resume(t.Tokens)

	for saved := time.Now(); err == nil; {
		if t.validationDue() {
			if err := t.validateOnLeader(ctx, device); err != nil {
				return err
			}
		}
		over, stop, failed := t.decide(ctx)
		switch {
		case failed != nil:
			return failed
		case stop != nil: // no rank leaves before the checkpoint is whole
			return cmp.Or(t.ranks.Agree(t.save(device, saves)), stop)
		case !over && time.Since(saved) > 2*resume.Every:
			if err := t.save(device, saves); err != nil {
				return err
			}
			saved = time.Now()
		case over && !t.ranks.Leads():
			return nil
		case over: // what is left is short, and is not interrupted
			return t.choose(context.WithoutCancel(ctx), device)
		}
		err = device.Run(func(s *native.Stream) error { return t.advance(ctx, s, task, saves) })
	}
	return err
}

// advance takes steps until a report or a validation is due, or ctx is cancelled.
func (t *trainer) advance(ctx context.Context, s *native.Stream, task *progress.Task, saves *checkpoints) error {
	before, rate := t.Tokens, 0.0
	for due := false; !due; {
		tokens, stop := t.Tokens, false
		rate, stop = t.step(ctx, s)
		task.Add(t.Tokens - tokens)
		due = t.Steps == 1 || t.Steps%reportSteps == 0 || t.validationDue() || stop || s.Err() != nil
	}
	s.Sum(t.objective.totals, false)
	smoothed, loss := t.objective.takeTotals(s)
	smoothed, loss = smoothed/float64(t.Tokens-before), loss/float64(t.Tokens-before)
	task.Note(fmt.Sprintf("loss %.3f", loss))
	state := s.StepState(t.optimiser.state)
	if s.Err() != nil {
		return s.Err()
	}
	err := t.checkDivergence(ctx, state, saves)
	t.log.write("step", stepEvent{
		t.Steps, t.Tokens, jsonNumber(loss), jsonNumber(smoothed), rate, jsonNumber(float64(state.Norm)), t.SkippedSteps,
	})
	return err
}

func (t *trainer) checkDivergence(ctx context.Context, state native.StepState, saves *checkpoints) error {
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
