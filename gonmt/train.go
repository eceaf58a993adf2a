// Package gonmt trains Transformer and LSTM translation models and translates with them.
// Text goes in and comes out raw: a model folder carries its own tokeniser.
package gonmt

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/ranks"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/native"
)

// A Summary records how a model was trained.
type Summary struct {
	Recipe       Recipe       `json:"recipe"` // as fitted to the corpus
	Seed         uint64       `json:"seed"`
	Device       string       `json:"device"`
	Precision    string       `json:"precision"`       // of activations
	Products     string       `json:"products"`        // fp32, bf16, int16 or int15
	Ranks        int          `json:"ranks,omitempty"` // where several shared the batches
	Pairs        int          `json:"pairs"`
	SkippedPairs int          `json:"skipped_pairs"` // blank or over-long
	Steps        int          `json:"steps"`
	SkippedSteps int          `json:"skipped_steps"` // with a non-finite gradient
	Tokens       int64        `json:"tokens"`
	KeptStep     int          `json:"kept_step"` // whose weights the model has
	Validations  []Validation `json:"validations,omitempty"`
	// Mean scores the mean of the last checkpoints, and Averaged counts them if that is what was kept.
	Mean     *Validation `json:"mean,omitempty"`
	Averaged int         `json:"averaged,omitempty"`
	// Blended scores the weights after [Recipe].Blend.
	Blended *Validation `json:"blended,omitempty"`
	// Seconds is the time that this call spent in the loop. It is left out of the model folder,
	// which is the same on every run.
	Seconds float64 `json:"seconds,omitempty"`
}

// Train trains or fine-tunes a model and writes it to o.Out. When ctx is cancelled it saves a
// checkpoint, from which a call with the same options goes on to the very same model.
//
// On a device that was opened with ranks, every rank calls it with the same options, and they share out each
// batch. Only rank 0 writes, logs and reports progress. All return the same summary, or the same failure.
func Train(ctx context.Context, device *native.Device, o TrainOptions) (*Summary, error) {
	group := device.Ranks()
	if !group.Leads() {
		ctx, o.Log = progress.With(ctx, io.Discard), nil
	}
	summary, err := trainRank(ctx, device, o)
	if group == nil {
		return summary, err
	} else if err := group.Agree(err); err != nil {
		return nil, err
	}
	return ranks.Share(group, summary, 0)
}

// trainRank is one rank's part of Train. Only rank 0 has a summary.
func trainRank(ctx context.Context, device *native.Device, o TrainOptions) (*Summary, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	working, err := workingType(device, o.Precision)
	if err != nil {
		return nil, err
	}
	group, saves := device.Ranks(), new(checkpoints)
	if group.Leads() {
		if err := checkDestination(o.Out); err != nil {
			return nil, err
		}
		var release func()
		if saves.dir, release, err = atomicfile.Claim(ctx, o.Out, CheckpointsSuffix); err != nil {
			return nil, err
		}
		defer release()
	}
	if err := group.Agree(nil); err != nil { // the others hear of a refusal before they read
		return nil, err
	}

	base, err := startingModel(ctx, o)
	if err != nil {
		return nil, err
	}
	t, err := newTrainer(ctx, device, working, base, o)
	if err != nil {
		return nil, err
	}
	saves.key = t.key()
	if err := t.checkRanks(saves.key); err != nil {
		return nil, err
	}
	start := time.Now()
	t.log = eventLog{to: o.Log, start: start}
	if err := t.train(ctx, device, saves); err != nil || !group.Leads() {
		return nil, err
	}
	elapsed := time.Since(start)
	t.model.Training = &t.Summary
	if err := t.model.write(o.Out); err != nil {
		return nil, err
	}
	if !o.KeepCheckpoints {
		saves.keepOnly()
	}
	summary := t.Summary
	summary.Seconds = elapsed.Seconds()
	t.log.write("end", summary)
	return &summary, t.log.err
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
		var all []corpus.Pairs
		for _, c := range o.corpora() {
			all = append(all, c.Pairs)
		}
		subwords, err = learnBPE(ctx, seq.Concat(all...), o.Recipe.VocabSize, o.Recipe.SeparateVocabularies)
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
