// Package analysis measures corpora, lexicons and translations as Hu et al. (2019) do.
//
// A word is a case-folded token that is not punctuation, so numbers are words. Text in a
// script without spaces is to be cut first, by package wordcut. Shares are in percent.
package analysis

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/parallel"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/internal/wordid"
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

// eachBatch visits in order what several workers make of a stream. See [parallel.Batches].
func eachBatch[T, R any](ctx context.Context, label string, stream iter.Seq2[T, error], bytes func(T) int, start func() func([]T) R, visit func(R) error) error {
	task := progress.Start(ctx, label, 0, "lines")
	defer task.Done()
	counting := func() func([]T) R {
		work := start()
		return func(batch []T) R {
			defer task.Add(int64(len(batch)))
			return work(batch)
		}
	}
	for result, err := range parallel.Batches(ctx, stream, bytes, counting) {
		if err != nil {
			return err
		}
		if err := visit(result); err != nil {
			return err
		}
	}
	return nil
}

// eachLines shares the lines of a text among workers, which keep their own results.
func eachLines(ctx context.Context, label string, text corpus.Lines, start func() (worker func(lines []string))) error {
	return eachBatch(ctx, label, text, func(line string) int { return len(line) }, func() func([]string) struct{} {
		work := start()
		return func(lines []string) struct{} {
			work(lines)
			return struct{}{}
		}
	}, func(struct{}) error { return nil })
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
	var parts []*wordid.Counts
	err := eachLines(ctx, "counting words", text, func() func([]string) {
		spellings := new(wordid.Counts)
		parts = append(parts, spellings)
		return func(lines []string) {
			words := make([]string, 0, 256)
			for _, line := range lines {
				for t := range token.Split(line) {
					if words = append(words, t.Text); len(words) == cap(words) {
						spellings.Add(words)
						words = words[:0]
					}
				}
			}
			spellings.Add(words)
		}
	})
	largest := 0
	for _, spellings := range parts {
		largest = max(largest, len(spellings.Words))
	}
	words := make(Vocabulary, largest)
	for _, spellings := range parts {
		for id, spelling := range spellings.Words { // so a spelling is folded once, not wherever it occurs
			if spelling != "" && !token.IsPunct(spelling) {
				words[token.Fold(spelling)] += spellings.Counts[id]
			}
		}
	}
	return words, err
}

// CountSubwords returns the vocabulary of a text as a model reads it, with its case and punctuation.
func CountSubwords(ctx context.Context, text corpus.Lines, subwords bpe.Segmenter) (Vocabulary, error) {
	var counted wordid.Counts
	var split []byte
	err := each(ctx, "counting subwords", text, func(line string) (err error) {
		split, err = subwords.Split(split[:0], line)
		counted.Add(strings.Fields(string(split)))
		return err
	})
	pieces := make(Vocabulary, len(counted.Words))
	for id, piece := range counted.Words {
		pieces[piece] = counted.Counts[id]
	}
	return pieces, err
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
		for j, v := range vocabularies {
			shared := int64(len(v))
			if j < i {
				shared = int64(len(known)) - rows[j].Missing[i]
			} else if j > i {
				shared = v.CoveredBy(known).Types.Count
			}
			missing := int64(len(v)) - shared
			row.Missing, row.Ratio = append(row.Missing, missing), append(row.Ratio, float64(missing)/float64(max(row.Words, 1)))
		}
		rows[i] = row
	}
	return rows
}
