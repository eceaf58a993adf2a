// Package engine chooses between neural and phrase-based translation, by a preset's name or a model's folder.
// Both take gonmt's options, and the phrase-based engine refuses those that mean nothing to it.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/godali/godali/adapt/engine/internal/phrase"
	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/native"
)

// PhrasePreset names the phrase-based engine.
const PhrasePreset = "phrase"

// Neural reports whether a preset trains a network, and so has subwords, a token budget and fine-tuning.
func Neural(preset string) bool { return preset != PhrasePreset }

// NeuralModel is the same for a model folder.
func NeuralModel(dir string) bool { return dir == "" || !phrase.Holds(dir) }

// NeedNeural refuses a model that is not neural, for a purpose such as "fine-tuning".
func NeedNeural(dir, purpose string) error {
	if NeuralModel(dir) {
		return nil
	}
	return fault.Input("%s is a phrase-based model, and %s needs a neural one", dir, purpose)
}

// Preset is [gonmt.Preset], with an empty recipe for "phrase".
func Preset(name string) (gonmt.Recipe, error) {
	if !Neural(name) {
		return gonmt.Recipe{}, nil
	}
	r, err := gonmt.Preset(name)
	if err != nil {
		err = fmt.Errorf("%w, or %s for a phrase-based model", err, PhrasePreset)
	}
	return r, err
}

// ReadConfig is [gonmt.ReadConfig]. A phrase-based model has only languages and a beam.
func ReadConfig(dir string) (gonmt.Config, error) {
	if NeuralModel(dir) {
		return gonmt.ReadConfig(dir)
	}
	c, err := phrase.ReadConfig(dir)
	return gonmt.Config{Architecture: PhrasePreset, Langs: c.Langs, Decoding: gonmt.Decoding{Beam: c.Beam}}, err
}

// A Summary says how training went.
type Summary struct {
	Record    any    // the engine's own account, for JSON
	Precision string // of the products, if there were any
	Figures   map[string]float64
}

// Train trains a model of a preset, whose recipe o holds, and writes it to o.Out.
func Train(ctx context.Context, device *native.Device, preset string, o gonmt.TrainOptions) (Summary, error) {
	if !Neural(preset) {
		if err := refuse(device.Ranks() != nil, "is trained by one process, not by several ranks"); err != nil {
			return Summary{}, err
		}
		return trainPhrases(ctx, o, threads(device))
	}
	s, err := gonmt.Train(ctx, device, o)
	if err != nil {
		return Summary{}, err
	}
	figures := map[string]float64{
		"pairs": float64(s.Pairs), "skipped_pairs": float64(s.SkippedPairs),
		"steps": float64(s.Steps), "kept_step": float64(s.KeptStep), "tokens": float64(s.Tokens),
	}
	for _, v := range s.Validations {
		if v.Step == s.KeptStep {
			figures["dev_loss"] = v.Loss
		}
	}
	return Summary{s, s.Products, figures}, nil
}

func threads(device *native.Device) int { return max(device.Info().Threads, 1) }

// A Model translates as a [gonmt.Model] does.
type Model interface {
	Translate(context.Context, iter.Seq2[string, error], gonmt.TranslateOptions) iter.Seq2[string, error]
	Search(context.Context, iter.Seq2[string, error], gonmt.TranslateOptions) iter.Seq2[[]gonmt.Translation, error]
	Close()
}

// LoadOptions say how to load a model. The zero value suits any.
type LoadOptions struct {
	Precision string      // of a neural model; see [gonmt.LoadAs]
	Lexicon   [][2]string // (source, target) words, for those that a phrase-based model does not know
}

// Load reads a model, or an ensemble of neural ones. Close it when done.
func Load(device *native.Device, o LoadOptions, dirs ...string) (Model, error) {
	if len(dirs) == 1 && !NeuralModel(dirs[0]) {
		return loadPhrases(dirs[0], o, threads(device))
	}
	for _, dir := range dirs {
		if err := NeedNeural(dir, "an ensemble"); err != nil {
			return nil, err
		}
	}
	if o.Lexicon != nil {
		return nil, fault.Input("a lexicon supplies the unknown words of a phrase-based model; a neural one has none, and takes a glossary")
	}
	m, err := gonmt.LoadEnsemble(device, dirs, cmp.Or(o.Precision, "auto"))
	if err != nil {
		return nil, err
	}
	return m, nil
}
