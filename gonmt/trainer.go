package gonmt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/godali/godali/internal/bpe"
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

// newTrainer reads the corpora and plans the device's memory.
func newTrainer(ctx context.Context, device *native.Device, working native.Type, base *folder, o TrainOptions) (*trainer, error) {
	info := device.Info()
	model := base.grown(base.withDomains(o), o.Seed)
	if err := model.layout.freeze(o.Recipe.Freeze); err != nil {
		return nil, err
	}
	t := &trainer{model: model, validated: -1, kept: map[string][]float32{}, ranks: device.Ranks()}
	if o.Recipe.Blend > 0 {
		t.base = base
	}
	if err := t.readDevs(ctx, o); err != nil {
		return nil, err
	}
	data, portions := new(dataset), []portion(nil)
	for _, c := range o.corpora() {
		first := data.len()
		if err := data.read(ctx, c, model, o.Recipe.MaxLength); err != nil {
			return nil, err
		}
		pairs := data.len() - first
		portions = append(portions, portion{first, pairs, int(math.Ceil(cmp.Or(c.Weight, 1) * float64(pairs)))})
	}
	if o.Recipe.CopyShare > 0 && (model.Imported() || model.Shape.SeparateVocabularies) {
		progress.Logf(ctx, "copying is not taught: that needs godali's own subwords, shared by both languages")
		o.Recipe.CopyShare = 0
	}
	if o.Recipe.CopyShare > 0 {
		data = data.withRareSubwords(o.Recipe.CopyShare, model.Vocabulary, bpe.EOS+1, o.Recipe.MaxLength, o.Seed)
	}
	t.sampler = sampler{data: data, portions: portions, seed: o.Seed}
	t.Summary = Summary{
		Recipe: o.Recipe.fitted(t.sampler.size()), Seed: o.Seed, Pairs: data.len(), SkippedPairs: data.skipped,
		Device: info.Device, Precision: working.String(), Products: working.String(),
	}
	t.Recipe.Shape, t.Recipe.VocabSize = model.Shape, model.Vocabulary
	decoding := o.Recipe.Decoding.into(o.Langs[targetSide])
	model.Decoding = Decoding{Beam: cmp.Or(decoding.Beam, model.Decoding.Beam), LengthCap: cmp.Or(decoding.LengthCap, model.Decoding.LengthCap)}
	t.Recipe.Decoding = model.Decoding
	if working == native.BF16 {
		t.Products = info.Products
	}
	ratio := float64(data.tokens[1]) / float64(data.tokens[0])
	model.MaxLength, model.LengthRatio = max(model.MaxLength, o.Recipe.MaxLength), max(model.LengthRatio, ratio)
	sourceRows := data.size - data.tokens[targetSide] // with the tags
	if err := t.planMemory(info, working, float64(data.tokens[targetSide])/float64(sourceRows)); err != nil {
		return nil, err
	}
	if model.weights == nil {
		model.weights = model.layout.randomWeights(o.Seed)
	}
	runtime.GC() // training makes too little garbage to collect that of reading
	return t, nil
}

// key names everything that a checkpoint's future depends on, except the device and its precision.
func (t *trainer) key() string {
	h := sha256.New()
	_, _ = fmt.Fprintf(h, "%+v %d %v %q", t.Recipe, t.Seed, t.sampler.portions, t.model.Domains) // a hash never fails
	digest(h, t.model.weights)
	digest(h, t.sampler.data.ids()...)
	for _, dev := range t.devs {
		for _, text := range dev.text {
			_, _ = fmt.Fprintf(h, "%q %q%s", dev.name, text.pairs, text.domain)
		}
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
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
	defer free(device, t.plan)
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
