package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/internal/wordcut"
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
			"Unless --tokenized is given, punctuation is split off and scripts without spaces are cut into words; --tokens-out shows how.\n\n" + corpusHelp,
		Example: "  godali align --langs de-en general/train --lexicon-out seed.tsv > train.links",
		Args:    cobra.ExactArgs(1),
	}
	tokenized := addTokenized(cmd, new(bool), "positions then count what stands between them")
	var seedPath, tokensPath string
	cmd.Flags().Func("lexicon-out", "also write the seed lexicon to this `file`", func(path string) error {
		seedPath = path
		return atomicfile.Check(path)
	})
	cmd.Flags().Func("tokens-out", "also write the tokens that the links count to this `file`, a tab between the sides", func(path string) error {
		tokensPath = path
		return atomicfile.Check(path)
	})
	cmd.MarkFlagsMutuallyExclusive("tokenized", "tokens-out")
	langs, text, threads, out := addLangs(cmd, true), addText(cmd), addThreads(cmd), addOut(cmd, toStdout)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if seedPath == "-" || seedPath != "" && seedPath == out.path {
			return fault.Input("--lexicon-out needs a file of its own")
		}
		if tokensPath == "-" || tokensPath != "" && (tokensPath == out.path || tokensPath == seedPath) {
			return fault.Input("--tokens-out needs a file of its own")
		}
		ctx := cmd.Context()
		text.KeepPipes = !*tokenized
		pairs := corpus.ReadPairs(ctx, *text, args[0], *langs)
		if !*tokenized {
			if pairs, err = wordcut.CutPairs(ctx, pairs); err != nil {
				return err
			}
		}
		if tokensPath != "" {
			if err := atomicfile.Write(tokensPath, func(w io.Writer) error { return writeTokens(w, pairs) }); err != nil {
				return err
			}
		}
		alignment, err := align.Train(ctx, pairs, align.Options{Tokenized: *tokenized, Threads: *threads})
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

func writeTokens(w io.Writer, pairs corpus.Pairs) error {
	for pair, err := range pairs {
		if err != nil {
			return err
		}
		for side, line := range pair {
			pair[side] = strings.Join(token.Words(nil, line), " ")
		}
		if _, err := io.WriteString(w, pair[0]+"\t"+pair[1]+"\n"); err != nil {
			return err
		}
	}
	return nil
}
