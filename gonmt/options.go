package gonmt

import (
	"cmp"
	"io"
	"iter"
	"slices"

	"github.com/godali/godali/internal/fault"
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
