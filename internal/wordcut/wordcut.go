// Package wordcut cuts scripts without spaces, such as Chinese and Japanese, into words:
// the units of a BPE model learnt on that language alone.
package wordcut

import (
	"context"
	"iter"
	"strings"
	"unicode"

	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/internal/token"
)

const (
	// A language is cut into words if over one line in unspacedShare holds a script without spaces.
	unspacedShare = 20
	// It gets a word of several characters for every so many characters of its text, up to maxLongWords.
	charactersPerWord = 200
	maxLongWords      = 30_000
)

// Needed reports whether a text is to be cut, given its lines that are not blank and those that [token.HasUnspaced].
func Needed(filled, unspaced int64) bool { return unspaced*unspacedShare > filled }

// Learn learns the words of one language. It reads text twice.
func Learn(ctx context.Context, text corpus.Lines) (*bpe.Model, error) {
	runs := unspacedRuns(text)
	seen, alphabet, characters := make([]bool, unicode.MaxRune+1), 0, 0
	for run, err := range runs {
		if err != nil {
			return nil, err
		}
		for _, r := range run {
			if characters++; !seen[r] {
				seen[r], alphabet = true, alphabet+1
			}
		}
		characters-- // the tab
	}
	return bpe.Learn(ctx, runs, bpe.MinSize+alphabet+min(characters/charactersPerWord, maxLongWords))
}

// unspacedRuns yields each run after a tab, so that no piece starts with a space.
func unspacedRuns(lines corpus.Lines) corpus.Lines {
	runs := seq.Filter(seq.FlatMap(lines, token.Split), func(t token.Token) bool { return token.IsUnspaced(t.Text) })
	return seq.Map(runs, func(t token.Token) string { return "\t" + t.Text })
}

// A Cutter cuts one language into words. The zero value leaves every token whole. It belongs to one goroutine.
type Cutter struct{ encoder *bpe.Encoder }

// New returns the Cutter of a model from [Learn].
func New(model *bpe.Model) Cutter { return Cutter{model.NewEncoder()} }

// Tokens is [token.Split], with words in place of runs.
func (c Cutter) Tokens(line string) iter.Seq[token.Token] {
	return func(yield func(token.Token) bool) {
		words := make([]string, 0, 32)
		for t := range token.Split(line) {
			if c.encoder != nil && token.IsUnspaced(t.Text) {
				words = c.encoder.Units(words[:0], t.Text)
			} else {
				words = append(words[:0], t.Text)
			}
			for _, t.Text = range words {
				if !yield(t) {
					return
				}
				t.Space = ""
			}
		}
	}
}

// Spaced has a space between any two of the line's words.
func (c Cutter) Spaced(line string) string {
	if c.encoder == nil {
		return line
	}
	var b strings.Builder
	b.Grow(len(line) * 3 / 2)
	for t := range c.Tokens(line) {
		b.WriteString(t.Text)
		b.WriteByte(' ')
	}
	return b.String()
}

// Lines applies [Cutter.Spaced] to a stream.
func (c Cutter) Lines(lines corpus.Lines) corpus.Lines {
	if c.encoder == nil {
		return lines
	}
	return seq.Map(lines, c.Spaced)
}

// Pairs does the same for both sides of a parallel corpus.
func Pairs(source, target Cutter, pairs corpus.Pairs) corpus.Pairs {
	return seq.Map(pairs, func(pair [2]string) [2]string { return [2]string{source.Spaced(pair[0]), target.Spaced(pair[1])} })
}
