package main

import (
	"github.com/spf13/cobra"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/fault"
)

// addRecipe adds --preset and the flags that change it. The function it returns gives the
// recipe for a new model, or for fine-tuning base unless that is empty.
func addRecipe(cmd *cobra.Command) func(base string) (gonmt.Recipe, error) {
	f := cmd.Flags()
	preset := f.String("preset", "small", "`name` of the model's size and training recipe, which the flags marked * change: small or tiny")
	var r gonmt.Recipe
	overrides := []func(){
		override(cmd, f.IntVar, &r.EncoderLayers, "encoder-layers", "layers of the encoder"),
		override(cmd, f.IntVar, &r.DecoderLayers, "decoder-layers", "layers of the decoder"),
		override(cmd, f.IntVar, &r.Width, "width", "width of embeddings and attention"),
		override(cmd, f.IntVar, &r.FeedForward, "feed-forward", "width of the feed-forward layers"),
		override(cmd, f.IntVar, &r.Heads, "heads", "attention heads"),
		override(cmd, f.IntVar, &r.VocabSize, "vocab-size", "subwords to learn"),
		override(cmd, f.Int64Var, &r.Tokens, "train-tokens", "budget in target subwords; 0 trains until --patience runs out"),
		override(cmd, f.IntVar, &r.BatchTokens, "batch-tokens", "target subwords a step"),
		override(cmd, f.IntVar, &r.MaxLength, "max-length", "leave out pairs with more subwords on a side"),
		override(cmd, f.IntVar, &r.Patience, "patience", "stop after this many validations without a new best; 0 never"),
		override(cmd, f.StringVar, &r.Optimizer, "optimizer", "muon or adam"),
		override(cmd, f.Float64Var, &r.Rate, "learning-rate", "peak learning rate"),
		override(cmd, f.Float64Var, &r.Dropout, "dropout", "dropout rate"),
		override(cmd, f.Float64Var, &r.Smoothing, "label-smoothing", "label smoothing"),
		override(cmd, f.Float64Var, &r.CopyShare, "copy-share", "share of pairs that get rare subwords put into both sides, to teach copying"),
	}
	return func(base string) (_ gonmt.Recipe, err error) {
		if r, err = gonmt.Preset(*preset); err != nil {
			return r, err
		}
		var config gonmt.Config
		if base != "" {
			if config, err = gonmt.ReadConfig(base); err != nil {
				return r, err
			}
			r = r.FineTuning().ForBase(config)
			if r.VocabSize = config.Vocabulary; !f.Changed("preset") {
				r.Shape = config.Shape
			}
		}
		for _, apply := range overrides {
			apply()
		}
		if f.Changed("train-tokens") {
			r = r.WithBudget(r.Tokens)
		}
		if base != "" && (r.Shape != config.Shape || r.VocabSize != config.Vocabulary) {
			return r, fault.Input("fine-tuning cannot change the size of %s: %+v with %d subwords", base, config.Shape, config.Vocabulary)
		}
		return r, nil
	}
}

// override defines a flag, and returns a function that sets *field to its value if it was given.
func override[T any](cmd *cobra.Command, define func(*T, string, T, string), field *T, name, usage string) func() {
	var value T
	define(&value, name, value, "* "+usage)
	return func() {
		if cmd.Flags().Changed(name) {
			*field = value
		}
	}
}
