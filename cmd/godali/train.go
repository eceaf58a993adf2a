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
	cmd.MarkFlagsMutuallyExclusive("tokenizer", "vocab-size")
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
