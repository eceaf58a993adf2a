package metric

import (
	"context"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

// Text is a stream of sentences, and the name that messages give it.
type Text struct {
	Name  string
	Lines iter.Seq2[string, error]
}

// Stream is Corpus in constant memory. It also warns of text that would score misleadingly.
func Stream(ctx context.Context, opts Options, hyps Text, refs ...Text) (Result, error) {
	return stream(ctx, opts, hyps, refs, func(Stats) {})
}

// stream also hands the statistics of each sentence to keep.
func stream(ctx context.Context, opts Options, hyps Text, refs []Text, keep func(Stats)) (Result, error) {
	scorer, err := NewScorer(opts, len(refs))
	if err != nil {
		return Result{}, err
	}
	var total Stats
	var tokenised, cjk int64
	// References come first, so that a missing file is noticed before hypotheses are waited for.
	for row, err := range rows(append(slices.Clone(refs), hyps)) {
		if err != nil {
			return Result{}, err
		}
		hyp, ref := row[len(refs)], row[0]
		stats := scorer.Sentence(hyp, row[:len(refs)])
		total.add(&stats)
		keep(stats)
		if strings.HasSuffix(hyp, " .") && !strings.HasSuffix(ref, " .") {
			tokenised++
		}
		if strings.ContainsFunc(ref, isCJK) {
			cjk++
		}
	}
	if total.sentences == 0 {
		return Result{}, fault.Input("there are no sentences to score: %s and %s are empty", hyps.Name, refs[0].Name)
	}
	if 4*tokenised > total.sentences {
		progress.Warnf(ctx, "%s looks tokenised: %d lines end in \" .\"; scores compare with others only on raw text", hyps.Name, tokenised)
	}
	if 2*cjk > total.sentences && opts.Lang == "" && opts.Tokenize == "" {
		progress.Warnf(ctx, "%s looks Chinese or Japanese, which 13a does not split into words; give --langs or --tokenize", refs[0].Name)
	}
	return scorer.Result(total), nil
}

func isCJK(r rune) bool {
	return r >= '⺀' && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

// rows yields line i of every text, in a slice that it reuses. Texts of unequal length end in an error.
func rows(texts []Text) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		next := make([]func() (string, error, bool), len(texts))
		for i, text := range texts {
			var stop func()
			next[i], stop = iter.Pull2(text.Lines)
			defer stop()
		}
		row, counts := make([]string, len(texts)), make([]int, len(texts))
		for live := len(texts); live > 0; {
			live = 0
			for i := range texts {
				line, err, ok := next[i]()
				if err != nil {
					yield(nil, err)
					return
				}
				if ok {
					row[i] = line
					counts[i]++
					live++
				}
			}
			if live == len(texts) && !yield(row, nil) {
				return
			}
		}
		for i, count := range counts {
			if count != counts[0] {
				yield(nil, fault.Input("%s has %d lines but %s has %d", texts[i].Name, count, texts[0].Name, counts[0]))
				return
			}
		}
	}
}
