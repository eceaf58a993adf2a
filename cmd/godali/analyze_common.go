package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/analysis"
	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/wordcut"
)

// An analyzer holds the flags that the analyses of corpora share.
type analyzer struct {
	langs     *[2]string
	text      *corpus.Options
	tokenized *bool
}

func addAnalyzer(cmd *cobra.Command) analyzer {
	return analyzer{addLangs(cmd, true), addRereadText(cmd), addTokenized(cmd, new(bool), "")}
}

// addRereadText is addText for a command that reads its input more than once.
func addRereadText(cmd *cobra.Command) *corpus.Options {
	text := addText(cmd)
	text.KeepPipes = true
	return text
}

// cutWords learns the words of one language from all its texts, which may have been read through already, and cuts each into them.
func cutWords(ctx context.Context, tokenized bool, read []wordcut.Text, unread ...corpus.Lines) (cut []corpus.Lines, c wordcut.Cutter, err error) {
	for _, text := range read {
		cut = append(cut, text.Lines)
	}
	if cut = append(cut, unread...); tokenized {
		return cut, c, nil
	}
	for _, lines := range unread {
		text, err := wordcut.Survey(lines)
		if err != nil {
			return nil, c, err
		}
		read = append(read, text)
	}
	c, err = wordcut.For(ctx, read...)
	for i := range cut {
		cut[i] = c.Lines(cut[i])
	}
	return cut, c, err
}

// sides opens a parallel corpus or monolingual text. A side that is absent is nil.
func (a analyzer) sides(ctx context.Context, spec string) (sides [2]corpus.Lines, err error) {
	if paths, _ := corpus.Files(spec, *a.langs); len(paths) == 1 {
		pairs := corpus.ReadPairs(ctx, *a.text, spec, *a.langs)
		return [2]corpus.Lines{corpus.Side(pairs, 0), corpus.Side(pairs, 1)}, nil
	}
	paths, err := corpus.MonoFiles(spec, *a.langs)
	for side, path := range paths {
		if path != "" {
			sides[side] = corpus.ReadLines(ctx, *a.text, path)
		}
	}
	return sides, err
}

// side opens one language of each corpus, which must have it.
func (a analyzer) side(ctx context.Context, side int, specs ...string) (texts []wordcut.Text, err error) {
	for _, spec := range specs {
		sides, err := a.sides(ctx, spec)
		if err != nil {
			return nil, err
		}
		text, err := a.needText(spec, side, sides[side])
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

// needText reads all of a text, so that what is wrong with it shows before long work.
func (a analyzer) needText(spec string, side int, lines corpus.Lines) (text wordcut.Text, err error) {
	if lines != nil {
		text, err = wordcut.Survey(lines)
	}
	if err == nil && text.Blank() {
		err = fault.Input("corpus %s has no %s text", spec, a.langs[side])
	}
	return text, err
}

// vocabularies counts the words of texts in one language.
func (a analyzer) vocabularies(ctx context.Context, uncut ...wordcut.Text) ([]analysis.Vocabulary, error) {
	texts, _, err := cutWords(ctx, *a.tokenized, uncut)
	vocabularies := make([]analysis.Vocabulary, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		vocabularies[i], err = analysis.CountWords(ctx, texts[i])
	}
	return vocabularies, err
}

// readWordPairs returns nil for an empty path.
func readWordPairs(ctx context.Context, text corpus.Options, path string) ([][2]string, error) {
	if path == "" {
		return nil, nil
	}
	lexicon, err := readDictionary(ctx, text, path)
	return lexicon.Pairs(), err
}

// addSubwords adds --subwords. Its value stays nil without the flag.
func addSubwords(cmd *cobra.Command, purpose string) *bpe.Segmenter {
	var subwords bpe.Segmenter
	cmd.Flags().Func("subwords", meaning("subwords", "a model folder, vocabulary or codes file, "+purpose), func(path string) (err error) {
		subwords, err = openSubwords(path)
		return err
	})
	return &subwords
}

// A grid is a titled table of text.
type grid struct {
	title string
	rows  [][]string
}

func (g *grid) add(cells ...any) {
	var row []string
	for _, cell := range cells {
		row = append(row, fmt.Sprint(cell))
	}
	g.rows = append(g.rows, row)
}

// String aligns the first column to the left and the others to the right.
func (g grid) String() string {
	var widths []int
	for _, row := range g.rows {
		widths = append(widths, make([]int, max(len(row)-len(widths), 0))...)
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var b strings.Builder
	if g.title != "" {
		b.WriteString(g.title + "\n")
	}
	for _, row := range g.rows {
		fmt.Fprintf(&b, "%-*s", widths[0], row[0])
		for i, cell := range row[1:] {
			fmt.Fprintf(&b, "  %*s", widths[i+1], cell)
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// newGrid starts a table with its row of headings.
func newGrid(title string, headings ...[]string) grid {
	return grid{title, [][]string{slices.Concat(headings...)}}
}

func formatPercent[T int | int64](percent float64, of T) string {
	if of == 0 {
		return "n/a"
	}
	return fmt.Sprintf("%.1f%%", percent)
}

func formatShare(s analysis.Share) string {
	return fmt.Sprintf("%d (%s)", s.Count, formatPercent(s.Percent, s.Of))
}

// runAnalysis adds --json and --threads, and has cmd print what measure returns: a value for JSON, and the same as tables.
func runAnalysis(cmd *cobra.Command, measure func(ctx context.Context, args []string) (any, []grid, error)) *cobra.Command {
	asJSON := addJSON(cmd)
	addThreads(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := refuseEmpty(cmd); err != nil {
			return err
		}
		if slices.Contains(args, "") {
			return fault.Input("an argument is empty")
		}
		result, grids, err := measure(cmd.Context(), args)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), result)
		}
		var tables []string
		for _, g := range grids {
			tables = append(tables, g.String())
		}
		_, err = io.WriteString(cmd.OutOrStdout(), strings.Join(tables, "\n"))
		return err
	}
	return cmd
}
