package ngram

import (
	"context"
	"iter"
	"math"

	"github.com/godali/godali/internal/fault"
)

// Perplexity says how surprising a text is, in the figures that KenLM's query prints.
type Perplexity struct {
	All     float64 `json:"perplexity"`       // 10 to the minus mean log10 probability of the tokens
	Known   float64 `json:"perplexity_known"` // the same, leaving out the unknown ones
	Tokens  int64   `json:"tokens"`           // words and ends of sentences
	Unknown int64   `json:"unknown"`
}

// Perplexity scores each sentence from Begin to End.
func (m *Model) Perplexity(ctx context.Context, sentences iter.Seq2[[]string, error]) (Perplexity, error) {
	var p Perplexity
	var known, unknown float64
	for words, err := range sentences {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return Perplexity{}, err
		}
		state := m.Begin()
		var log10 float32
		for _, word := range words {
			id := m.ID(word)
			if log10, state = m.Score(state, id); id == Unknown {
				unknown += float64(log10)
				p.Unknown++
			} else {
				known += float64(log10)
			}
		}
		log10, _ = m.Score(state, m.End())
		known += float64(log10)
		p.Tokens += int64(len(words)) + 1
	}
	if p.Tokens == 0 {
		return Perplexity{}, fault.Input("there are no sentences to measure perplexity on")
	}
	p.All = math.Pow(10, -(known+unknown)/float64(p.Tokens))
	p.Known = math.Pow(10, -known/float64(p.Tokens-p.Unknown))
	return p, nil
}
