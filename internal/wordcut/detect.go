package wordcut

import (
	"context"
	"slices"
	"strings"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/internal/token"
)

// A census counts what [Needed] asks for.
type census struct{ filled, unspaced int64 }

func (c *census) add(line string) {
	if strings.TrimSpace(line) != "" {
		c.filled++
	}
	if token.HasUnspaced(line) {
		c.unspaced++
	}
}

func (c census) needed() bool { return Needed(c.filled, c.unspaced) }

// A Text is lines that have been read through once without an error.
type Text struct {
	corpus.Lines
	census
}

// Survey reads all of a text.
func Survey(lines corpus.Lines) (Text, error) {
	t := Text{Lines: lines}
	for line, err := range lines {
		if err != nil {
			return Text{}, err
		}
		t.add(line)
	}
	return t, nil
}

// Blank reports whether the text has nothing but white space.
func (t Text) Blank() bool { return t.filled == 0 }

// For returns the Cutter of one language: learnt on all its texts if any of them needs one, and otherwise the zero value.
func For(ctx context.Context, texts ...Text) (Cutter, error) {
	var all []corpus.Lines
	for _, text := range texts {
		all = append(all, text.Lines)
	}
	return learnIf(ctx, slices.ContainsFunc(texts, Text.needed), seq.Concat(all...))
}

// CutPairs cuts each side of a parallel corpus that needs it. It reads pairs several times before it returns.
func CutPairs(ctx context.Context, pairs corpus.Pairs) (corpus.Pairs, error) {
	var counts [2]census
	for pair, err := range pairs {
		if err != nil {
			return nil, err
		}
		counts[0].add(pair[0])
		counts[1].add(pair[1])
	}
	var cutters [2]Cutter
	for side := range cutters {
		var err error
		if cutters[side], err = learnIf(ctx, counts[side].needed(), corpus.Side(pairs, side)); err != nil {
			return nil, err
		}
	}
	return Pairs(cutters[0], cutters[1], pairs), nil
}

func learnIf(ctx context.Context, needed bool, text corpus.Lines) (Cutter, error) {
	if !needed {
		return Cutter{}, nil
	}
	model, err := Learn(ctx, text)
	if err != nil {
		return Cutter{}, err
	}
	return New(model), nil
}
