package gonmt

import (
	"cmp"
	"context"
	"slices"

	"github.com/godali/godali/native"
)

// A hypothesis is a translation in the making.
type hypothesis struct {
	parent *hypothesis
	last   int32
	row    int     // in the step that took its last token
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
	specialIDs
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
		if !slices.Contains(b.never, id) && (id != b.eos || length > 1) { // a sentence is never translated by nothing
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(scores[j], scores[i]) })
	var next []*hypothesis
	for rank, i := range order {
		parent := b.live[i/k]
		h := &hypothesis{parent: parent, last: ids[i], score: scores[i]}
		if ends := h.last == b.eos || length == b.maxLength; !ends {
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
func (s specialIDs) continuations(width int) int { return width + len(s.never) + 1 }

// A searcher runs beam search on any architecture.
type searcher struct {
	special     specialIDs
	decoder     decoder
	ids, scores native.Matrix // each hypothesis's best next tokens
}

func planSearcher(plan *native.Buffer, n decodable, limit batchLimit, width int, special specialIDs) *searcher {
	rows, k := stepRows(limit.rows), special.continuations(width)
	return &searcher{special, n.planDecoder(plan, limit), plan.Matrix(native.I32, rows, k), plan.Matrix(native.F32, rows, k)}
}

// search translates a batch. A translation has at most maxLength(source) tokens.
func (d *searcher) search(ctx context.Context, s *native.Stream, sources [][]int32, width int, maxLength func(source []int32) int) ([][]int32, error) {
	end := s.Range("encode")
	d.decoder.begin(s, sources)
	end()
	beams := make([]beam, len(sources))
	for i, source := range sources {
		beams[i] = beam{specialIDs: d.special, width: width, maxLength: maxLength(source), live: []*hypothesis{{last: d.special.start}}}
	}
	var st step
	for length := 1; ; length++ {
		st.reset(length - 1)
		for i, b := range beams {
			for _, h := range b.live {
				parent := i
				if h.parent != nil {
					parent = h.parent.row
				}
				h.row = st.live()
				st.add(i, parent, h.last)
			}
		}
		if st.live() == 0 {
			break
		}
		st.pad()
		ids, scores := d.best(s, &st)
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

// best takes a step, and returns each live row's best next tokens and their log probabilities.
func (d *searcher) best(s *native.Stream, st *step) (ids []int32, scores []float32) {
	defer s.Range("decoding step")()
	live := st.live()
	s.TopK(native.TopK{Logits: d.decoder.step(s, st).Top(live), IDs: d.ids.Top(live), Scores: d.scores.Top(live)})
	ids, scores = make([]int32, live*d.ids.Cols()), make([]float32, live*d.ids.Cols())
	s.Ints(d.ids.Top(live), ids)
	s.Floats(d.scores.Top(live), scores)
	return ids, scores
}
