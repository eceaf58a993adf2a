package main

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

func init() {
	register(func() *cobra.Command {
		cmd := &cobra.Command{Use: "bpe", Short: "Learn subwords, and split text into them"}
		cmd.AddCommand(
			newBPELearn(),
			newBPEFilter("apply", "Split the lines of standard input into subwords", splitSubwords),
			newBPEFilter("undo", "Join the subwords that apply printed", joinSubwords),
		)
		return cmd
	})
}

func newBPELearn() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "learn TEXT... --out FILE",
		Short:   "Learn one subword vocabulary from raw text",
		Example: "  godali bpe learn train.de train.en --out tokenizer.json",
		Args:    cobra.MinimumNArgs(1),
	}
	size := cmd.Flags().Int("size", 8000, "`number` of pieces, the 256 bytes and 3 reserved ids included")
	text, out := addText(cmd), addOut(cmd, "vocabulary `file` to write")
	markRequired(cmd, "out")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		ctx := cmd.Context()
		model, err := bpe.Learn(ctx, corpus.ReadLines(ctx, *text, paths...), *size)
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
type lineRewriter func(dst []byte, line string) ([]byte, error)

// newBPEFilter returns a command that prints one line for each line of standard input.
func newBPEFilter(name, short string, prepare func(*bpe.Model) lineRewriter) *cobra.Command {
	cmd := &cobra.Command{Use: name + " MODEL|FILE", Short: short, Args: cobra.ExactArgs(1)}
	text, out := addText(cmd), addOut(cmd, "`file` to write (default: standard output)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := args[0]
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = filepath.Join(path, bpe.FileName)
		}
		model, err := bpe.Load(path)
		if err != nil {
			return err
		}
		return out.write(func(w io.Writer) error {
			buffered := bufio.NewWriterSize(w, 1<<16)
			err := rewriteLines(buffered, corpus.ReadLines(cmd.Context(), *text, "-"), prepare(model))
			return cmp.Or(err, buffered.Flush())
		})
	}
	return cmd
}

func rewriteLines(w io.Writer, stdin corpus.Lines, rewrite lineRewriter) error {
	var buf []byte
	number := 0
	for line, err := range stdin {
		if err != nil {
			return err
		}
		number++
		if buf, err = rewrite(buf[:0], line); err != nil {
			return fault.Input("standard input:%d: %w", number, err)
		}
		buf = append(buf, '\n')
		if _, err := w.Write(buf); err != nil {
			return err
		}
	}
	return nil
}

func splitSubwords(model *bpe.Model) lineRewriter {
	encoder, names := model.NewEncoder(), model.Names()
	var ids []int32
	return func(dst []byte, line string) ([]byte, error) {
		ids = encoder.Encode(ids[:0], line)
		for i, id := range ids {
			if i > 0 {
				dst = append(dst, ' ')
			}
			dst = append(dst, names[id]...)
		}
		return dst, nil
	}
}

func joinSubwords(model *bpe.Model) lineRewriter {
	index := map[string]int32{}
	for id, name := range model.Names() {
		index[name] = int32(id)
	}
	var ids []int32
	return func(dst []byte, line string) ([]byte, error) {
		ids = ids[:0]
		for name := range strings.FieldsSeq(line) {
			id, ok := index[name]
			if !ok {
				return nil, fault.Input("%.40q is not in this vocabulary; undo takes what apply printed with the same one", name)
			}
			ids = append(ids, id)
		}
		return append(dst, model.Decode(ids)...), nil
	}
}
