package main

import (
	"iter"
	"os"
	"strings"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/metric"
	"github.com/godali/godali/internal/ngram"
	"github.com/godali/godali/internal/parallel"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/internal/wordcut"
)

func readPairs(j *job) error {
	return j.report(func() (any, error) { return sum(j.pairs(), func([2]string) int { return 1 }) })
}

// tokenize shares the lines among threads, as the analyses do.
func tokenize(j *job) error {
	count := func(lines []string) (n int) {
		for _, line := range lines {
			for t := range token.Split(line) {
				n += min(len(t.Text), 1)
			}
		}
		return n
	}
	return j.report(func() (any, error) {
		counts := parallel.Batches(j.ctx, j.lines(0), func(line string) int { return len(line) }, func() func([]string) int { return count })
		return sum(counts, func(n int) int { return n })
	})
}

func cutWords(j *job) error {
	return j.report(func() (any, error) {
		text, err := wordcut.Survey(j.lines(0))
		if err != nil {
			return nil, err
		}
		cutter, err := wordcut.For(j.ctx, text)
		if err != nil {
			return nil, err
		}
		return sum(j.lines(0), func(line string) (n int) {
			for t := range cutter.Tokens(line) {
				n += min(len(t.Text), 1)
			}
			return n
		})
	})
}

func encode(j *job) error {
	return j.report(func() (any, error) {
		model, err := bpe.Load(j.Model)
		if err != nil {
			return nil, err
		}
		var ids []int32
		encoder := model.NewEncoder()
		return sum(j.lines(0), func(line string) int {
			ids = encoder.Encode(ids[:0], line)
			return len(ids)
		})
	})
}

func score(j *job) error {
	return j.report(func() (any, error) {
		return metric.Stream(j.ctx, metric.Options{Lang: j.Langs[1]}, metric.Text{Lines: j.lines(0)}, metric.Text{Lines: j.lines(1)})
	})
}

// fields splits tokenised text.
func fields(text corpus.Lines) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		var words []string
		for line, err := range text {
			words = words[:0]
			for word := range strings.SplitSeq(line, " ") {
				words = append(words, word)
			}
			if !yield(words, err) {
				return
			}
		}
	}
}

func trainNGrams(j *job) error {
	return j.report(func() (any, error) {
		model, err := ngram.Train(j.ctx, fields(j.lines(0)), ngram.DefaultOrder)
		if err != nil {
			return nil, err
		}
		return nil, atomicfile.Write(j.Out, model.Save)
	})
}

func queryNGrams(j *job) error {
	return j.report(func() (any, error) {
		file, err := os.Open(j.Model)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		model, err := ngram.Load(file)
		if err != nil {
			return nil, err
		}
		p, err := model.Perplexity(j.ctx, fields(j.lines(0)))
		return p.All, err
	})
}
