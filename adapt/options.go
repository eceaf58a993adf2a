package adapt

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/lexind"
	"github.com/godali/godali/lexind/embed"
)

// Options say what to adapt, and how. Langs, Mono, Out, and Train or Base are required.
//
// A corpus is a prefix (data/train finds train.de and train.en, plain, .gz or .zst), two paths
// joined by a comma, or one TSV or TMX file. Monolingual text takes the first two forms;
// its two files are unrelated, and one may be absent.
type Options struct {
	Langs     [2]string `json:"langs"`                // source and target
	Train     string    `json:"train"`                // out-of-domain corpus; without it, Base's translations of the source text stand in
	Dev       string    `json:"dev,omitempty"`        // out-of-domain corpus that validates the base model, and is scored
	Base      string    `json:"base,omitempty"`       // model folder to adapt; empty trains one on Train
	Mono      string    `json:"mono"`                 // the domain's monolingual text
	ExtraMono []string  `json:"extra_mono,omitempty"` // more text for subwords and word vectors
	Tests     []string  `json:"tests,omitempty"`      // corpora to score before and after
	Lexicon   string    `json:"lexicon,omitempty"`    // file of word pairs that replaces induction
	Glossary  string    `json:"glossary,omitempty"`   // file of terms and phrases that win over the lexicon

	Method       string `json:"method"`                  // "dali" (also ""), "dali-s", "dali-u" or "copy"
	Preset       string `json:"preset"`                  // see [gonmt.Preset]
	TrainTokens  int64  `json:"train_tokens,omitempty"`  // the base model's budget in target subwords; 0 is the preset's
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
}

func (o Options) monoSpecs() []string { return append([]string{o.Mono}, o.ExtraMono...) }

func (o Options) textOptions() corpus.Options {
	return corpus.Options{Encoding: o.Encoding, SkipInvalid: o.SkipInvalid}
}

func (o Options) induces() bool { return o.Method != "copy" && o.Lexicon == "" }

// vectorOptions are the skip-gram settings that go with the preset.
func (o Options) vectorOptions() embed.Options {
	v := embed.Defaults()
	if o.Method != "dali" { // rare words that are mutual neighbours are mostly wrong, and better copied
		v.MinCount = 5
	}
	if o.Preset == "tiny" { // a toy language has few words, all of them frequent
		v.Dim, v.Window, v.Subsample = 32, 3, 0.01
	}
	v.Dim, v.Epochs, v.Seed = cmp.Or(o.VectorDim, v.Dim), cmp.Or(o.VectorEpochs, v.Epochs), o.Seed
	return v
}

// configure checks all that can be checked without reading a corpus, and fills in the defaults.
func (r *run) configure() (err error) {
	presetGiven := r.Preset != ""
	r.Method, r.Preset, r.Beam = cmp.Or(r.Method, "dali"), cmp.Or(r.Preset, "small"), cmp.Or(r.Beam, gonmt.DefaultBeam)
	if err := cmp.Or(r.checkSettings(), r.checkFiles()); err != nil {
		return err
	}
	if r.recipe, err = gonmt.Preset(r.Preset); err != nil {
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
	if r.Base == "" {
		return nil
	}
	config, err := gonmt.ReadConfig(r.Base)
	r.tune = r.tune.ForBase(config)
	switch {
	case err != nil:
		return err
	case config.Langs != r.Langs:
		return fault.Input("%s translates %s-%s, not %s-%s", r.Base, config.Langs[0], config.Langs[1], r.Langs[0], r.Langs[1])
	case presetGiven && config.Shape != r.recipe.Shape:
		return fault.Input("%s does not have the size of --preset %s, and adapting cannot change that", r.Base, r.Preset)
	}
	return nil
}

func (o Options) checkSettings() error {
	_, err := corpus.ParseLangs(strings.Join(o.Langs[:], "-"))
	switch {
	case err != nil:
		return err
	case o.Mono == "" || o.Out == "":
		return fault.Input("--mono and --out are required")
	case o.Train == "" && o.Base == "":
		return fault.Input("give --train, --base or both")
	case !slices.Contains([]string{"dali", "dali-s", "dali-u", "copy"}, o.Method):
		return fault.Input("unknown method %q: use dali, dali-s, dali-u or copy", o.Method)
	case o.Until != "" && o.Until != "lexicon" && o.Until != "pseudo":
		return fault.Input("--until takes lexicon or pseudo, not %q", o.Until)
	case o.Method == "copy" && (o.Lexicon != "" || o.Until == "lexicon"):
		return fault.Input("method copy has no lexicon, so it takes neither --lexicon nor --until lexicon")
	case o.TrainTokens < 0 || o.TuneTokens < 0:
		return fault.Input("--train-tokens and --tune-tokens cannot be negative")
	case o.VectorDim < 0 || o.VectorDim > lexind.MaxMapDim || o.VectorEpochs < 0:
		return fault.Input("--vector-dim must be 1 to %d, and --vector-epochs at least 1", lexind.MaxMapDim)
	case o.VectorDim+o.VectorEpochs > 0 && !o.induces():
		return fault.Input("--vector-dim and --vector-epochs apply only where a lexicon is induced")
	case o.VocabSize != 0 && o.VocabSize < bpe.MinSize:
		return fault.Input("--vocab-size must be at least %d", bpe.MinSize)
	case o.Base != "" && (o.TrainTokens > 0 || o.VocabSize > 0):
		return fault.Input("--train-tokens and --vocab-size shape a new base model, and --base gives one; --tune-tokens sets the length of fine-tuning")
	case sameFile(o.Base, filepath.Join(o.Out, modelName)):
		return fault.Input("--base %s is the model that this run would replace; choose another --out", o.Base)
	}
	return cmp.Or(o.textOptions().Check(), gonmt.TranslateOptions{Beam: o.Beam}.Check())
}

// checkFiles finds the files of every text.
func (o Options) checkFiles() error {
	corpora := append(slices.DeleteFunc([]string{o.Train, o.Dev}, func(spec string) bool { return spec == "" }), o.Tests...)
	files := []string{o.Lexicon, o.Glossary}
	for _, spec := range corpora {
		paths, err := corpus.Files(spec, o.Langs)
		if err != nil {
			return err
		}
		files = append(files, paths...)
	}
	for i, spec := range o.monoSpecs() {
		paths, err := corpus.MonoFiles(spec, o.Langs)
		switch {
		case err != nil:
			return err
		case i == 0 && paths[1] == "":
			return fault.Input("--mono %s has no %s text, from which the pairs for fine-tuning are made", spec, o.Langs[1])
		case i == 0 && paths[0] == "" && o.Train == "":
			return fault.Input("--mono %s has no %s text for the base model to translate; add it, or give --train", spec, o.Langs[0])
		case i == 0 && paths[0] == "" && o.induces():
			return fault.Input("--mono %s has no %s text, which inducing a lexicon needs; add it, or use --lexicon or --method copy", spec, o.Langs[0])
		}
		files = append(files, paths[:]...)
	}
	for i, path := range files {
		if corpus.IsPipe(path) && slices.Contains(files[:i], path) {
			return fault.Input("%s is a pipe, and is named twice", path)
		}
		for _, name := range o.pseudoNames() {
			if sameFile(path, filepath.Join(o.Out, name)) {
				return fault.Input("%s is an input, and this run would replace it; choose another --out", path)
			}
		}
	}
	return nil
}
