package gonmt

import (
	"cmp"
	"context"
	"slices"

	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/native"
)

// A hypothesis is a translation in the making.
type hypothesis struct {
	prefix
	parent *hypothesis
	score  float32 // its log probability
}

// tokens lists the hypothesis after its opening BOS.
func (h *hypothesis) tokens() []int32 {
	var ids []int32
	for ; h.parent != nil; h = h.parent {
		ids = append(ids, h.last)
	}
	slices.Reverse(ids)
	return ids
}

// A beam is the search for one sentence's translation. It depends on no other sentence of the batch.
type beam struct {
	width, maxLength int
	live             []*hypothesis // best first
	ended            int
	best             *hypothesis // of those that ended, by log probability a token
	bestScore        float32
}

// advance replaces the live hypotheses, which have length-1 tokens, by their best continuations.
// ids and scores have an equally long row for each.
func (b *beam) advance(length int, ids []int32, scores []float32) {
	k := len(ids) / len(b.live)
	order := make([]int, 0, len(ids))
	for i, id := range ids {
		scores[i] += b.live[i/k].score
		if id > bpe.EOS || id == bpe.EOS && length > 1 { // a sentence is never translated by nothing
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(scores[j], scores[i]) })
	var next []*hypothesis
	for rank, i := range order {
		parent := b.live[i/k]
		h := &hypothesis{prefix{parent.sentence, ids[i], parent.slots}, parent, scores[i]}
		if ends := h.last == bpe.EOS || length == b.maxLength; !ends {
			if next = append(next, h); len(next) == b.width {
				break
			}
		} else if rank < b.width {
			b.ended++
			if mean := h.score / float32(length); b.best == nil || mean > b.bestScore {
				b.best, b.bestScore = h, mean
			}
		}
	}
	// Poor hypotheses often end first, so their number alone does not stop a better one that is still live.
	if b.ended >= b.width && (len(next) == 0 || next[0].score/float32(length) <= b.bestScore) {
		next = nil
	}
	b.live = next
}

// continuations is how many of a hypothesis's next tokens a beam needs: its width, after the reserved ids.
func continuations(width int) int { return width + int(bpe.EOS) + 1 }

// search translates a batch by beam search. A translation has at most maxLength(source) tokens.
func search(ctx context.Context, s *native.Stream, d *decoder, sources [][]int32, width int, maxLength func(source []int32) int) ([][]int32, error) {
	d.begin(s, sources)
	beams := make([]beam, len(sources))
	for i, source := range sources {
		beams[i] = beam{width: width, maxLength: maxLength(source), live: []*hypothesis{{prefix: prefix{sentence: i, last: bpe.BOS}}}}
	}
	var prefixes []*prefix
	for length := 1; ; length++ {
		prefixes = prefixes[:0]
		for _, b := range beams {
			for _, h := range b.live {
				prefixes = append(prefixes, &h.prefix)
			}
		}
		if len(prefixes) == 0 {
			break
		}
		ids, scores := d.step(s, prefixes)
		if err := cmp.Or(s.Err(), ctx.Err()); err != nil {
			return nil, err
		}
		for i := range beams {
			if n := len(beams[i].live) * d.ids.Cols(); n > 0 {
				beams[i].advance(length, ids[:n], scores[:n])
				ids, scores = ids[n:], scores[n:]
			}
		}
	}
	translations := make([][]int32, len(beams))
	for i, b := range beams {
		translations[i] = b.best.tokens()
	}
	return translations, nil
}
