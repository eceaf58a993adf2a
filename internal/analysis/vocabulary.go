// Package analysis measures corpora, lexicons and translations as Hu et al. (2019) do.
//
// A word is a case-folded token that is not punctuation, so numbers are words. Text in a
// script without spaces is to be cut first, by package wordcut. Shares are in percent.
package analysis

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/token"
)

// each visits the items of a stream.
func each[T any](ctx context.Context, label string, stream func(func(T, error) bool), visit func(T) error) error {
	task := progress.Start(ctx, label, 0, "lines")
	defer task.Done()
	for item, err := range stream {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := visit(item); err != nil {
			return err
		}
		task.Add(1)
	}
	return nil
}

// wordsOf returns the words of a line, in buffer's memory.
func wordsOf(buffer []string, line string) []string {
	return slices.DeleteFunc(token.Words(buffer[:0], line), token.IsPunct)
}

// percent is 0 where the whole is.
func percent[T int | int64](part, whole T) float64 {
	return 100 * float64(part) / float64(max(whole, 1))
}

// A Vocabulary counts the words or subwords of a text.
type Vocabulary map[string]int64

// CountWords returns the vocabulary of a text.
func CountWords(ctx context.Context, text corpus.Lines) (Vocabulary, error) {
	spellings, err := count(ctx, "counting words", text, func(buffer []string, line string) ([]string, error) {
		buffer = buffer[:0]
		for t := range token.Split(line) {
			buffer = append(buffer, t.Text)
		}
		return buffer, nil
	})
	words := make(Vocabulary, len(spellings))
	for spelling, n := range spellings { // so a spelling is folded once, not wherever it occurs
		if word := token.Fold(spelling); word != "" && !token.IsPunct(word) {
			words[word] += n
		}
	}
	return words, err
}

// CountSubwords returns the vocabulary of a text as a model reads it, with its case and punctuation.
func CountSubwords(ctx context.Context, text corpus.Lines, subwords bpe.Segmenter) (Vocabulary, error) {
	var pieces []byte
	return count(ctx, "counting subwords", text, func(buffer []string, line string) (_ []string, err error) {
		pieces, err = subwords.Split(pieces[:0], line)
		return slices.AppendSeq(buffer[:0], strings.FieldsSeq(string(pieces))), err
	})
}

func count(ctx context.Context, label string, text corpus.Lines, split func(buffer []string, line string) ([]string, error)) (Vocabulary, error) {
	counts := map[string]*int64{} // assigning to a key again would keep the line that it points into
	var units []string
	err := each(ctx, label, text, func(line string) (err error) {
		units, err = split(units, line)
		for _, unit := range units {
			n := counts[unit]
			if n == nil {
				n = new(int64)
				counts[strings.Clone(unit)] = n
			}
			*n++
		}
		return err
	})
	v := make(Vocabulary, len(counts))
	for unit, n := range counts {
		v[unit] = *n
	}
	return v, err
}

// SourceWords returns the words that have a row in a lexicon.
func SourceWords(lexicon [][2]string) Vocabulary {
	v := Vocabulary{}
	for _, pair := range lexicon {
		v[token.Fold(pair[0])]++
	}
	return v
}

// Without returns the part of v that other lacks.
func (v Vocabulary) Without(other Vocabulary) Vocabulary {
	rest := Vocabulary{}
	for word, n := range v {
		if other[word] == 0 {
			rest[word] = n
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
	for word, n := range v {
		if all += n; known[word] > 0 {
			types, tokens = types+1, tokens+n
		}
	}
	return Coverage{share(types, int64(len(v))), share(tokens, all)}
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
		row := OOVRow{Words: len(known)}
		for _, v := range vocabularies {
			types := v.CoveredBy(known).Types
			missing := types.Of - types.Count
			row.Missing, row.Ratio = append(row.Missing, missing), append(row.Ratio, float64(missing)/float64(max(row.Words, 1)))
		}
		rows[i] = row
	}
	return rows
}
