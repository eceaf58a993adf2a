package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/analysis"
	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/seq"
)

func newAnalyzeShift() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "shift --langs PAIR CORPUS CORPUS...",
		Short:   "Measure domain shift as the perplexity of each target text under a 5-gram model of each",
		Example: "  godali analyze shift --langs de-en general/train medical/train law/train",
		Args:    cobra.MinimumNArgs(2),
	}
	a := addAnalyzer(cmd)
	return runAnalysis(cmd, func(ctx context.Context, specs []string) (any, []grid, error) {
		uncut, err := a.side(ctx, 1, specs...)
		if err != nil {
			return nil, nil, err
		}
		texts, _, err := cutWords(ctx, *a.tokenized, uncut)
		if err != nil {
			return nil, nil, err
		}
		rows, err := analysis.Shift(ctx, texts)
		table := newGrid("Perplexity of the row under a model of the column, and the share of unknown tokens", []string{""}, specs)
		for i, row := range rows {
			cells := []any{specs[i]}
			for _, p := range row {
				cells = append(cells, fmt.Sprintf("%.1f (%s)", p.All, formatPercent(100*float64(p.Unknown)/float64(p.Tokens), p.Tokens)))
			}
			table.add(cells...)
		}
		return map[string]any{"corpora": specs, "rows": rows}, []grid{table}, err
	})
}

func newAnalyzeTestOverlap() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "test-overlap --langs PAIR --test CORPUS CORPUS...",
		Short:   "Find the test pairs that occur, exactly or nearly, in training or monolingual text",
		Example: "  godali analyze test-overlap --langs de-en --test medical/test general/train medical/mono",
		Args:    cobra.MinimumNArgs(1),
	}
	a := addAnalyzer(cmd)
	test := cmd.Flags().String("test", "", meaning("test", "its pairs are looked for"))
	markRequired(cmd, "test")
	return runAnalysis(cmd, func(ctx context.Context, specs []string) (any, []grid, error) {
		pairs := corpus.ReadPairs(ctx, *a.text, *test, *a.langs)
		if _, err := countItems(pairs); err != nil {
			return nil, nil, err
		}
		texts := [2][]corpus.Lines{{corpus.Side(pairs, 0)}, {corpus.Side(pairs, 1)}}
		for _, spec := range specs {
			sides, err := a.sides(ctx, spec)
			if err != nil {
				return nil, nil, err
			}
			for side, text := range sides {
				if text != nil {
					texts[side] = append(texts[side], text)
				}
			}
		}
		var tests, others [2]corpus.Lines
		for side := range texts {
			cut, _, err := cutWords(ctx, *a.tokenized, nil, texts[side]...)
			if err != nil {
				return nil, nil, err
			}
			tests[side], others[side] = cut[0], seq.Concat(cut[1:]...)
		}
		o, err := analysis.FindTestOverlap(ctx, tests, others)
		table := newGrid("", []string{"", "Sentences", "Exact", "Near"})
		table.add(*test, o.Sentences, len(o.Exact), len(o.Near))
		return o, []grid{table}, err
	})
}

func newAnalyzeSplit() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "split --langs PAIR CORPUS --out PREFIX",
		Short:   "Split a parallel corpus into source and target text that do not translate each other",
		Example: "  godali analyze split --langs de-en medical/train --out medical/halves",
		Args:    cobra.ExactArgs(1),
	}
	langs, text, seed := addLangs(cmd, true), addRereadText(cmd), addSeed(cmd)
	out := cmd.Flags().String("out", "", "`prefix` to write; its two files must be new")
	markRequired(cmd, "out")
	return runAnalysis(cmd, func(ctx context.Context, specs []string) (any, []grid, error) {
		prefix := strings.TrimSuffix(*out, ".")
		if prefix == "-" || prefix == "" || strings.HasSuffix(prefix, "/") {
			return nil, nil, fault.Input("--out %s: give the start of two file names, such as medical/mono", *out)
		}
		paths := [2]string{prefix + "." + langs[0], prefix + "." + langs[1]}
		for _, path := range paths {
			if slices.ContainsFunc([]string{"", ".gz", ".zst"}, func(ext string) bool { _, err := os.Lstat(path + ext); return err == nil }) {
				return nil, nil, fault.Input("%s exists, plain or compressed; remove it or choose another --out", path)
			}
		}
		_, err := corpus.Files(specs[0], *langs)
		if err = cmp.Or(err, atomicfile.Check(paths[0]), atomicfile.Check(paths[1])); err != nil {
			return nil, nil, err
		}
		var h analysis.Halves
		err = atomicfile.Write(paths[0], func(source io.Writer) error {
			return atomicfile.Write(paths[1], func(target io.Writer) (err error) {
				h, err = analysis.Split(ctx, corpus.ReadPairs(ctx, *text, specs[0], *langs), *seed, source, target)
				return err
			})
		})
		var table grid
		table.add("Lines in "+paths[0], h.SourceLines)
		table.add("Lines in "+paths[1], h.TargetLines)
		table.add("Pairs skipped", h.Skipped)
		table.add("Groups of linked pairs", h.Groups)
		table.add("Pairs in the largest", h.LargestGroup)
		return h, []grid{table}, err
	})
}
