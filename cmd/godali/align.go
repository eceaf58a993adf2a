package main

import (
	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/lexind"
	"github.com/godali/godali/lexind/align"
)

func init() { register(newAlign) }

func newAlign() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "align --langs PAIR CORPUS",
		Short: "Align the words of sentence pairs, and draw a seed lexicon from them",
		Long: "Align the words of sentence pairs, and draw a seed lexicon from them.\n\n" +
			"Each pair gets a line of links such as \"0-0 1-2\": a source token, then a target token, counted from 0.\n" +
			"Punctuation is split off first, unless --tokenized is given.",
		Example: "  godali align --langs de-en general/train --lexicon-out seed.tsv > train.links",
		Args:    cobra.ExactArgs(1),
	}
	tokenized := cmd.Flags().Bool("tokenized", false, "take what stands between spaces as the tokens")
	var seedPath string
	cmd.Flags().Func("lexicon-out", "also write the seed lexicon to this `file`", func(path string) error {
		seedPath = path
		return atomicfile.Check(path)
	})
	langs, text, threads, out := addLangs(cmd, true), addText(cmd), addThreads(cmd), addOut(cmd, "`file` for the links (default: standard output)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if seedPath == "-" || seedPath != "" && seedPath == out.path {
			return fault.Input("--lexicon-out needs a file of its own")
		}
		ctx := cmd.Context()
		alignment, err := align.Train(ctx, corpus.ReadPairs(ctx, *text, args[0], *langs), align.Options{Tokenized: *tokenized, Threads: *threads})
		if err != nil {
			return err
		}
		if err := out.write(alignment.WritePharaoh); err != nil || seedPath == "" {
			return err
		}
		seed, err := lexind.SeedOf(ctx, alignment)
		if err != nil {
			return err
		}
		return atomicfile.Write(seedPath, seed.WriteTSV)
	}
	return cmd
}
