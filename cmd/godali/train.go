package main

import (
	"errors"
	"os"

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
		Long: "Train a Transformer or an LSTM on sentence pairs, or fine-tune the model that --base names.\n" +
			"With --dev, the weights that do best on it are kept. An interrupted run goes on when the same command is given again.",
		Example: "  godali train --langs de-en --train data/train --dev data/dev --out model",
		Args:    cobra.NoArgs,
	}
	var o gonmt.TrainOptions
	f := cmd.Flags()
	train := f.StringArray("train", nil, "`corpus` to learn from; may be repeated")
	weights := f.Float64Slice("weights", nil, "how often a pass shows the pairs of each --train, such as 1,4 (default: once)")
	dev := f.StringArray("dev", nil, "`corpus` to validate on; may be repeated, and the first picks the weights")
	logPath := f.String("log", "", "`file` to append the run's events to, as JSON lines")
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
		if len(*weights) > 0 && len(*weights) != len(*train) {
			return fault.Input("--weights has %d numbers for %d --train", len(*weights), len(*train))
		}
		for i, name := range *train {
			c := gonmt.Corpus{Name: name, Pairs: corpus.ReadPairs(ctx, *text, name, o.Langs)}
			if len(*weights) > 0 {
				if c.Weight = (*weights)[i]; c.Weight == 0 {
					return fault.Input("--weights must be above 0")
				}
			}
			o.Mix = append(o.Mix, c)
		}
		for i, name := range *dev {
			if pairs := corpus.ReadPairs(ctx, *text, name, o.Langs); i == 0 {
				o.Dev = pairs
			} else {
				o.Watch = append(o.Watch, gonmt.Corpus{Name: name, Pairs: pairs})
			}
		}
		for _, flag := range []string{"patience", "stop-on", "validate-every"} {
			if o.Dev == nil && f.Changed(flag) && (flag != "validate-every" || o.Recipe.Average == 0) {
				return fault.Input("--%s needs --dev", flag)
			}
		}
		if *logPath != "" {
			log, openErr := os.OpenFile(*logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
			if openErr != nil {
				return fault.Input("--log: %w", openErr)
			}
			defer func() { err = errors.Join(err, log.Close()) }()
			o.Log = log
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
