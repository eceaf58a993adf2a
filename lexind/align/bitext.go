package align

import (
	"context"
	"iter"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/internal/wordid"
)

// A side is the sentences of one language, end to end.
type side struct {
	wordid.Text

	stemIDs   wordid.Vocabulary
	stemOf    []int32   // by word
	frequency []float32 // by stem
}

// stems appends the stems of sentence n to dst.
func (s *side) stems(dst []int32, n int) []int32 {
	for _, word := range s.Sentence(n) {
		dst = append(dst, s.stemOf[word])
	}
	return dst
}

// The model knows a word by its first few characters, so that its forms share their counts.
const stemLength = 5

func stem(word string) string {
	length := 0
	for at := range word {
		if length++; length > stemLength {
			return word[:at]
		}
	}
	return word
}

func (s *side) findStems() {
	s.stemOf = make([]int32, len(s.Words))
	for id, word := range s.Words {
		s.stemOf[id] = s.stemIDs.ID(stem(word))
	}
	counts := make([]int, len(s.stemIDs.Words))
	for _, word := range s.Tokens {
		counts[s.stemOf[word]]++
	}
	for _, n := range counts {
		s.frequency = append(s.frequency, float32(n))
	}
}

// A bitext is a parallel corpus. Both sentences of a pair that cannot be aligned are empty.
type bitext struct{ source, target side }

func (b *bitext) len() int { return b.source.Len() }

func readBitext(ctx context.Context, pairs iter.Seq2[[2]string, error], tokenized bool) (*bitext, error) {
	b := new(bitext)
	split := token.Words
	if tokenized {
		split = ownTokens
	}
	task := progress.Start(ctx, "reading pairs", 0, "pairs")
	defer task.Done()
	var source, target []string
	var blank, long int
	for pair, err := range pairs {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return nil, err
		}
		source, target = split(source[:0], pair[0]), split(target[:0], pair[1])
		switch {
		case len(source) == 0 || len(target) == 0:
			source, target, blank = source[:0], target[:0], blank+1
		case len(source) > MaxWords || len(target) > MaxWords:
			source, target, long = source[:0], target[:0], long+1
		}
		b.source.Add(source)
		b.target.Add(target)
		task.Add(1)
	}
	if blank+long > 0 {
		progress.Warnf(ctx, "%d of %d pairs are not aligned: %d with a blank side, %d with a side of over %d tokens",
			blank+long, b.len(), blank, long, MaxWords)
	}
	if b.len() == 0 {
		return nil, fault.Input("there are no sentence pairs to align")
	}
	b.source.findStems()
	b.target.findStems()
	return b, nil
}

func ownTokens(dst []string, line string) []string {
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == ' ' || r == '\t' }) {
		dst = append(dst, token.Fold(word))
	}
	return dst
}

// blockPairs is how many pairs a thread takes at a time.
const blockPairs = 256

// count fills a new table. Each thread calls start once, and then the function that it
// returns for some of the pairs that are not empty. Any thread may get any pair.
func (b *bitext) count(ctx context.Context, threads int, task *progress.Task, start func(*tally) func(pair int)) (*table, error) {
	counts := newTable()
	var taken atomic.Int64
	var group errgroup.Group
	for range min(threads, b.len()/blockPairs+1) {
		group.Go(func() error {
			tally := &tally{table: counts}
			defer tally.flush()
			visit := start(tally)
			for ctx.Err() == nil {
				first := int(taken.Add(blockPairs)) - blockPairs
				if first >= b.len() {
					return nil
				}
				end := min(first+blockPairs, b.len())
				for pair := first; pair < end; pair++ {
					if len(b.source.Sentence(pair)) > 0 {
						visit(pair)
					}
				}
				task.Add(int64(end - first))
			}
			return ctx.Err()
		})
	}
	return counts, group.Wait()
}
