package adapt

import (
	"cmp"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/godali/godali/adapt/engine"
	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/lexind"
)

const maxMixRatio = 1000

func (o Options) checkRanges() error {
	_, err := corpus.ParseLangs(strings.Join(o.Langs[:], "-"))
	switch {
	case err != nil:
		return err
	case o.Out == "":
		return fault.Input("--out is required")
	case o.Until != "" && o.Until != "lexicon" && o.Until != "pseudo":
		return fault.Input("--until takes lexicon or pseudo, not %q", o.Until)
	case o.TrainTokens < 0 || o.TuneTokens < 0 || min(o.TrainSize, o.InDomainSize, o.MonoSize) < 0:
		return fault.Input("numbers of tokens and lines cannot be negative")
	case o.VectorDim < 0 || o.VectorDim > lexind.MaxMapDim || o.VectorEpochs < 0:
		return fault.Input("--vector-dim must be 1 to %d, and --vector-epochs at least 1", lexind.MaxMapDim)
	case o.VocabSize != 0 && o.VocabSize < bpe.MinSize:
		return fault.Input("--vocab-size must be at least %d", bpe.MinSize)
	case o.Rounds < 0 || o.Rounds > maxRounds:
		return fault.Input("--rounds must be 1 to %d", maxRounds)
	case !(o.MixRatio >= 0 && o.MixRatio <= maxMixRatio):
		return fault.Input("--mix-ratio must be above 0 and at most %d", maxMixRatio)
	case !(o.LexiconShare >= 0 && o.LexiconShare <= 1):
		return fault.Input("--lexicon-share must be above 0 and at most 1")
	case sameFile(o.Base, filepath.Join(o.Out, modelName)) || sameFile(o.Reverse, filepath.Join(o.Out, modelName)):
		return fault.Input("%s is an input, and the model that this run would replace; choose another --out", filepath.Join(o.Out, modelName))
	}
	return cmp.Or(o.textOptions().Check(), gonmt.TranslateOptions{Beam: o.Beam}.Check())
}

// checkNeeds refuses options that lack something which m needs.
func (o Options) checkNeeds(m method) error {
	switch {
	case o.Train == "" && o.Base == "" && !m.has(scratchParts...):
		return fault.Input("give --train, --base or both")
	case o.Train == "" && (m.has(mixed, multiDomain, multiUntagged) || m.has(inDomainOnly) && m.fineTunes()):
		return fault.Input("method %s needs --train", o.Method)
	case o.Train == "" && o.MixRatio > 0 && o.Mono == "":
		return fault.Input("--mix-ratio needs --train")
	case o.Train == "" && o.Reverse == "" && m.has(reverseParts...):
		return fault.Input("method %s needs --reverse, or --train to train a reverse model on", o.Method)
	case o.Mono == "" && m.makesPseudoPairs():
		return fault.Input("method %s needs --mono; with sentence pairs of the domain, give --in-domain", o.Method)
	case o.Mono == "" && len(o.ExtraMono) > 0:
		return fault.Input("--extra-mono needs --mono")
	case len(o.InDomain) == 0 && m.needsPairs():
		return fault.Input("method %s needs --in-domain", o.Method)
	case o.Until == "lexicon" && m.lexicon() == "":
		return fault.Input("method %s has no lexicon to stop after", o.Method)
	case o.Until == "pseudo" && !m.makesPseudoPairs():
		return fault.Input("method %s has no pseudo pairs to stop after", o.Method)
	}
	return nil
}

// checkEngines refuses to fine-tune or tag a model that is not neural.
func (o Options) checkEngines(m method) error {
	switch tunes := m.fineTunes() && o.Until == "" || m.has(iteratedBT); {
	case !engine.Neural(o.Preset) && (tunes || m.has(multiDomain, multiUntagged)):
		return fault.Input("method %s needs a neural model: --preset %s is not fine-tuned, tagged or oversampled, and takes %s or %s", o.Method, o.Preset, unadapted, inDomainOnly)
	case m.has(iteratedBT) && !engine.NeuralModel(o.Reverse):
		return engine.NeedNeural(o.Reverse, iteratedBT)
	case tunes:
		return engine.NeedNeural(o.Base, "method "+o.Method)
	}
	return nil
}

// An optional is a field of Options that only some methods use.
type optional struct {
	flag  string
	field any // a pointer to it
	used  bool
	note  string // what it is for
}

func (o *Options) optionals(m method) []optional {
	trains := o.Base == "" || m.has(scratchParts...) || m.has(reverseParts...) && o.Reverse == ""
	const newModel, pairs, vectors = "shapes a new model, and --base gives one", "is for the methods that learn from pairs of the domain", "applies where a lexicon is induced"
	const neural = "is for neural models, not phrase-based ones"
	return []optional{
		{"base", &o.Base, !m.has(scratchParts...), "is for the methods that continue a model"},
		{"reverse", &o.Reverse, m.has(reverseParts...), "is for back-translation"},
		{"in-domain", &o.InDomain, m.needsPairs() || o.pairsShapeSubwords(), pairs},
		{"in-domain-dev", &o.InDomainDev, m.has(tuningParts...) || m.has(scratchParts...), pairs},
		{"in-domain-size", &o.InDomainSize, m.needsPairs(), pairs},
		{"mono-size", &o.MonoSize, m.makesPseudoPairs(), "is for the methods that make pseudo pairs"},
		{"train-size", &o.TrainSize, o.Train != "", "cuts --train"},
		{"lexicon", &o.Lexicon, m.lexicon() != "" && !m.has(daliOracle), "replaces an induced lexicon"},
		{"lexicon-share", &o.LexiconShare, m.lexicon() != "", "is for the methods that have a lexicon"},
		{"glossary", &o.Glossary, m.makesPseudoPairs(), "shapes pseudo pairs; 'godali translate' takes one too"},
		{"rounds", &o.Rounds, m.has(iteratedBT), "is for " + iteratedBT},
		{"mix-ratio", &o.MixRatio, m.fineTunes() && !m.has(mixed), "is for fine-tuning without oversampling"},
		{"train-tokens", &o.TrainTokens, trains, newModel + "; --tune-tokens sets the length of fine-tuning"},
		{"vocab-size", &o.VocabSize, trains, newModel},
		{"train-tokens", &o.TrainTokens, engine.Neural(o.Preset), neural},
		{"vocab-size", &o.VocabSize, engine.Neural(o.Preset), neural},
		{"tune-tokens", &o.TuneTokens, m.fineTunes(), "is for the methods that fine-tune"},
		{"vector-dim", &o.VectorDim, o.induces(m), vectors},
		{"vector-epochs", &o.VectorEpochs, o.induces(m), vectors},
	}
}

// pairsShapeSubwords reports whether the in-domain pairs stand in for monolingual text where subwords are learnt.
func (o Options) pairsShapeSubwords() bool { return o.Mono == "" && o.Base == "" }

// usesEveryDomain reports whether any of InDomain but the first has a use.
func (o Options) usesEveryDomain(m method) bool {
	return m.has(mixed, multiDomain, multiUntagged) || o.pairsShapeSubwords()
}

// checkUse refuses an option that m would ignore.
func (o Options) checkUse(m method) error {
	for _, option := range o.optionals(m) {
		if value := reflect.ValueOf(option.field).Elem(); !option.used && !value.IsZero() && (value.Kind() != reflect.Slice || value.Len() > 0) {
			return fault.Input("method %s has no use for --%s, which %s", o.Method, option.flag, option.note)
		}
	}
	if len(o.InDomain) > 1 && !o.usesEveryDomain(m) {
		return fault.Input("method %s takes one --in-domain; %s and %s take several", o.Method, mixed, multiDomain)
	}
	return nil
}

// trimmed returns o without the options that its method does not use, so that an experiment can set them for all.
// Mixed fine-tuning keeps only its own domain's pairs, as its budget is that of one domain.
func (o Options) trimmed() Options {
	m, err := parseMethod(cmp.Or(o.Method, o.defaultMethod()))
	if err != nil {
		return o
	}
	for range 2 { // clearing one can leave another without a use
		for _, option := range o.optionals(m) {
			if !option.used {
				reflect.ValueOf(option.field).Elem().SetZero()
			}
		}
	}
	if len(o.InDomain) > 1 && !m.has(multiDomain, multiUntagged) && !o.pairsShapeSubwords() {
		own, _ := cutName(o.InDomain[0])
		o.InDomain = o.InDomain[:1]
		o.InDomainDev = slices.DeleteFunc(slices.Clone(o.InDomainDev), func(spec string) bool {
			name, _ := cutName(spec)
			return name != "" && name != own
		})
	}
	return o
}

// checkFiles finds the files of every text.
func (o Options) checkFiles(m method) error {
	domains, err := o.domainSpecs()
	if err != nil {
		return err
	}
	corpora := []string{o.Train, o.Dev}
	for _, d := range domains {
		corpora = append(corpora, d.train, d.dev)
	}
	files := []string{o.Lexicon, o.Glossary}
	for _, spec := range append(slices.DeleteFunc(corpora, func(spec string) bool { return spec == "" }), o.Tests...) {
		paths, err := corpus.Files(spec, o.Langs)
		if err != nil {
			return err
		}
		files = append(files, paths...)
	}
	for i, spec := range o.monoSpecs() {
		paths, err := corpus.MonoFiles(spec, o.Langs)
		if err == nil && i == 0 {
			err = o.checkMono(m, paths)
		}
		if err != nil {
			return err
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

// checkMono refuses monolingual text that lacks a language which m needs.
func (o Options) checkMono(m method, paths [2]string) error {
	switch {
	case paths[1] == "" && m.makesPseudoPairs():
		return fault.Input("--mono %s has no %s text, from which the pairs for fine-tuning are made", o.Mono, o.Langs[1])
	case paths[0] != "":
		return nil
	case o.needsOwnPairs(m):
		return fault.Input("--mono %s has no %s text for the base model to translate; add it, or give --train", o.Mono, o.Langs[0])
	case o.induces(m):
		return fault.Input("--mono %s has no %s text, which inducing a lexicon needs; add it, or use --lexicon or --method copy", o.Mono, o.Langs[0])
	case m.has(iteratedBT, phraseBT):
		return fault.Input("--mono %s has no %s text, on which %s adapts the reverse model", o.Mono, o.Langs[0], m.part(iteratedBT, phraseBT))
	}
	return nil
}
