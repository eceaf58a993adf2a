package main

import (
	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/lexind/embed"
	"github.com/godali/godali/lexind/vectors"
)

func init() { register(newEmbed) }

func newEmbed() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "embed TEXT... --out FILE",
		Short:   "Train word vectors with character n-grams on raw text",
		Example: "  godali embed general/train.de medical/mono.de --out de.vec",
		Args:    cobra.MinimumNArgs(1),
	}
	o, flags := embed.Defaults(), cmd.Flags()
	flags.IntVar(&o.Dim, "dim", o.Dim, "`number` of dimensions")
	flags.IntVar(&o.Window, "window", o.Window, "greatest `distance` from a word to its context")
	flags.IntVar(&o.Negatives, "negatives", o.Negatives, "`number` of negative samples for each context")
	flags.IntVar(&o.Epochs, "epochs", o.Epochs, "`number` of passes over the text")
	flags.IntVar(&o.MinCount, "min-count", o.MinCount, "leave out words that occur fewer than this `number` of times")
	flags.IntVar(&o.MinN, "min-n", o.MinN, "`length` of the shortest character n-gram")
	flags.IntVar(&o.MaxN, "max-n", o.MaxN, "`length` of the longest character n-gram; 0 for none")
	flags.Float64Var(&o.Subsample, "subsample", o.Subsample, "thin out words whose `share` of the text is above this; 1 keeps all")
	flags.Float64Var(&o.Rate, "learning-rate", o.Rate, meaning("learning-rate", "it falls linearly to 0"))
	text, tokenized := addRereadText(cmd), addTokenized(cmd, new(bool), "")
	device, seed, out := addDevice(cmd), addSeed(cmd), addOut(cmd, "text, or for NAME.npy a matrix with its words in NAME.words")
	markRequired(cmd, "out")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		for _, name := range []string{"dim", "window", "negatives", "epochs", "min-count", "min-n", "subsample", "learning-rate"} {
			if flags.Lookup(name).Value.String() == "0" { // the library would take its default
				return fault.Input("--%s must be above 0", name)
			}
		}
		if o.Seed = *seed; o.MaxN <= 0 {
			if o.MaxN = -1; flags.Changed("min-n") {
				return fault.Input("--min-n has no effect where --max-n turns n-grams off")
			}
		}
		if words := vectors.WordsPath(out.path); words != "" {
			if err := atomicfile.Check(words); err != nil {
				return err
			}
		}
		dev, err := device.open()
		if err != nil {
			return err
		}
		defer dev.Close()
		var texts []corpus.Lines
		for _, path := range paths {
			texts = append(texts, corpus.ReadLines(cmd.Context(), *text, path))
		}
		if texts, _, err = cutWords(cmd.Context(), *tokenized, nil, texts...); err != nil {
			return err
		}
		v, err := embed.Train(cmd.Context(), dev, seq.Concat(texts...), o)
		if err != nil {
			return err
		}
		if out.path == "" {
			return out.write(v.WriteVec)
		}
		return v.Save(out.path)
	}
	return cmd
}
