package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/analysis"
	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/wordcut"
	"github.com/godali/godali/lexind"
	"github.com/godali/godali/lexind/align"
)

type hitFlags struct {
	analyzer
	train, test, inDomain, reference, mono, pseudo, lexicon string
	subwords                                                *bpe.Segmenter
}

type systemHits struct {
	File string `json:"file"`
	analysis.Hits
}

func newAnalyzeHits() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hits --langs PAIR --train CORPUS --test CORPUS {--in-domain CORPUS | --gold FILE} TRANSLATIONS...",
		Short: "Count the rightly translated words that the general corpus lacks",
		Example: "  godali analyze hits --langs de-en --train general/train --test medical/test --in-domain medical/train \\\n" +
			"    --mono medical/mono --lexicon runs/medical/lexicon.tsv --subwords runs/medical/model before.en after.en",
		Args: cobra.MinimumNArgs(1),
	}
	f, flags := &hitFlags{analyzer: addAnalyzer(cmd), subwords: addSubwords(cmd, "to tell which hits share a subword")}, cmd.Flags()
	flags.StringVar(&f.train, "train", "", meaning("train", "the source words that it lacks are unseen"))
	flags.StringVar(&f.test, "test", "", meaning("test", "the arguments are its translations"))
	flags.StringVar(&f.inDomain, "in-domain", "", meaning("in-domain", "it is aligned for the right translations"))
	flags.StringVar(&f.reference, "gold", "", meaning("gold", ""))
	flags.StringVar(&f.mono, "mono", "", meaning("mono", "words are bucketed by their translation's frequency in its target text"))
	flags.StringVar(&f.pseudo, "pseudo", "", meaning("pseudo", "words are bucketed by their frequency on its source side"))
	flags.StringVar(&f.lexicon, "lexicon", "", meaning("lexicon", "the induced one, to tell which hits are in it"))
	markRequired(cmd, "train", "test")
	cmd.MarkFlagsOneRequired("in-domain", "gold")
	cmd.MarkFlagsMutuallyExclusive("in-domain", "gold")
	cmd.MarkFlagsMutuallyExclusive("mono", "pseudo")
	return runAnalysis(cmd, func(ctx context.Context, paths []string) (any, []grid, error) {
		test := corpus.ReadPairs(ctx, *f.text, f.test, *f.langs)
		outputs, err := f.readTranslations(ctx, test, paths)
		if err != nil {
			return nil, nil, err
		}
		lexicon, err := readWordPairs(ctx, *f.text, f.lexicon)
		if err != nil {
			return nil, nil, err
		}
		unseen, err := f.findUnseen(ctx, test)
		if err != nil {
			return nil, nil, err
		}
		systems := make([]systemHits, len(paths))
		for i, path := range paths {
			systems[i].File = path
			if systems[i].Hits, err = unseen.Hits(outputs[i], lexicon); err != nil {
				return nil, nil, withPath(path, err)
			}
		}
		if systems[0].Valid == 0 {
			progress.Warnf(ctx, "none of the %d unseen words has a translation that its reference holds; check the languages of the right translations", len(unseen.Words))
		}
		return map[string]any{"unseen_words": len(unseen.Words), "systems": systems}, f.tables(len(unseen.Words), systems), nil
	})
}

func countItems[T any](stream func(func(T, error) bool)) (n int, err error) {
	for _, err = range stream {
		n++
	}
	return n, err
}

// readTranslations checks that each file has a line for each test pair.
func (f *hitFlags) readTranslations(ctx context.Context, test corpus.Pairs, paths []string) (outputs []corpus.Lines, err error) {
	want, err := countItems(test)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		lines := corpus.ReadLines(ctx, *f.text, path)
		got, err := countItems(lines)
		if err != nil {
			return nil, err
		}
		if got != want {
			return nil, fault.Input("%s has %d lines but %s has %d", path, got, f.test, want)
		}
		outputs = append(outputs, lines)
	}
	return outputs, nil
}

func (f *hitFlags) findUnseen(ctx context.Context, test corpus.Pairs) (_ *analysis.Unseen, err error) {
	in := analysis.UnseenInput{Subwords: *f.subwords}
	if in.Reference, err = readWordPairs(ctx, *f.text, f.reference); err != nil {
		return nil, err
	}
	if in.Mono, err = f.optionalSide(ctx, 1, f.mono); err != nil {
		return nil, err
	}
	if in.Pseudo, err = f.optionalSide(ctx, 0, f.pseudo); err != nil {
		return nil, err
	}
	general, err := f.side(ctx, 0, f.train)
	if err != nil {
		return nil, err
	}
	others := []corpus.Lines{corpus.Side(test, 0)}
	var inDomain corpus.Pairs
	if f.inDomain != "" {
		inDomain = corpus.ReadPairs(ctx, *f.text, f.inDomain, *f.langs)
		others = append(others, corpus.Side(inDomain, 0))
	}
	sources, cutter, err := cutWords(ctx, *f.tokenized, general, others...)
	if err != nil {
		return nil, err
	}
	if inDomain != nil {
		if in.Reference, err = f.alignReference(ctx, cutter, inDomain); err != nil {
			return nil, err
		}
	}
	if in.General, err = analysis.CountWords(ctx, sources[0]); err != nil {
		return nil, err
	}
	in.Test = wordcut.Pairs(cutter, wordcut.Cutter{}, test)
	return analysis.FindUnseen(ctx, in)
}

func (f *hitFlags) optionalSide(ctx context.Context, side int, spec string) (corpus.Lines, error) {
	if spec == "" {
		return nil, nil
	}
	texts, err := f.side(ctx, side, spec)
	if err != nil {
		return nil, err
	}
	return texts[0].Lines, nil
}

func (f *hitFlags) alignReference(ctx context.Context, source wordcut.Cutter, pairs corpus.Pairs) ([][2]string, error) {
	_, target, err := cutWords(ctx, *f.tokenized, nil, corpus.Side(pairs, 1))
	if err != nil {
		return nil, err
	}
	alignment, err := align.Train(ctx, wordcut.Pairs(source, target, pairs), align.Options{})
	if err != nil {
		return nil, err
	}
	seed, err := lexind.SeedOf(ctx, alignment)
	return seed.Pairs(), err
}

func (f *hitFlags) tables(unseen int, systems []systemHits) []grid {
	rates := newGrid(fmt.Sprintf("%d unseen words", unseen), []string{"", "Valid", "Hits", "Hit rate", "Recall"})
	kinds := newGrid("Kinds of hit", []string{"", "Same spelling", "In lexicon", "Shared subwords", "Other"})
	buckets := newGrid("Hit rate by frequency", []string{"Percentile", "Frequency", "Words", "Valid"})
	for _, b := range systems[0].Buckets {
		buckets.add(b.Percentile, fmt.Sprintf("%d-%d", b.MinFrequency, b.MaxFrequency), b.Words, b.Valid)
	}
	for _, s := range systems {
		rates.add(s.File, s.Valid, s.Rate.Hits, formatPercent(s.Percent, s.Valid), formatPercent(s.Recall, s.Valid))
		kind := func(k analysis.Kind, known bool) string {
			if !known {
				return "n/a"
			}
			return formatShare(analysis.Share{Count: int64(k.Hits), Of: int64(s.Rate.Hits), Percent: k.Percent})
		}
		kinds.add(s.File, kind(s.Kinds.SameSpelling, true), kind(s.Kinds.InLexicon, f.lexicon != ""),
			kind(s.Kinds.SharedSubwords, *f.subwords != nil), kind(s.Kinds.Other, true))
		buckets.rows[0] = append(buckets.rows[0], s.File)
		for i, b := range s.Buckets {
			buckets.rows[i+1] = append(buckets.rows[i+1], formatPercent(b.Percent, b.Valid))
		}
	}
	return slices.DeleteFunc([]grid{rates, buckets, kinds}, func(g grid) bool { return len(g.rows) == 1 })
}
