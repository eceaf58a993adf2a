package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/godali/godali/adapt/engine"
	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/fault"
)

// addRecipe adds --preset and the flags that change it. The function it returns gives the
// recipe for a new model, or for fine-tuning base unless that is empty.
func addRecipe(cmd *cobra.Command) func(base string) (gonmt.Recipe, error) {
	f := cmd.Flags()
	preset := f.String("preset", "small", meaning("preset", "small, tiny, transformer, lstm or kyoto, which the flags marked * change; or phrase, for a phrase-based model"))
	var r gonmt.Recipe
	overrides := []func(){
		override(cmd, f.IntVar, &r.EncoderLayers, "encoder-layers", "layers of the encoder"),
		override(cmd, f.IntVar, &r.DecoderLayers, "decoder-layers", "layers of the decoder"),
		override(cmd, f.IntVar, &r.Width, "width", "width of a Transformer, or of an LSTM's decoder"),
		override(cmd, f.IntVar, &r.FeedForward, "feed-forward", "width of the feed-forward layers"),
		override(cmd, f.IntVar, &r.Heads, "heads", "attention heads"),
		override(cmd, f.BoolVar, &r.PostNorm, "post-norm", "normalise after a Transformer's sublayers, not before them"),
		override(cmd, f.BoolVar, &r.Swish, "swish", "use swish in the feed-forward layers, not ReLU"),
		override(cmd, f.IntVar, &r.Embedding, "embedding-width", "width of an LSTM's embeddings"),
		override(cmd, f.IntVar, &r.EncoderWidth, "encoder-width", "width of each direction of an LSTM's encoder"),
		override(cmd, f.IntVar, &r.Attention, "attention-width", "width of an LSTM's attention"),
		override(cmd, f.IntVar, &r.Readout, "readout-width", "width of an LSTM's last layer before the logits"),
		override(cmd, f.BoolVar, &r.Maxout, "maxout", "make an LSTM's last layer before the logits a 2-maxout"),
		override(cmd, f.BoolVar, &r.SeparateVocabularies, "separate-vocab", "give each language its own subwords and embeddings"),
		override(cmd, f.IntVar, &r.VocabSize, "vocab-size", meaning("vocab-size", "")),
		override(cmd, f.Int64Var, &r.Tokens, "train-tokens", meaning("train-tokens", "0 trains until --patience runs out")),
		override(cmd, f.IntVar, &r.BatchTokens, "batch-tokens", "target subwords in a batch, over all ranks"),
		override(cmd, f.IntVar, &r.BatchSentences, "batch-sentences", meaning("batch-sentences", "over all ranks")),
		override(cmd, f.IntVar, &r.MaxLength, "max-length", "leave out pairs with more subwords on a side"),
		override(cmd, f.IntVar, &r.Patience, "patience", "stop after this many validations without a new best; 0 never"),
		override(cmd, f.StringVar, &r.StopOn, "stop-on", "what the best validation has: the lowest loss or the highest bleu"),
		override(cmd, f.IntVar, &r.ValidateEvery, "validate-every", "steps between validations"),
		override(cmd, f.IntVar, &r.Average, "average", "keep the mean of the weights at this many last validations, unless --dev finds it worse"),
		override(cmd, f.BoolVar, &r.Ensemble, "ensemble", "keep the best-loss, best-BLEU and last weights, to translate together"),
		override(cmd, f.StringVar, &r.Freeze, "freeze", "tensors that do not change, such as embedding,encoder,decoder.0"),
		override(cmd, f.IntVar, &r.Decoding.Beam, "beam", meaning("beam", "it becomes the model's own")),
		override(cmd, f.Float64Var, &r.Decoding.LengthCap, "length-cap", meaning("length-cap", "it becomes the model's own")),
		override(cmd, f.StringVar, &r.Optimizer, "optimizer", "muon or adam"),
		override(cmd, f.Float64Var, &r.Rate, "learning-rate", meaning("learning-rate", "")),
		override(cmd, f.StringVar, &r.Schedule, "schedule", "course of the learning rate: linear, inverse-sqrt or constant"),
		override(cmd, f.IntVar, &r.WarmupSteps, "warmup-steps", "steps in which an inverse-sqrt or constant rate rises"),
		override(cmd, f.Float64Var, &r.L2, "l2", "L2 penalty on all weights, with adam"),
		override(cmd, f.Float64Var, &r.Dropout, "dropout", "dropout rate"),
		override(cmd, f.Float64Var, &r.Smoothing, "label-smoothing", "label smoothing"),
		override(cmd, f.Float64Var, &r.CopyShare, "copy-share", "share of pairs that get rare subwords put into both sides, to teach copying"),
		override(cmd, f.Float64Var, &r.Blend, "blend", "share of the base's weights in those that fine-tuning writes"),
	}
	cmd.MarkFlagsMutuallyExclusive("batch-tokens", "batch-sentences")
	return func(base string) (_ gonmt.Recipe, err error) {
		if r, err = engine.Preset(*preset); err != nil {
			return r, err
		}
		if err := cmp.Or(checkOverrides(f, *preset), engine.NeedNeural(base, "fine-tuning")); err != nil {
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
		if f.Changed("batch-tokens") {
			r.BatchSentences = 0
		} else if f.Changed("batch-sentences") {
			r.BatchTokens = 0
		}
		if r.Schedule == gonmt.Linear && !f.Changed("warmup-steps") {
			r.WarmupSteps, r.Warmup = 0, cmp.Or(r.Warmup, 0.05)
		}
		if f.Changed("length-cap") && r.Decoding.LengthCap < 0 {
			return r, fault.Input("--length-cap must be a ratio above 0")
		}
		if f.Changed("copy-share") && r.CopyShare > 0 && (r.SeparateVocabularies || config.Imported()) {
			return r, fault.Input("--copy-share needs godali's own subwords, shared by both languages")
		}
		if f.Changed("warmup-steps") && r.WarmupSteps == 0 && (r.Schedule == gonmt.InverseSqrt || r.Schedule == "" && r.Tokens == 0) {
			return r, fault.Input("--warmup-steps must be above 0 for the %s schedule", gonmt.InverseSqrt)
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

// checkOverrides refuses the flags that change a network or its training, if the preset has none.
func checkOverrides(flags *pflag.FlagSet, preset string) (err error) {
	flags.Visit(func(f *pflag.Flag) {
		if !engine.Neural(preset) && (strings.HasPrefix(f.Usage, "* ") && f.Name != "beam" || f.Name == "base" || f.Name == "log") {
			err = fault.Input("--%s is for a neural model: --preset %s counts phrases, and has no network, steps, budget or fine-tuning", f.Name, preset)
		}
	})
	return err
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
