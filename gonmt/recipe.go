package gonmt

import (
	"cmp"
	"math"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/native"
)

// A Shape is the form and size of a model.
type Shape struct {
	EncoderLayers int `json:"encoder_layers"`
	DecoderLayers int `json:"decoder_layers"`
	Width         int `json:"width"`
	FeedForward   int `json:"feed_forward"`
	Heads         int `json:"heads"`

	PostNorm   bool `json:"post_norm,omitempty"`   // each sublayer ends in its norm, and the stacks have no last one
	Swish      bool `json:"swish,omitempty"`       // in place of ReLU
	OutputBias bool `json:"output_bias,omitempty"` // on the logits

	// SeparateVocabularies gives the source its own ids and embeddings.
	SeparateVocabularies bool `json:"separate_vocabularies,omitempty"`
}

// The optimisers that a [Recipe] can name.
const (
	// Adam updates every weight by Adam.
	Adam = "adam"
	// Muon moves each layer's matrices along their orthogonalised momentum,
	// and leaves embeddings, biases and norms to Adam.
	Muon = "muon"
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

	// Tokens is the budget. The rate rises to Rate over its first Warmup share, then falls linearly to 0.
	// With no budget, the rate rises for 400 steps and falls as 1 / sqrt(step) until Patience ends the run.
	Tokens int64 `json:"tokens"`
	// MaxPasses, unless 0, cuts the budget to that many passes over a small corpus.
	MaxPasses int `json:"max_passes"`
	// Patience, unless 0, stops training after that many validations without a new best loss.
	Patience    int `json:"patience"`
	BatchTokens int `json:"batch_tokens"`

	Optimizer   string  `json:"optimizer"`
	Rate        float64 `json:"rate"`
	Warmup      float64 `json:"warmup"`
	WeightDecay float64 `json:"weight_decay"` // of the layers' matrices
	ClipNorm    float64 `json:"clip_norm"`
	Dropout     float64 `json:"dropout"`
	Smoothing   float64 `json:"label_smoothing"`
	// CopyShare of the pairs get a few rare subwords put into both sides, which teaches a new model to copy.
	CopyShare float64 `json:"copy_share"`
}

// Preset returns a named recipe: "small" (also ""), which two cores train in about half
// an hour, or "tiny", for toy languages and tests.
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
		return Recipe{}, fault.Input("unknown preset %q: use small or tiny", name)
	}
	return r, nil
}

// FineTuning returns the recipe that continues a model which r trained: shorter and gentler.
func (r Recipe) FineTuning() Recipe {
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
	maxPositions = 1024 // of a sentence, in subwords
	maxLayers    = 64
	maxWidth     = 1 << 15
	maxBatch     = 1 << 24
)

func (s Shape) check() error {
	switch {
	case min(s.EncoderLayers, s.DecoderLayers) < 1 || max(s.EncoderLayers, s.DecoderLayers) > maxLayers:
		return fault.Input("encoder and decoder must each have 1 to %d layers", maxLayers)
	case min(s.Width, s.FeedForward) < 8 || max(s.Width, s.FeedForward) > maxWidth || s.FeedForward%8 != 0:
		return fault.Input("widths must be multiples of 8, at most %d", maxWidth)
	case s.Heads < 1 || s.Heads > s.Width || s.Width%(8*s.Heads) != 0 || s.Width/s.Heads > native.MaxHeadWidth:
		return fault.Input("%d heads over width %d: a head's width must be a multiple of 8, at most %d",
			s.Heads, s.Width, native.MaxHeadWidth)
	}
	return nil
}

// Check reports, as bad input, a setting that is out of range.
func (r Recipe) Check() error {
	share := func(x float64) bool { return x >= 0 && float32(x) < 1 }
	positive := func(x float64) bool { return x > 0 && x < math.MaxFloat32 }
	switch {
	case r.MaxLength < 2 || r.MaxLength > maxPositions/2:
		return fault.Input("the longest sentence must be 2 to %d subwords", maxPositions/2)
	case r.Tokens < 0 || r.MaxPasses < 0 || r.Patience < 0:
		return fault.Input("the token budget, the passes and the patience cannot be negative")
	case r.BatchTokens < 1 || r.BatchTokens > maxBatch:
		return fault.Input("a batch must be 1 to %d tokens", maxBatch)
	case r.Optimizer != Adam && r.Optimizer != Muon:
		return fault.Input("unknown optimizer %q: use %s or %s", r.Optimizer, Muon, Adam)
	case !positive(r.Rate) || !positive(r.ClipNorm):
		return fault.Input("the learning rate and the clipping norm must be above 0")
	case !share(r.Warmup) || !share(r.WeightDecay) || !share(r.Smoothing) || !share(r.CopyShare) || !share(r.Dropout) && r.Dropout != AutoDropout:
		return fault.Input("warm-up, weight decay, dropout, label smoothing and the copy share must be at least 0 and below 1")
	}
	return r.check()
}

// fitted settles what depends on the corpus, which has that many target tokens.
func (r Recipe) fitted(corpusTokens int64) Recipe {
	if r.MaxPasses > 0 {
		r.Tokens = min(r.Tokens, int64(r.MaxPasses)*corpusTokens)
	}
	r.BatchTokens = int(min(int64(r.BatchTokens), corpusTokens))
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
	if r.Tokens == 0 {
		x := float64(step) / 400
		return r.Rate * min(x, 1/math.Sqrt(x))
	}
	x := float64(tokens) / float64(r.Tokens)
	if x < r.Warmup {
		return r.Rate * x / r.Warmup
	}
	return r.Rate * max(0, 1-x) / (1 - r.Warmup)
}

// validationSteps is the number of steps between validations: a tenth of the budget,
// or without one a pass over the corpus, and at most 1,000.
func (r Recipe) validationSteps(corpusTokens int64) int {
	steps := cmp.Or(r.Tokens/10, corpusTokens) / int64(r.BatchTokens)
	return int(min(max(steps, 20), 1000))
}
