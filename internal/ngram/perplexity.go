package ngram

import (
	"context"
	"iter"
	"math"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/parallel"
	"github.com/godali/godali/internal/seq"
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
	start := func() func([][]int32) []scored { return m.scoreAll }
	for tokens, err := range parallel.Batches(ctx, m.numbered(sentences), func(ids []int32) int { return 4 * len(ids) }, start) {
		if err != nil {
			return Perplexity{}, err
		}
		for _, t := range tokens {
			if t.id == Unknown {
				unknown += float64(t.log10)
				p.Unknown++
			} else {
				known += float64(t.log10)
			}
		}
		p.Tokens += int64(len(tokens))
	}
	if p.Tokens == 0 {
		return Perplexity{}, fault.Input("there are no sentences to measure perplexity on")
	}
	p.All = math.Pow(10, -(known+unknown)/float64(p.Tokens))
	p.Known = math.Pow(10, -known/float64(p.Tokens-p.Unknown))
	return p, nil
}

// numbered yields the ids of each sentence's words, and of its end.
func (m *Model) numbered(sentences iter.Seq2[[]string, error]) iter.Seq2[[]int32, error] {
	var room []int32
	return seq.Map(sentences, func(words []string) []int32 {
		if len(words) >= len(room) {
			room = make([]int32, len(words)+1<<12)
		}
		ids := m.words.AppendFound(room[:0], words)
		for i, number := range ids {
			ids[i] = idOf(number)
		}
		ids, room = append(ids, m.End()), room[len(ids)+1:]
		return ids
	})
}

type scored struct {
	id    int32
	log10 float32
}

// lanes is how many sentences are scored side by side.
const lanes = 64

// scoreAll gives each token of the sentences its Score. A step in one sentence waits for memory that the step
// before it names, so sentences take turns, and the blocks of all their next steps are fetched together.
func (m *Model) scoreAll(sentences [][]int32) []scored {
	total := 0
	for _, ids := range sentences {
		total += len(ids)
	}
	tokens := make([]scored, 0, total)
	var next [lanes]query // in each lane
	var at [lanes]int     // the token that it is for
	for busy := 0; len(sentences) > 0 || busy > 0; {
		for ; len(sentences) > 0 && busy < lanes; sentences, busy = sentences[1:], busy+1 {
			next[busy], at[busy] = query{m.begin.head, sentences[0][0]}, len(tokens)
			for _, id := range sentences[0] {
				tokens = append(tokens, scored{id: id})
			}
		}
		m.fetch(next[:busy])
		for lane := busy - 1; lane >= 0; lane-- {
			q := &next[lane]
			c, found := m.step(q.head, q.id)
			tokens[at[lane]].log10 += c.log10
			switch q.head = c.next; {
			case found && q.id == boundary:
				busy--
				*q, at[lane] = next[busy], at[busy]
			case found:
				at[lane]++
				q.id = tokens[at[lane]].id
			}
		}
	}
	return tokens
}
