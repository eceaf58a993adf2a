package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/metric"
)

func init() { register(newScore) }

func newScore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "score REF...",
		Short: "Score the translations on standard input with BLEU and chrF",
		Long: "Score the translations on standard input with BLEU and chrF, as sacreBLEU 2.6.0 does.\n" +
			"Each REF is a whole reference translation. Give raw text, not tokens or subwords.",
		Example: "  godali score test.en --langs de-en < output.en",
		Args:    cobra.MinimumNArgs(1),
	}
	var opts metric.Options
	cmd.Flags().StringVar(&opts.Tokenize, "tokenize", "", "`name` of BLEU's tokeniser: 13a, zh, char or none (default: by target language, else 13a)")
	cmd.Flags().BoolVar(&opts.Lowercase, "lowercase", false, "ignore case in both metrics")
	langs, text, asJSON := addLangs(cmd, false), addText(cmd), addJSON(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if slices.Contains(paths, "-") {
			return fault.Input("standard input holds the translations, so a reference must be a file")
		}
		ctx := cmd.Context()
		read := func(name, path string) metric.Text {
			return metric.Text{Name: name, Lines: corpus.ReadLines(ctx, *text, path)}
		}
		var refs []metric.Text
		for _, path := range paths {
			refs = append(refs, read(path, path))
		}
		opts.Lang = langs[1]
		r, err := metric.Stream(ctx, opts, read("standard input", "-"), refs...)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), r)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "BLEU %6.2f  %s\nchrF %6.2f  %s\n", r.BLEU, r.BLEUSignature, r.ChrF, r.ChrFSignature)
		return err
	}
	return cmd
}
