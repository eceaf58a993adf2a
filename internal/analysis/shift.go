package analysis

import (
	"context"
	"iter"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/ngram"
	"github.com/godali/godali/internal/token"
)

// Shift is table 9: element [i][j] is the perplexity of text i under a 5-gram model of text j.
// It holds one model at a time, and reads each text once more than there are texts.
func Shift(ctx context.Context, texts []corpus.Lines) ([][]ngram.Perplexity, error) {
	table := make([][]ngram.Perplexity, len(texts))
	for _, training := range texts {
		model, err := ngram.Train(ctx, tokensOf(training), ngram.DefaultOrder)
		if err != nil {
			return nil, err
		}
		for i, text := range texts {
			p, err := model.Perplexity(ctx, tokensOf(text))
			if err != nil {
				return nil, err
			}
			table[i] = append(table[i], p)
		}
	}
	return table, nil
}

// tokensOf yields the case-folded tokens, punctuation included, of each line that has any.
func tokensOf(text corpus.Lines) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		var tokens []string
		for line, err := range text {
			if tokens = token.Words(tokens[:0], line); (len(tokens) > 0 || err != nil) && !yield(tokens, err) {
				return
			}
		}
	}
}
