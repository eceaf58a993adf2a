// Package align finds which words of parallel sentences translate each other,
// and draws a seed lexicon from the links.
//
// The model is a hidden Markov model in each direction (Vogel et al. 1996),
// started from a preference for the diagonal. The two are trained to agree: a
// link counts as the product of its two posteriors (Liang et al. 2006). Nothing
// is random and counts are integers, so the result is the same on any number of threads.
package align

import (
	"bufio"
	"context"
	"io"
	"iter"
	"runtime"
	"strconv"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

// MaxWords is the most tokens that a side of a pair may have. A longer pair gets no links.
const MaxWords = 256

// Options say how to align. The zero value is the default.
type Options struct {
	// Tokenized takes what stands between spaces and tabs as tokens, instead of
	// splitting off punctuation. Case is folded either way.
	Tokenized bool
	// Grow symmetrises by grow-diag-final-and, which links more tokens, as phrase extraction needs.
	// Otherwise a link needs the support of both directions.
	Grow    bool
	Threads int // 0 means GOMAXPROCS
}

// A Link joins two tokens of a pair, each given by its zero-based position.
type Link struct{ Source, Target int }

// An Alignment holds a corpus, as token ids, and its links.
type Alignment struct {
	text    *bitext
	threads int
	links   [][]link // by pair
	linked  index    // the pairs of words that either direction links, by how often
}

type link struct{ source, target uint8 }

// Train reads (source, target) sentences once, learns from them and aligns them.
func Train(ctx context.Context, pairs iter.Seq2[[2]string, error], o Options) (*Alignment, error) {
	if o.Threads < 0 {
		return nil, fault.Input("cannot align on %d threads", o.Threads)
	}
	if o.Threads == 0 {
		o.Threads = runtime.GOMAXPROCS(0)
	}
	text, err := readBitext(ctx, pairs, o.Tokenized)
	if err != nil {
		return nil, err
	}
	task := progress.Start(ctx, "aligning", int64(text.len()*(len(jumpSchedule)+2)), "pairs")
	defer task.Done()
	t := trainer{text: text, grow: o.Grow, threads: o.Threads, task: task}
	m, err := t.train(ctx)
	if err != nil {
		return nil, err
	}
	return t.decode(ctx, m)
}

// Len is the number of pairs that were read.
func (a *Alignment) Len() int { return len(a.links) }

// Links are the symmetrised links of a pair, ordered by source, then target.
// A pair with a blank or over-long side has none.
func (a *Alignment) Links(pair int) []Link {
	links := make([]Link, len(a.links[pair]))
	for i, l := range a.links[pair] {
		links[i] = Link{int(l.source), int(l.target)}
	}
	return links
}

// WritePharaoh writes a line for each pair, holding its links as in "0-0 1-2 2-1".
func (a *Alignment) WritePharaoh(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, links := range a.links {
		line := out.AvailableBuffer()
		for i, l := range links {
			if i > 0 {
				line = append(line, ' ')
			}
			line = strconv.AppendInt(line, int64(l.source), 10)
			line = strconv.AppendInt(append(line, '-'), int64(l.target), 10)
		}
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return out.Flush()
}
