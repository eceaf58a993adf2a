// Package gonmt trains Transformer and LSTM translation models and translates with them.
// Text goes in and comes out raw: a model folder carries its own tokeniser.
package gonmt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"iter"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/ranks"
	"github.com/godali/godali/native"
)

// TrainOptions say what to train, and on what.
type TrainOptions struct {
	Langs [2]string // source and target
	// Train yields (source, target) sentences. It is ranged over once, and up to twice more if subwords are learnt from it.
	Train iter.Seq2[[2]string, error]
	// Mix holds corpora to train on beside Train, which has weight 1, or in its place.
	Mix []Corpus
	// Dev, if not nil, picks the weights that are kept and lets training stop early.
	Dev iter.Seq2[[2]string, error]
	// DevMix holds corpora that are joined with Dev, or in its place, into that one dev set. Their weights are not used.
	DevMix []Corpus
	// Watch holds more dev sets, which are scored beside Dev and decide nothing. They show what is being forgotten.
	Watch []Corpus
	// Domain is the tag that the model gives a sentence by default: one of Mix's or the base's, or "" for none.
	// Train and Dev are never tagged.
	Domain string
	// Base is a model folder to fine-tune, with its own shape and subwords. Empty starts from nothing.
	Base string
	// Tokenizer is a file of subwords for a new model. Empty learns them from Train.
	Tokenizer string
	Recipe    Recipe
	Precision string // "auto" (also ""), "fp32" or "bf16"
	Seed      uint64
	// Out is the model folder to write. Until it is, checkpoints stand in Out + ".checkpoints".
	Out string
	// KeepCheckpoints leaves them to the caller, who may have more to record before the work is safe.
	KeepCheckpoints bool
	// Log, if not nil, gets a JSON object a line as training goes.
	Log io.Writer
}

// A Corpus is sentence pairs with a name for reports.
type Corpus struct {
	Name  string
	Pairs iter.Seq2[[2]string, error]
	// Weight is how often a pass of training shows each pair; a fraction is drawn anew for each pass. 0 means 1.
	Weight float64
	// Domain, unless empty, starts each source sentence with the reserved token <2Domain>. See [CheckDomain].
	Domain string
}

const maxWeight = 1000

func (o TrainOptions) corpora() []Corpus {
	if o.Train == nil {
		return o.Mix
	}
	return append([]Corpus{{Name: "training", Pairs: o.Train}}, o.Mix...)
}

func (o TrainOptions) devCorpora() []Corpus {
	if o.Dev == nil {
		return o.DevMix
	}
	return append([]Corpus{{Name: "dev", Pairs: o.Dev}}, o.DevMix...)
}

func (o TrainOptions) allPairs(yield func([2]string, error) bool) {
	for _, c := range o.corpora() {
		for pair, err := range c.Pairs {
			if !yield(pair, err) || err != nil {
				return
			}
		}
	}
}

func (o TrainOptions) check() error {
	r, noDev := o.Recipe, len(o.devCorpora()) == 0
	switch {
	case len(o.corpora()) == 0 || o.Out == "" || slices.ContainsFunc(slices.Concat(o.Mix, o.DevMix, o.Watch), func(c Corpus) bool { return c.Pairs == nil }):
		return fault.Input("training needs sentence pairs and a folder to write")
	case slices.ContainsFunc(o.Mix, func(c Corpus) bool { return !(c.Weight >= 0 && c.Weight <= maxWeight) }):
		return fault.Input("a corpus's weight must be above 0 and at most %d", maxWeight)
	case r.Tokens == 0 && (noDev || r.Patience == 0):
		return fault.Input("without a token budget only early stopping ends training, and it needs a dev set and patience")
	case noDev && (len(r.measures()) > 1 || len(o.Watch) > 0):
		return fault.Input("stopping on BLEU, keeping an ensemble and watching other dev sets each need a dev set")
	case r.Blend > 0 && o.Base == "":
		return fault.Input("blending needs a base model to fine-tune")
	}
	for i, c := range o.Watch {
		if slices.ContainsFunc(o.Watch[:i], func(other Corpus) bool { return other.Name == c.Name }) {
			return fault.Input("two dev sets are named %q", c.Name)
		}
	}
	return cmp.Or(r.Check(), o.checkDomains())
}

// checkDomains refuses bad names, and tags that neither the base nor the training corpora have.
func (o TrainOptions) checkDomains() (err error) {
	var c Config
	if o.Base != "" {
		if c, err = ReadConfig(o.Base); err != nil {
			return err
		}
	}
	c = c.withDomains(o)
	for _, dev := range slices.Concat(o.DevMix, o.Watch) {
		if _, err := c.tag(dev.Domain); err != nil {
			return fault.Input("the dev corpus %s: %w", dev.Name, err)
		}
	}
	return c.checkDomains()
}

// A Summary records how a model was trained.
type Summary struct {
	Recipe       Recipe       `json:"recipe"` // as fitted to the corpus
	Seed         uint64       `json:"seed"`
	Device       string       `json:"device"`
	Precision    string       `json:"precision"`       // of activations
	Products     string       `json:"products"`        // fp32, bf16 or int16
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
		subwords, err = learnBPE(ctx, o.allPairs, o.Recipe.VocabSize, o.Recipe.SeparateVocabularies)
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

// readDevs reads the dev set that decides, and those that are watched.
func (t *trainer) readDevs(ctx context.Context, o TrainOptions) error {
	if len(o.devCorpora()) == 0 {
		return nil
	}
	err := t.readDev(ctx, "dev", o.devCorpora(), o.Recipe.MaxLength)
	for _, c := range o.Watch {
		if err == nil {
			err = t.readDev(ctx, c.Name, []Corpus{c}, o.Recipe.MaxLength)
		}
	}
	return err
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
