package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/analysis"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/internal/wordcut"
	"github.com/godali/godali/lexind"
)

func newAnalyzeCoverage() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "coverage --langs PAIR --test CORPUS [--train CORPUS] {--pseudo CORPUS | --lexicon FILE}...",
		Short: "Measure how many test words a pseudo corpus or a lexicon covers",
		Example: "  godali analyze coverage --langs de-en --test medical/test --train general/train \\\n" +
			"      --pseudo runs/medical/pseudo --lexicon runs/medical/lexicon.tsv",
		Args: cobra.NoArgs,
	}
	a, flags := addAnalyzer(cmd), cmd.Flags()
	test := flags.String("test", "", meaning("test", "its source words are looked up"))
	train := flags.String("train", "", meaning("train", "with it, the unseen words are measured too"))
	pseudo := flags.StringArray("pseudo", nil, meaning("pseudo", "(repeatable)"))
	lexicons := flags.StringArray("lexicon", nil, meaning("lexicon", "(repeatable)"))
	markRequired(cmd, "test")
	cmd.MarkFlagsOneRequired("pseudo", "lexicon")
	return runAnalysis(cmd, func(ctx context.Context, _ []string) (any, []grid, error) {
		var listed []analysis.Vocabulary
		for _, path := range *lexicons {
			lexicon, err := readDictionary(ctx, *a.text, path)
			if err != nil {
				return nil, nil, err
			}
			listed = append(listed, analysis.SourceWords(lexicon.Pairs()))
		}
		specs, headings := append([]string{*test}, *pseudo...), []string{"", "Words", "Running words"}
		if *train != "" {
			specs, headings = append(specs, *train), append(headings, "Unseen words", "Running unseen")
		}
		texts, err := a.side(ctx, 0, specs...)
		if err != nil {
			return nil, nil, err
		}
		counted, err := a.vocabularies(ctx, texts...)
		if err != nil {
			return nil, nil, err
		}
		type row struct {
			Name   string             `json:"name"`
			All    analysis.Coverage  `json:"all"`
			Unseen *analysis.Coverage `json:"unseen,omitempty"`
		}
		var rows []row
		table, names := newGrid("", headings), slices.Concat(*pseudo, *lexicons)
		for i, known := range slices.Concat(counted[1:1+len(*pseudo)], listed) {
			r := row{Name: names[i], All: counted[0].CoveredBy(known)}
			if *train != "" {
				r.Unseen = new(counted[0].Without(counted[len(counted)-1]).CoveredBy(known))
			}
			rows, table.rows = append(rows, r), append(table.rows, coverageRow(r.Name, &r.All, r.Unseen))
		}
		return rows, []grid{table}, nil
	})
}

// coverageRow leaves out what is nil.
func coverageRow(name string, coverages ...*analysis.Coverage) []string {
	row := []string{name}
	for _, c := range coverages {
		if c != nil {
			row = append(row, formatShare(c.Types), formatShare(c.Tokens))
		}
	}
	return row
}

func newAnalyzeOverlap() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "overlap --langs PAIR --train CORPUS CORPUS...",
		Short:   "Measure how many of each domain's source words and subwords the general corpus has",
		Example: "  godali analyze overlap --langs de-en --train general/train --subwords runs/medical/model medical/train law/train",
		Args:    cobra.MinimumNArgs(1),
	}
	a, subwords := addAnalyzer(cmd), addSubwords(cmd, "to compare subwords too")
	train := cmd.Flags().String("train", "", meaning("train", "the others are compared with it"))
	markRequired(cmd, "train")
	return runAnalysis(cmd, func(ctx context.Context, specs []string) (any, []grid, error) {
		texts, err := a.side(ctx, 0, append([]string{*train}, specs...)...)
		if err != nil {
			return nil, nil, err
		}
		words, err := a.vocabularies(ctx, texts...)
		if err != nil {
			return nil, nil, err
		}
		headings, pieces := []string{"", "Words", "Running words"}, make([]analysis.Vocabulary, len(texts))
		if *subwords != nil {
			headings = append(headings, "Subwords", "Running subwords")
			for i, text := range texts {
				if pieces[i], err = analysis.CountSubwords(ctx, text.Lines, *subwords); err != nil {
					return nil, nil, err
				}
			}
		}
		type row struct {
			Corpus   string             `json:"corpus"`
			Words    analysis.Coverage  `json:"words"`
			Subwords *analysis.Coverage `json:"subwords,omitempty"`
		}
		var rows []row
		table := newGrid("", headings)
		for i, spec := range specs {
			r := row{Corpus: spec, Words: words[i+1].CoveredBy(words[0])}
			if *subwords != nil {
				r.Subwords = new(pieces[i+1].CoveredBy(pieces[0]))
			}
			rows, table.rows = append(rows, r), append(table.rows, coverageRow(spec, &r.Words, r.Subwords))
		}
		return rows, []grid{table}, nil
	})
}

func newAnalyzeOOV() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "oov --langs PAIR CORPUS CORPUS...",
		Short:   "Count the words of each corpus that each other one lacks, in both languages",
		Example: "  godali analyze oov --langs de-en general/train medical/train law/train",
		Args:    cobra.MinimumNArgs(2),
	}
	a := addAnalyzer(cmd)
	return runAnalysis(cmd, func(ctx context.Context, specs []string) (any, []grid, error) {
		texts := [2][]wordcut.Text{make([]wordcut.Text, len(specs)), make([]wordcut.Text, len(specs))}
		for i, spec := range specs {
			sides, err := a.sides(ctx, spec)
			for side := 0; side < len(sides) && err == nil; side++ {
				texts[side][i], err = a.needText(spec, side, sides[side])
			}
			if err != nil {
				return nil, nil, err
			}
		}
		var rows [2][]analysis.OOVRow
		var tables []grid
		for side, lang := range a.langs {
			vocabularies, err := a.vocabularies(ctx, texts[side]...)
			if err != nil {
				return nil, nil, err
			}
			rows[side] = analysis.OOV(vocabularies)
			table := newGrid(lang+": words of the column that the row lacks, and their ratio to the row's words", []string{"", "Words"}, specs)
			for i, r := range rows[side] {
				cells := []any{specs[i], r.Words}
				for j, missing := range r.Missing {
					cells = append(cells, fmt.Sprintf("%d (%.2f)", missing, r.Ratio[j]))
				}
				table.add(cells...)
			}
			tables = append(tables, table)
		}
		return map[string]any{"corpora": specs, "source": rows[0], "target": rows[1]}, tables, nil
	})
}

func newAnalyzeLexiconOverlap() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "lexicon-overlap LEXICON LEXICON",
		Short:   "Count the pairs of words that two lexicons share",
		Example: "  godali analyze lexicon-overlap lexicon.tsv runs/medical/lexicon.tsv --gold gold.txt",
		Args:    cobra.ExactArgs(2),
	}
	text := addText(cmd)
	reference := cmd.Flags().String("gold", "", meaning("gold", "only its pairs are counted"))
	return runAnalysis(cmd, func(ctx context.Context, paths []string) (any, []grid, error) {
		var lexicons [3]corpus.Pairs
		for i, path := range []string{paths[0], paths[1], *reference} {
			if path != "" {
				entries := lexind.Entries(ctx, path, corpus.ReadLines(ctx, *text, path))
				lexicons[i] = seq.Map(entries, func(e lexind.Entry) [2]string { return [2]string{e.Source, e.Target} })
			}
		}
		o, err := analysis.CompareLexicons(ctx, lexicons[0], lexicons[1], lexicons[2])
		var table grid
		table.add("Only in "+paths[0], formatShare(o.OnlyFirst))
		table.add("Only in "+paths[1], formatShare(o.OnlySecond))
		table.add("In both", formatShare(o.Both))
		if *reference != "" {
			table.add("In neither", formatShare(o.Neither))
		}
		return o, []grid{table}, err
	})
}
