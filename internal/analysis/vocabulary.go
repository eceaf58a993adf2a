// Package analysis measures corpora, lexicons and translations as Hu et al. (2019) do.
//
// A word is a case-folded token that is not punctuation, so numbers are words. Text in a
// script without spaces is to be cut first, by package wordcut. Shares are in percent.
package analysis

import (
	"context"
	"slices"
	"strings"

	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/internal/wordid"
)

// wordsOf returns the words of a line, in buffer's memory.
func wordsOf(buffer []string, line string) []string {
	return slices.DeleteFunc(token.Words(buffer[:0], line), token.IsPunct)
}

// percent is 0 where the whole is.
func percent[T int | int64](part, whole T) float64 {
	return 100 * float64(part) / float64(max(whole, 1))
}

// A Vocabulary counts the words or subwords of a text. The zero value is empty.
type Vocabulary struct{ counted wordid.Counts }

// Words lists the distinct words, in no fixed order. The caller must not change the list.
func (v Vocabulary) Words() []string { return v.counted.Words }

// Count is how often a word occurs.
func (v Vocabulary) Count(word string) int64 {
	if id := v.counted.Find(word); id >= 0 {
		return v.counted.Counts[id]
	}
	return 0
}

// CountWords returns the vocabulary of a text.
func CountWords(ctx context.Context, text corpus.Lines) (Vocabulary, error) {
	var parts []*wordid.Counts
	err := eachLines(ctx, "counting words", text, func() func([]string) {
		part := new(wordid.Counts)
		parts = append(parts, part)
		return func(lines []string) {
			words := make([]string, 0, 256)
			for _, line := range lines {
				for word := range token.Folded(line) {
					if token.IsPunct(word) {
						continue
					}
					if words = append(words, word); len(words) == cap(words) {
						part.Add(words)
						words = words[:0]
					}
				}
			}
			part.Add(words)
		}
	})
	if err != nil || parts == nil {
		return Vocabulary{}, err
	}
	for _, part := range parts[1:] {
		parts[0].AddCounts(part.Words, part.Counts)
	}
	return Vocabulary{*parts[0]}, nil
}

// CountSubwords returns the vocabulary of a text as a model reads it, with its case and punctuation.
func CountSubwords(ctx context.Context, text corpus.Lines, subwords bpe.Segmenter) (Vocabulary, error) {
	var v Vocabulary
	var split []byte
	err := each(ctx, "counting subwords", text, func(line string) (err error) {
		split, err = subwords.Split(split[:0], line)
		v.counted.Add(strings.Fields(string(split)))
		return err
	})
	return v, err
}

// SourceWords returns the words that have a row in a lexicon.
func SourceWords(lexicon [][2]string) (v Vocabulary) {
	words := make([]string, len(lexicon))
	for i, pair := range lexicon {
		words[i] = token.Fold(pair[0])
	}
	v.counted.Add(words)
	return v
}

// Without returns the part of v that other lacks.
func (v Vocabulary) Without(other Vocabulary) (rest Vocabulary) {
	for id, otherID := range other.counted.AppendFound(nil, v.Words()) {
		if otherID < 0 {
			rest.counted.AddCounts(v.Words()[id:id+1], v.counted.Counts[id:])
		}
	}
	return rest
}

// A Share is a part of a whole.
type Share struct {
	Count   int64   `json:"count"`
	Of      int64   `json:"of"`
	Percent float64 `json:"percent"`
}

func share(count, of int64) Share { return Share{count, of, percent(count, of)} }

// Coverage is how much of a text is known: of its distinct words, and of its running words.
type Coverage struct {
	Types  Share `json:"types"`
	Tokens Share `json:"tokens"`
}

// CoveredBy measures how much of v occurs in known. That is the paper's word coverage (section 3.5) for a test
// set and a pseudo corpus, and its word or subword overlap (table 7) for a domain and the general corpus.
func (v Vocabulary) CoveredBy(known Vocabulary) Coverage {
	var types, tokens, all int64
	for id, knownID := range known.counted.AppendFound(nil, v.Words()) {
		n := v.counted.Counts[id]
		if all += n; knownID >= 0 {
			types, tokens = types+1, tokens+n
		}
	}
	return Coverage{share(types, int64(len(v.Words()))), share(tokens, all)}
}

// An OOVRow is one corpus's row of tables 11 and 12.
type OOVRow struct {
	Words   int       `json:"words"`   // distinct ones in this corpus
	Missing []int64   `json:"missing"` // for each corpus, its distinct words that this one lacks
	Ratio   []float64 `json:"ratio"`   // Missing over Words
}

// OOV compares every two vocabularies.
func OOV(vocabularies []Vocabulary) []OOVRow {
	rows := make([]OOVRow, len(vocabularies))
	for i, known := range vocabularies {
		row := OOVRow{Words: len(known.Words())}
		for _, v := range vocabularies {
			types := v.CoveredBy(known).Types
			missing := types.Of - types.Count
			row.Missing, row.Ratio = append(row.Missing, missing), append(row.Ratio, float64(missing)/float64(max(row.Words, 1)))
		}
		rows[i] = row
	}
	return rows
}
