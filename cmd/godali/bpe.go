package main

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/parallel"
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
			return rewriteLines(cmd.Context(), w, corpus.ReadLines(cmd.Context(), *text, "-"), segmenter, rewrite)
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

// rewritten is what some lines became, up to the first that gave an error.
type rewritten struct {
	text  []byte
	lines int
	err   error
}

func (rewrite lineRewriter) batch(segmenter bpe.Segmenter, lines []string, room int) (r rewritten) {
	r.text = make([]byte, 0, room)
	for _, line := range lines {
		text, err := rewrite(segmenter, r.text, line)
		if r.lines++; err != nil {
			r.err = err
			break
		}
		text = append(text, '\n')
		r.text = text
	}
	return r
}

func rewriteLines(ctx context.Context, w io.Writer, stdin corpus.Lines, segmenter bpe.Segmenter, rewrite lineRewriter) error {
	worker := func() func([]string) rewritten {
		own, room := segmenter.Another(), 0
		return func(lines []string) rewritten {
			r := rewrite.batch(own, lines, room)
			room = len(r.text) * 9 / 8
			return r
		}
	}
	number := 0
	for r, err := range parallel.Batches(ctx, stdin, func(line string) int { return len(line) }, worker) {
		if err != nil {
			return err
		}
		if _, err := w.Write(r.text); err != nil {
			return err
		}
		if number += r.lines; r.err != nil {
			return fault.Input("standard input:%d: %w", number, r.err)
		}
	}
	return nil
}
