package gonmt

import (
	"cmp"
	"math"

	"github.com/godali/godali/internal/fault"
)

// The optimisers that a [Recipe] can name.
const (
	// Adam updates every weight by Adam.
	Adam = "adam"
	// Muon moves each layer's matrices along their orthogonalised momentum,
	// and leaves embeddings, biases and norms to Adam.
	Muon = "muon"
)

// The schedules of the learning rate that a [Recipe] can name.
const (
	// Linear rises to Rate over the budget's first Warmup share, then falls to 0.
	Linear = "linear"
	// InverseSqrt rises to Rate over WarmupSteps, then falls as 1 / sqrt(step), as in Vaswani et al.
	InverseSqrt = "inverse-sqrt"
	// Constant rises likewise, and stays.
	Constant = "constant"
)

// The measures of the dev set that a [Recipe] can stop on.
const (
	ByLoss = "loss"
	ByBLEU = "bleu"
)

// AutoDropout as [Recipe].Dropout means 0.1, or none if the budget is under three
// passes over the corpus: there is then little to memorise, and dropout only slows learning.
const AutoDropout = -1

// A Recipe is a model's size and how to train it. Start from a [Preset].
// Tokens are target subwords, the end of each sentence included.
type Recipe struct {
	Shape     `json:"shape"` // fine-tuning keeps the base model's
	VocabSize int            `json:"vocab_size"` // where training learns the subwords
	MaxLength int            `json:"max_length"` // pairs with a longer side, in subwords, are left out

	// Tokens is the budget. Without one, training goes on until Patience ends it.
	Tokens int64 `json:"tokens"`
	// MaxPasses, unless 0, cuts the budget to that many passes over a small corpus.
	MaxPasses int `json:"max_passes"`
	// Patience, unless 0, stops training after that many validations without a new best.
	Patience int `json:"patience"`
	// StopOn is what makes one validation better than another: ByLoss (also "") or ByBLEU.
	StopOn string `json:"stop_on,omitempty"`
	// ValidateEvery is in steps. 0 means a tenth of the budget, or without one a pass, within 20 to 1,000 steps.
	ValidateEvery int `json:"validate_every,omitempty"`
	// Average, unless 0, keeps the mean of the weights at that many last validations, if it is no worse than the best.
	Average int `json:"average,omitempty"`
	// Ensemble keeps the best-loss, best-BLEU and last weights, to translate together.
	Ensemble bool `json:"ensemble,omitempty"`
	// Decoding becomes the model's own. Fine-tuning keeps the base's where it is 0.
	Decoding Decoding `json:"decoding,omitzero"`
	// Freeze names, with commas between them, tensors or groups of them that do not change: "encoder,decoder.0".
	Freeze string `json:"freeze,omitempty"`

	BatchTokens int `json:"batch_tokens"`
	// BatchSentences, unless 0, is the size of a batch, and BatchTokens is found from it.
	BatchSentences int `json:"batch_sentences,omitempty"`

	// Schedule is Linear, InverseSqrt or Constant. "" means Linear, or without a budget InverseSqrt.
	Schedule    string  `json:"schedule,omitempty"`
	WarmupSteps int     `json:"warmup_steps,omitempty"` // 0 means 400 for InverseSqrt
	Beta2       float64 `json:"beta2,omitempty"`        // Adam's; 0 means 0.98
	L2          float64 `json:"l2,omitempty"`           // times every weight is added to its gradient; only with Adam

	Optimizer   string  `json:"optimizer"`
	Rate        float64 `json:"rate"`
	Warmup      float64 `json:"warmup"`
	WeightDecay float64 `json:"weight_decay"` // of the layers' matrices
	ClipNorm    float64 `json:"clip_norm"`
	Dropout     float64 `json:"dropout"`
	Smoothing   float64 `json:"label_smoothing"`
	// CopyShare of the pairs get a few rare subwords put into both sides, which teaches a new model to copy.
	CopyShare float64 `json:"copy_share"`
	// Blend is the share of the base's weights in those that fine-tuning writes. New tags stay as trained.
	Blend float64 `json:"blend,omitempty"`
}

// Preset returns a named recipe: "small" (also ""), which two cores train in 10 to 30
// minutes; "tiny", for toy languages and tests; or the papers' "transformer", "lstm" and "kyoto".
func Preset(name string) (Recipe, error) {
	r := Recipe{
		Shape:     Shape{EncoderLayers: 3, DecoderLayers: 3, Width: 256, FeedForward: 1024, Heads: 4},
		VocabSize: 8000, MaxLength: 128,
		Tokens: 6_000_000, MaxPasses: 40, Patience: 5, BatchTokens: 3072,
		Optimizer: Muon, Rate: 0.004, Warmup: 0.05, WeightDecay: 0.05, ClipNorm: 1,
		Dropout: AutoDropout, Smoothing: 0.1, CopyShare: 0.08,
	}
	switch cmp.Or(name, "small") {
	case "small":
	case "tiny":
		r.Shape = Shape{EncoderLayers: 2, DecoderLayers: 2, Width: 64, FeedForward: 256, Heads: 4}
		r.VocabSize, r.Tokens, r.BatchTokens, r.Rate, r.CopyShare = 1000, 400_000, 768, 0.008, 0
	default:
		if r = paperPresets[name]; r == (Recipe{}) {
			return r, fault.Input("unknown preset %q: use small, tiny, transformer, lstm or kyoto", name)
		}
	}
	return r, nil
}

// FineTuning returns the recipe that continues a model which r trained: shorter and gentler.
func (r Recipe) FineTuning() Recipe {
	if r.Tokens == 0 { // the passes are then the budget
		r.Tokens = math.MaxInt64
	}
	r.WarmupSteps /= 10
	r.Tokens /= 4
	r.MaxPasses = 8
	r.Rate /= 2
	r.CopyShare = 0
	return r
}

// WithBudget returns r with a budget of exactly that many tokens, however small the corpus.
func (r Recipe) WithBudget(tokens int64) Recipe {
	r.Tokens, r.MaxPasses = tokens, 0
	return r
}

const (
	maxBatch   = 1 << 24
	maxAverage = 32
)

// Check reports, as bad input, a setting that is out of range.
func (r Recipe) Check() error {
	share := func(x float64) bool { return x >= 0 && float32(x) < 1 }
	positive := func(x float64) bool { return x > 0 && x < math.MaxFloat32 }
	switch {
	case r.MaxLength < 2 || r.MaxLength > maxPositions/2:
		return fault.Input("the longest sentence must be 2 to %d subwords", maxPositions/2)
	case r.Tokens < 0 || r.MaxPasses < 0 || r.Patience < 0:
		return fault.Input("the token budget, the passes and the patience cannot be negative")
	case r.BatchSentences < 0 || r.BatchSentences > maxBatch/maxPositions || r.BatchSentences == 0 && (r.BatchTokens < 1 || r.BatchTokens > maxBatch):
		return fault.Input("a batch must be 1 to %d tokens, or 1 to %d sentences", maxBatch, maxBatch/maxPositions)
	case r.Optimizer != Adam && r.Optimizer != Muon:
		return fault.Input("unknown optimizer %q: use %s or %s", r.Optimizer, Muon, Adam)
	case !positive(r.Rate) || !positive(r.ClipNorm):
		return fault.Input("the learning rate and the clipping norm must be above 0")
	case !share(r.Warmup) || !share(r.WeightDecay) || !share(r.Smoothing) || !share(r.CopyShare) || !share(r.Dropout) && r.Dropout != AutoDropout:
		return fault.Input("warm-up, weight decay, dropout, label smoothing and the copy share must be at least 0 and below 1")
	case !share(r.Blend):
		return fault.Input("the base's share of a blend must be at least 0 and below 1")
	}
	return cmp.Or(r.checkCourse(), r.Decoding.into("").check(), r.check())
}

// checkCourse checks the settings that steer a run.
func (r Recipe) checkCourse() error {
	switch schedule := r.schedule(); {
	case schedule != Linear && schedule != InverseSqrt && schedule != Constant:
		return fault.Input("unknown schedule %q: use %s, %s or %s", r.Schedule, Linear, InverseSqrt, Constant)
	case schedule == Linear && (r.Tokens == 0 || r.WarmupSteps != 0):
		return fault.Input("the linear schedule needs a token budget, and warms up over a share of it, not over steps")
	case r.StopOn != "" && r.StopOn != ByLoss && r.StopOn != ByBLEU:
		return fault.Input("cannot stop on %q: use %s or %s", r.StopOn, ByLoss, ByBLEU)
	case r.WarmupSteps < 0 || r.ValidateEvery < 0:
		return fault.Input("the steps of the warm-up and between validations cannot be negative")
	case r.Average < 0 || r.Average == 1 || r.Average > maxAverage:
		return fault.Input("an average must be of 2 to %d checkpoints", maxAverage)
	case r.Average > 0 && r.Ensemble:
		return fault.Input("a model is either an average or an ensemble of its checkpoints")
	case !(r.Beta2 >= 0 && float32(r.Beta2) < 1 && r.L2 >= 0 && r.L2 < 1):
		return fault.Input("beta2 and the L2 penalty must be at least 0 and below 1")
	case r.L2 > 0 && r.Optimizer != Adam:
		return fault.Input("only %s takes an L2 penalty", Adam)
	}
	return nil
}

func (r Recipe) schedule() string {
	if r.Tokens == 0 {
		return cmp.Or(r.Schedule, InverseSqrt)
	}
	return cmp.Or(r.Schedule, Linear)
}

// fitted settles what depends on the corpus, a pass over which has that many pairs and target tokens.
func (r Recipe) fitted(pairs int, corpusTokens int64) Recipe {
	if r.BatchSentences = min(r.BatchSentences, pairs); r.BatchSentences > 0 {
		r.BatchTokens = int(int64(r.BatchSentences) * corpusTokens / int64(pairs))
	}
	if r.MaxPasses > 0 {
		r.Tokens = min(r.Tokens, int64(r.MaxPasses)*corpusTokens)
	}
	r.BatchTokens = int(min(int64(r.BatchTokens), corpusTokens))
	steps := cmp.Or(r.Tokens/10, corpusTokens) / int64(r.BatchTokens)
	r.StopOn, r.ValidateEvery = cmp.Or(r.StopOn, ByLoss), cmp.Or(r.ValidateEvery, int(min(max(steps, 20), 1000)))
	if r.Dropout == AutoDropout {
		r.Dropout = 0.1
		if r.Tokens > 0 && r.Tokens < 3*corpusTokens {
			r.Dropout = 0
		}
	}
	return r
}

// rate is the learning rate of a step, counted from 1, whose middle comes after that many tokens.
func (r Recipe) rate(step int, tokens int64) float64 {
	switch r.schedule() {
	case InverseSqrt:
		x := float64(step) / float64(cmp.Or(r.WarmupSteps, 400))
		return r.Rate * min(x, 1/math.Sqrt(x))
	case Constant:
		return r.Rate * min(float64(step)/float64(max(r.WarmupSteps, 1)), 1)
	}
	x := float64(tokens) / float64(r.Tokens)
	if x < r.Warmup {
		return r.Rate * x / r.Warmup
	}
	return r.Rate * max(0, 1-x) / (1 - r.Warmup)
}
