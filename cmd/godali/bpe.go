package main

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

const learnExample = "  godali bpe learn general/train.de general/train.en --out tokenizer.json"

func init() {
	register(func() *cobra.Command {
		cmd := &cobra.Command{
			Use:     "bpe",
			Short:   "Learn subwords, and split text into them",
			Example: learnExample + "\n  godali bpe apply tokenizer.json < leaflet.de",
		}
		cmd.AddCommand(
			newBPELearn(),
			newBPEFilter("apply", "Split the lines of standard input into subwords", "model < leaflet.de > pieces.de", bpe.Segmenter.Split),
			newBPEFilter("undo", "Join the subwords that apply printed", "model < pieces.en > leaflet.en", bpe.Segmenter.Join),
		)
		return cmd
	})
}

func newBPELearn() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "learn TEXT... --out FILE",
		Short:   "Learn one subword vocabulary from raw text",
		Example: learnExample,
		Args:    cobra.MinimumNArgs(1),
	}
	folded := cmd.Flags().Bool("fold-case", false, "keep pieces in lower case, with marks for capitals, as train and adapt do")
	size := cmd.Flags().Int("vocab-size", 8000, meaning("vocab-size", ""))
	text, out := addText(cmd), addOut(cmd, "")
	markRequired(cmd, "out")
	addThreads(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		ctx := cmd.Context()
		learn := bpe.Learn
		if *folded {
			learn = bpe.LearnFolded
		}
		model, err := learn(ctx, corpus.ReadLines(ctx, *text, paths...), *size)
		if err != nil {
			return err
		}
		if model.Size() < *size {
			progress.Warnf(ctx, "the text yields only %d of the %d pieces asked for", model.Size(), *size)
		}
		return out.write(model.Save)
	}
	return cmd
}

// A lineRewriter appends what a line becomes to dst.
type lineRewriter func(s bpe.Segmenter, dst []byte, line string) ([]byte, error)

// newBPEFilter returns a command that prints one line for each line of standard input.
func newBPEFilter(name, short, example string, rewrite lineRewriter) *cobra.Command {
	cmd := &cobra.Command{
		Use:     name + " MODEL|FILE",
		Short:   short,
		Long:    short + ".\n\nFILE is a vocabulary that 'godali bpe learn' wrote, or a codes file of subword-nmt.",
		Example: "  godali bpe " + name + " " + example,
		Args:    cobra.ExactArgs(1),
	}
	text, out := addText(cmd), addOut(cmd, toStdout)
	addThreads(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		segmenter, err := openSubwords(args[0])
		if err != nil {
			return err
		}
		return out.write(func(w io.Writer) error {
			buffered := bufio.NewWriterSize(w, 1<<16)
			err := rewriteLines(buffered, corpus.ReadLines(cmd.Context(), *text, "-"), segmenter, rewrite)
			return cmp.Or(err, buffered.Flush())
		})
	}
	return cmd
}

// openSubwords takes a model folder, a vocabulary or a codes file.
func openSubwords(path string) (bpe.Segmenter, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, bpe.FileName)
	}
	return bpe.Open(path)
}

func rewriteLines(w io.Writer, stdin corpus.Lines, segmenter bpe.Segmenter, rewrite lineRewriter) error {
	var buf []byte
	number := 0
	for line, err := range stdin {
		if err != nil {
			return err
		}
		number++
		if buf, err = rewrite(segmenter, buf[:0], line); err != nil {
			return fault.Input("standard input:%d: %w", number, err)
		}
		buf = append(buf, '\n')
		if _, err := w.Write(buf); err != nil {
			return err
		}
	}
	return nil
}
