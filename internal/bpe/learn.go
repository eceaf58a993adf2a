package bpe

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/intmap"
)

// minSaving is the fewest ids that a new piece must save on the text.
const minSaving = 2

// Learn builds a vocabulary of at most size ids from one pass over text; a small
// text gives fewer. Each step adds the piece that shortens the encoded text most:
// a merge saves one id an occurrence, and a character of n bytes saves n-1. So a
// character always enters the alphabet before a merge needs it.
func Learn(ctx context.Context, text iter.Seq2[string, error], size int) (*Model, error) {
	return learnFrom(ctx, text, size, false)
}

// LearnFolded is Learn for a vocabulary whose pieces are in lower case, with marks for capitals.
func LearnFolded(ctx context.Context, text iter.Seq2[string, error], size int) (*Model, error) {
	return learnFrom(ctx, text, size, true)
}

func learnFrom(ctx context.Context, text iter.Seq2[string, error], size int, folded bool) (*Model, error) {
	if size < MinSize {
		return nil, fault.Input("a vocabulary of %d subwords is too small: the bytes and reserved ids alone take %d", size, MinSize)
	}
	counts, err := countWords(ctx, text, maxWordBytes)
	if err != nil {
		return nil, err
	}
	if folded {
		counts = foldAll(counts)
	}
	if len(counts) == 0 {
		return nil, fault.Input("there is no text to learn subwords from")
	}
	chars := rankCharacters(counts)
	l := newLearner(counts, chars)
	var alphabet []rune
	merges := [][2]string{}
	for range size - MinSize {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		best, saving := l.best()
		if len(chars) > 0 && chars[0].saving >= max(saving, minSaving) {
			alphabet, chars = append(alphabet, chars[0].char), chars[1:]
			continue
		}
		if saving < minSaving {
			break
		}
		merges = append(merges, l.merge(best))
	}
	return newModel(spec{Folded: folded, Alphabet: string(alphabet), Merges: merges})
}

type character struct {
	char   rune
	saving int64
}

// rankCharacters lists the characters beyond ASCII, those that save most ids first.
func rankCharacters(counts []wordCount) []character {
	var chars []character
	var places intmap.Map[int] // in chars, plus 1
	for _, w := range counts {
		for _, r := range w.word {
			if r < utf8.RuneSelf {
				continue
			}
			place := places.At(uint64(r))
			if *place == 0 {
				chars = append(chars, character{char: r})
				*place = len(chars)
			}
			chars[*place-1].saving += w.count * int64(utf8.RuneLen(r)-1)
		}
	}
	slices.SortFunc(chars, func(a, b character) int { return cmp.Or(cmp.Compare(b.saving, a.saving), cmp.Compare(a.char, b.char)) })
	return chars
}
