package adapt

import (
	"cmp"

	"github.com/godali/godali/adapt/engine"
	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/lexind/embed"
)

// Options say what to adapt, and how. They need Langs, Out, Train or Base, and Mono or InDomain.
// An option that the method does not use is refused.
//
// A corpus is a prefix (data/train finds train.de and train.en, plain, .gz or .zst), two paths
// joined by a comma, or one TSV or TMX file. Monolingual text takes the first two forms;
// its two files are unrelated, and one may be absent.
type Options struct {
	Langs     [2]string `json:"langs"`                // source and target
	Train     string    `json:"train"`                // out-of-domain corpus; without it, Base's translations of the source text stand in
	Dev       string    `json:"dev,omitempty"`        // out-of-domain corpus that validates the base model, and is scored
	Base      string    `json:"base,omitempty"`       // model folder to adapt; empty trains one on Train
	Reverse   string    `json:"reverse,omitempty"`    // model folder that back-translates; likewise
	Mono      string    `json:"mono"`                 // the domain's monolingual text
	ExtraMono []string  `json:"extra_mono,omitempty"` // more text for subwords and word vectors
	// InDomain holds corpora, each perhaps after "NAME=". The first is of the domain to adapt to.
	// Any others join it in the mixed and multi-domain methods.
	InDomain []string `json:"in_domain,omitempty"`
	// InDomainDev holds the corpora that pick those methods' weights, named likewise; no name means the first domain.
	// A domain without one gives up a tenth of its pairs, at most 1,000.
	InDomainDev []string `json:"in_domain_dev,omitempty"`
	Tests       []string `json:"tests,omitempty"`    // corpora to score before and after
	Lexicon     string   `json:"lexicon,omitempty"`  // file of word pairs that replaces induction
	Glossary    string   `json:"glossary,omitempty"` // file of terms and phrases that win over the lexicon

	// Method is one or more names joined by "+", as in "dali+bt". docs/adapt.md lists them, and says what "" means.
	Method       string  `json:"method"`
	Rounds       int     `json:"rounds,omitempty"`        // of iterated back-translation; 0 means 2
	MixRatio     float64 `json:"mix_ratio,omitempty"`     // out-of-domain pairs for each other pair in fine-tuning; 0 is the method's
	LexiconShare float64 `json:"lexicon_share,omitempty"` // of the lexicon's target words to keep; 0 means all
	// The sizes, unless 0, cut Train, the first of InDomain and the target text of Mono to an even sample of that many lines.
	TrainSize    int `json:"train_size,omitempty"`
	InDomainSize int `json:"in_domain_size,omitempty"`
	MonoSize     int `json:"mono_size,omitempty"`

	Preset       string `json:"preset"`                  // see [gonmt.Preset]; or "phrase", for a phrase-based model
	TrainTokens  int64  `json:"train_tokens,omitempty"`  // the budget, in target subwords, of a model trained from nothing; 0 is the preset's
	TuneTokens   int64  `json:"tune_tokens,omitempty"`   // the same for fine-tuning
	VocabSize    int    `json:"vocab_size,omitempty"`    // 0 is the preset's
	VectorDim    int    `json:"vector_dim,omitempty"`    // of the word vectors; 0 is the preset's
	VectorEpochs int    `json:"vector_epochs,omitempty"` // likewise
	Beam         int    `json:"beam"`                    // 0 is [gonmt.DefaultBeam]
	Seed         uint64 `json:"seed"`
	Until        string `json:"until,omitempty"` // "lexicon" or "pseudo" stops after that stage

	Tokenized   bool   `json:"tokenized,omitempty"`    // a script without spaces has them between its words
	Encoding    string `json:"encoding,omitempty"`     // of input without a byte-order mark; empty is UTF-8
	SkipInvalid bool   `json:"skip_invalid,omitempty"` // treat lines that cannot be read as blank
	Out         string `json:"out"`                    // the run's folder
	Stages      string `json:"stages,omitempty"`       // a cache of stages to share with other runs; empty keeps one in Out
}

const (
	defaultRounds = 2
	maxRounds     = 20
)

func (o Options) monoSpecs() []string {
	if o.Mono == "" {
		return nil
	}
	return append([]string{o.Mono}, o.ExtraMono...)
}

func (o Options) textOptions() corpus.Options {
	return corpus.Options{Encoding: o.Encoding, SkipInvalid: o.SkipInvalid}
}

// induces reports whether m needs word vectors.
func (o Options) induces(m method) bool {
	return m.lexicon() != "" && m.lexicon() != daliOracle && o.Lexicon == ""
}

// vectorOptions are the skip-gram settings that go with the preset.
func (r *run) vectorOptions() embed.Options {
	v := embed.Defaults()
	if r.method.lexicon() != dali { // rare words that are mutual neighbours are mostly wrong, and better copied
		v.MinCount = 5
	}
	if r.Preset == "tiny" { // a toy language has few words, all of them frequent
		v.Dim, v.Window, v.Subsample = 32, 3, 0.01
	}
	v.Dim, v.Epochs, v.Seed = cmp.Or(r.VectorDim, v.Dim), cmp.Or(r.VectorEpochs, v.Epochs), r.Seed
	return v
}

// configure checks all that can be checked without reading a corpus, and fills in the defaults.
func (r *run) configure() (err error) {
	presetGiven := r.Preset != ""
	r.Method, r.Preset, r.Beam = cmp.Or(r.Method, r.defaultMethod()), cmp.Or(r.Preset, "small"), cmp.Or(r.Beam, gonmt.DefaultBeam)
	if r.method, err = parseMethod(r.Method); err != nil {
		return err
	}
	if err := cmp.Or(r.checkRanges(), r.checkEngines(r.method), r.checkNeeds(r.method), r.checkUse(r.method), r.checkFiles(r.method)); err != nil {
		return err
	}
	if r.recipe, err = engine.Preset(r.Preset); err != nil {
		return err
	}
	r.recipe.VocabSize = cmp.Or(r.VocabSize, r.recipe.VocabSize)
	if r.TrainTokens > 0 {
		r.recipe = r.recipe.WithBudget(r.TrainTokens)
	}
	if r.tune = r.recipe.FineTuning(); r.TuneTokens > 0 {
		r.tune = r.tune.WithBudget(r.TuneTokens)
	}
	r.tune.Tokens = max(r.tune.Tokens, 1) // 0 would mean no budget

	if r.Reverse != "" {
		if _, err := readConfig(r.Reverse, swapped(r.Langs)); err != nil {
			return err
		}
	}
	if r.Base == "" {
		return nil
	}
	config, err := readConfig(r.Base, r.Langs)
	if err == nil && presetGiven && config.Shape != r.recipe.Shape {
		return fault.Input("%s does not have the size of --preset %s, and adapting cannot change that", r.Base, r.Preset)
	}
	return err
}

func readConfig(model string, langs [2]string) (gonmt.Config, error) {
	config, err := engine.ReadConfig(model)
	if err == nil && config.Langs != langs {
		err = fault.Input("%s translates %s-%s, not %s-%s", model, config.Langs[0], config.Langs[1], langs[0], langs[1])
	}
	return config, err
}
