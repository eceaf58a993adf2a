// Package gonmt trains Transformer translation models and translates with them.
// Text goes in and comes out raw: a model folder carries its own tokeniser.
package gonmt

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"runtime"
	"strings"
	"time"

	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
)

// TrainOptions say what to train, and on what.
type TrainOptions struct {
	Langs [2]string // source and target
	// Train yields (source, target) sentences. It is ranged over once, or twice if subwords are learnt from it.
	Train iter.Seq2[[2]string, error]
	// Dev, if not nil, picks the weights that are kept and lets training stop early.
	Dev iter.Seq2[[2]string, error]
	// Base is a model folder to fine-tune, with its own shape and subwords. Empty starts from nothing.
	Base string
	// Tokenizer is a file of subwords for a new model. Empty learns them from Train.
	Tokenizer string
	Recipe    Recipe
	Precision string // "auto" (also ""), "fp32" or "bf16"
	Seed      uint64
	// Out is the model folder to write. Until it is, checkpoints stand in Out + ".checkpoints".
	Out string
}

// A Summary records how a model was trained.
type Summary struct {
	Recipe       Recipe       `json:"recipe"` // as fitted to the corpus
	Seed         uint64       `json:"seed"`
	Device       string       `json:"device"`
	Precision    string       `json:"precision"` // of activations
	Products     string       `json:"products"`  // fp32, bf16 or int16
	Pairs        int          `json:"pairs"`
	SkippedPairs int          `json:"skipped_pairs"` // blank or over-long
	Steps        int          `json:"steps"`
	SkippedSteps int          `json:"skipped_steps"` // with a non-finite gradient
	Tokens       int64        `json:"tokens"`
	KeptStep     int          `json:"kept_step"` // whose weights the model has
	Validations  []Validation `json:"validations,omitempty"`
	// Seconds is the time that this call spent in the loop. It is left out of the model folder,
	// which is the same on every run.
	Seconds float64 `json:"seconds,omitempty"`
}

// A Validation is the loss on the dev set after a step: unsmoothed, in nats a token.
type Validation struct {
	Step   int     `json:"step"`
	Tokens int64   `json:"tokens"`
	Loss   float64 `json:"loss"`
}

// Train trains or fine-tunes a model and writes it to o.Out. When ctx is cancelled it saves a
// checkpoint, from which a call with the same options goes on to the very same model.
func Train(ctx context.Context, device *native.Device, o TrainOptions) (*Summary, error) {
	if o.Train == nil || o.Out == "" {
		return nil, fault.Input("training needs sentence pairs and a folder to write")
	}
	if err := o.Recipe.Check(); err != nil {
		return nil, err
	}
	if o.Recipe.Tokens == 0 && (o.Dev == nil || o.Recipe.Patience == 0) {
		return nil, fault.Input("without a token budget only early stopping ends training, and it needs a dev set and patience")
	}
	working, err := workingType(device, o.Precision)
	if err != nil {
		return nil, err
	}
	if err := checkDestination(o.Out); err != nil {
		return nil, err
	}
	saves, err := openCheckpoints(o.Out)
	if err != nil {
		return nil, err
	}
	defer saves.close()

	model, err := startingModel(ctx, o)
	if err != nil {
		return nil, err
	}
	t, err := newTrainer(ctx, device.Info(), working, model, o)
	if err != nil {
		return nil, err
	}
	saves.key = t.key()
	start := time.Now()
	if err := device.Run(func(s *native.Stream) error { return t.train(ctx, s, saves) }); err != nil {
		return nil, err
	}
	elapsed := time.Since(start)
	model.Training = &t.Summary
	if err := model.write(o.Out); err != nil {
		return nil, err
	}
	saves.keepLatest(0)
	summary := t.Summary
	summary.Seconds = elapsed.Seconds()
	return &summary, nil
}

// startingModel is the base model, or a new one with random weights.
func startingModel(ctx context.Context, o TrainOptions) (f *folder, err error) {
	if o.Base != "" {
		if o.Tokenizer != "" {
			return nil, fault.Input("a base model keeps its own subwords, so no tokeniser can be given with it")
		}
		if f, err = readFolder(o.Base); err == nil && f.Langs != o.Langs {
			err = fault.Input("%s translates %s, not %s", o.Base, strings.Join(f.Langs[:], "-"), strings.Join(o.Langs[:], "-"))
		}
		return f, err
	}
	var subwords bpeTokenizer
	switch {
	case o.Tokenizer == "":
		subwords, err = learnBPE(ctx, o.Train, o.Recipe.VocabSize, o.Recipe.SeparateVocabularies)
	case o.Recipe.SeparateVocabularies:
		// Each side has its own embeddings, and a copy of the subwords.
		if subwords[sourceSide], err = bpe.Load(o.Tokenizer); err == nil {
			subwords[targetSide], err = bpe.Load(o.Tokenizer)
		}
	default:
		subwords[sourceSide], err = bpe.Load(o.Tokenizer)
		subwords[targetSide] = subwords[sourceSide]
	}
	if err != nil {
		return nil, err
	}
	return newFolder(Config{Langs: o.Langs, Shape: o.Recipe.Shape, Tokenizer: bpeKind}, subwords), nil
}

// newTrainer reads the corpora and plans the device's memory.
func newTrainer(ctx context.Context, info native.Info, working native.Type, model *folder, o TrainOptions) (*trainer, error) {
	read := func(name string, pairs corpus.Pairs) (*dataset, error) {
		data, err := readDataset(ctx, pairs, model.subwords, o.Recipe.MaxLength)
		if err != nil {
			return nil, err
		}
		report := fmt.Sprintf("%d pairs; %d left out as blank or over %d subwords", data.len(), data.skipped, o.Recipe.MaxLength)
		if data.len() == 0 {
			return nil, fault.Input("the %s corpus has %s", name, report)
		}
		progress.Logf(ctx, "%s corpus: %s", name, report)
		return data, nil
	}
	t := &trainer{model: model}
	var err error
	if o.Dev != nil {
		if t.dev, err = read("dev", o.Dev); err != nil {
			return nil, err
		}
	}
	data, err := read("training", o.Train)
	if err != nil {
		return nil, err
	}
	if o.Recipe.CopyShare > 0 && (model.Tokenizer != bpeKind || model.Shape.SeparateVocabularies) {
		progress.Logf(ctx, "copying is not taught: that needs godali's own subwords, shared by both languages")
		o.Recipe.CopyShare = 0
	}
	if o.Recipe.CopyShare > 0 {
		data = data.withRareSubwords(o.Recipe.CopyShare, model.Vocabulary, bpe.EOS+1, o.Recipe.MaxLength, o.Seed)
	}
	t.sampler = sampler{data: data, seed: o.Seed}
	t.Summary = Summary{
		Recipe: o.Recipe.fitted(data.tokens[1]), Seed: o.Seed, Pairs: data.len(), SkippedPairs: data.skipped,
		Device: info.Device, Precision: working.String(), Products: working.String(),
	}
	t.Recipe.Shape, t.Recipe.VocabSize = model.Shape, model.Vocabulary
	if working == native.BF16 {
		t.Products = info.Products
	}
	ratio := float64(data.tokens[1]) / float64(data.tokens[0])
	model.MaxLength, model.LengthRatio = max(model.MaxLength, o.Recipe.MaxLength), max(model.LengthRatio, ratio)
	if err := t.planMemory(info, working, ratio); err != nil {
		return nil, err
	}
	if model.weights == nil {
		model.weights = model.layout.randomWeights(o.Seed)
	}
	runtime.GC() // the corpus was grown by doubling, and training makes too little garbage to collect it
	return t, nil
}

// key names everything that a checkpoint's future depends on, except the device and its precision.
func (t *trainer) key() string {
	h := sha256.New()
	_, _ = fmt.Fprintf(h, "%+v %d", t.Recipe, t.Seed) // a hash never fails
	digest(h, t.model.weights)
	digest(h, t.sampler.data.ids)
	if t.dev != nil {
		digest(h, t.dev.ids)
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}
