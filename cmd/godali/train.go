package main

import (
	"github.com/spf13/cobra"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
)

func init() { register(newTrain) }

func newTrain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train",
		Short: "Train a translation model, or fine-tune one",
		Long: "Train a Transformer on sentence pairs, or fine-tune the model that --base names.\n" +
			"With --dev, the weights with the best dev loss are kept. An interrupted run goes on when the same command is given again.",
		Example: "  godali train --langs de-en --train data/train --dev data/dev --out model",
		Args:    cobra.NoArgs,
	}
	var o gonmt.TrainOptions
	f := cmd.Flags()
	train := f.String("train", "", "`corpus` to learn from")
	dev := f.String("dev", "", "`corpus` to validate on")
	f.StringVar(&o.Base, "base", "", "`model` to fine-tune")
	f.StringVar(&o.Tokenizer, "tokenizer", "", "`file` from 'godali bpe learn' (default: learn subwords from --train)")
	f.StringVar(&o.Out, "out", "", "model `folder` to write")
	recipe, precision := addRecipe(cmd), addPrecision(cmd)
	langs, text, device, seed, asJSON := addLangs(cmd, true), addText(cmd), addDevice(cmd), addSeed(cmd), addJSON(cmd)
	markRequired(cmd, "train", "out")
	cmd.MarkFlagsMutuallyExclusive("base", "tokenizer", "vocab-size")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		ctx := cmd.Context()
		if o.Recipe, err = recipe(o.Base); err != nil {
			return err
		}
		o.Langs, o.Seed, o.Precision = *langs, *seed, *precision
		o.Train = corpus.ReadPairs(ctx, *text, *train, o.Langs)
		if *dev != "" {
			o.Dev = corpus.ReadPairs(ctx, *text, *dev, o.Langs)
		} else if f.Changed("patience") {
			return fault.Input("--patience needs --dev")
		}
		d, err := device.open()
		if err != nil {
			return err
		}
		defer d.Close()
		summary, err := gonmt.Train(ctx, d, o)
		if err != nil || !*asJSON {
			return err
		}
		return printJSON(cmd.OutOrStdout(), summary)
	}
	return cmd
}

func addPrecision(cmd *cobra.Command) *string {
	return cmd.Flags().String("precision", "auto", "of matrix products: auto (the device's fastest), fp32 or bf16")
}

// addRecipe adds --preset and the flags that change it. The function it returns gives the
// recipe for a new model, or for fine-tuning base unless that is empty.
func addRecipe(cmd *cobra.Command) func(base string) (gonmt.Recipe, error) {
	f := cmd.Flags()
	var given gonmt.Recipe
	preset := f.String("preset", "small", "`name` of the model's size and training recipe: small or tiny")
	f.Int64Var(&given.Tokens, "train-tokens", 0, "budget in target subwords; 0 trains until --patience runs out (default: the preset's)")
	f.IntVar(&given.VocabSize, "vocab-size", 0, "subwords to learn (default: the preset's)")
	f.IntVar(&given.BatchTokens, "batch-tokens", 0, "target subwords a step (default: the preset's)")
	f.IntVar(&given.MaxLength, "max-length", 0, "leave out pairs with more subwords on a side (default: the preset's)")
	f.IntVar(&given.Patience, "patience", 0, "stop after this many validations without a new best; 0 never (default: the preset's)")
	f.StringVar(&given.Optimizer, "optimizer", "", "muon or adam (default: the preset's)")
	f.Float64Var(&given.Rate, "learning-rate", 0, "peak learning rate (default: the preset's)")
	f.Float64Var(&given.Dropout, "dropout", 0, "dropout rate (default: 0.1, or 0 for under three passes over the corpus)")
	f.Float64Var(&given.Smoothing, "label-smoothing", 0, "label smoothing (default: the preset's)")
	return func(base string) (gonmt.Recipe, error) {
		r, err := gonmt.Preset(*preset)
		if err != nil {
			return r, err
		}
		if base != "" {
			config, err := gonmt.ReadConfig(base)
			if err != nil {
				return r, err
			}
			if f.Changed("preset") && config.Shape != r.Shape {
				return r, fault.Input("%s does not have the size of --preset %s, and fine-tuning cannot change that", base, *preset)
			}
			r = r.FineTuning()
		}
		for name, apply := range map[string]func(){
			"train-tokens":    func() { r = r.WithBudget(given.Tokens) },
			"vocab-size":      func() { r.VocabSize = given.VocabSize },
			"batch-tokens":    func() { r.BatchTokens = given.BatchTokens },
			"max-length":      func() { r.MaxLength = given.MaxLength },
			"patience":        func() { r.Patience = given.Patience },
			"optimizer":       func() { r.Optimizer = given.Optimizer },
			"learning-rate":   func() { r.Rate = given.Rate },
			"dropout":         func() { r.Dropout = given.Dropout },
			"label-smoothing": func() { r.Smoothing = given.Smoothing },
		} {
			if f.Changed(name) {
				apply()
			}
		}
		return r, nil
	}
}
