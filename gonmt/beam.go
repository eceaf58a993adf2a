package gonmt

import (
	"cmp"
	"math"
	"slices"
)

// A hypothesis is a translation in the making.
type hypothesis struct {
	parent *hypothesis
	last   int32
	score  float32   // its log probability
	row    int       // in the step that took its last token
	terms  termState // nil without a glossary
}

// tokens lists the hypothesis after its opening token.
func (h *hypothesis) tokens() []int32 {
	var ids []int32
	for ; h.parent != nil; h = h.parent {
		ids = append(ids, h.last)
	}
	slices.Reverse(ids)
	return ids
}

// A result is a finished translation of one source.
type result struct {
	ids            []int32
	logProbability float64
	score          float64 // what ranks it
}

// A task is a source sentence and the bounds of its search.
type task struct {
	source           []int32 // with its EOS
	terms            terms   // that the translation must hold
	width, maxLength int
}

// searchRules are what the beams of all sentences share.
type searchRules struct {
	specialIDs
	results int     // how many hypotheses must end
	penalty float64 // the power of the length that divides a log probability
}

// continuations is how many of a hypothesis's next tokens a beam needs: its width, after the reserved ids.
func (s specialIDs) continuations(width int) int { return width + len(s.never) + 1 }

// A beam is the search for one sentence's translation. It depends on no other sentence of the batch.
type beam struct {
	task
	*searchRules
	live  []*hypothesis
	ended []result // best first
}

func newBeam(t task, rules *searchRules) beam {
	return beam{task: t, searchRules: rules, live: []*hypothesis{{last: rules.start, terms: t.terms.begin()}}}
}

// advance replaces the live hypotheses, which have length-1 tokens, by their best continuations.
// ids and scores have an equally long row for each: its best tokens in order, then any that it asked for.
func (b *beam) advance(length int, ids []int32, scores []float32) {
	var candidates []hypothesis
	if b.terms == nil {
		candidates = b.bestCandidates(length, ids, scores)
	} else {
		candidates = b.bankedCandidates(length, ids, scores)
	}
	divisor, ahead := math.Pow(float64(length), b.penalty), math.Inf(-1)
	b.live = b.live[:0]
	for rank := 0; rank < len(candidates) && len(b.live) < b.width; rank++ {
		h := &candidates[rank]
		score := float64(h.score) / divisor
		if h.last != b.eos && length < b.maxLength {
			b.live, ahead = append(b.live, h), max(ahead, score)
		} else if rank < b.width {
			at := len(b.ended)
			for at > 0 && b.ended[at-1].score < score {
				at--
			}
			b.ended = slices.Insert(b.ended, at, result{h.tokens(), float64(h.score), score})
		}
	}
	// Poor hypotheses often end first, so their number alone does not stop a better one that is still live.
	if len(b.ended) >= b.results && ahead <= b.ended[0].score {
		b.live = nil
	}
}

// allows reports whether id may be the length-th token. A sentence is never translated by nothing.
func (b *beam) allows(id int32, length int) bool {
	return id >= 0 && !slices.Contains(b.never, id) && (id != b.eos || length > 1)
}

// bestCandidates lists the best continuations in order: enough to fill the beam even if every hypothesis ends.
func (b *beam) bestCandidates(length int, ids []int32, scores []float32) []hypothesis {
	k, most := len(ids)/len(b.live), b.width+len(b.live)
	order := make([]int, 0, most+1)
	for i, parent := range b.live {
		for j := i * k; j < (i+1)*k; j++ {
			scores[j] += parent.score
			at := len(order)
			for at > 0 && scores[order[at-1]] < scores[j] {
				at--
			}
			if at == most {
				break
			}
			if b.allows(ids[j], length) {
				order = slices.Insert(order, at, j)[:min(len(order)+1, most)]
			}
		}
	}
	candidates := make([]hypothesis, len(order))
	for rank, j := range order {
		candidates[rank] = hypothesis{parent: b.live[j/k], last: ids[j], score: scores[j]}
	}
	return candidates
}

// bankedCandidates lists the continuations that can still hold all the terms. Those that need equally many more
// tokens for them form a bank, and the banks take turns, nearest to done first, so that a hypothesis that has
// paid for a term does not compete with those that have not (dynamic beam allocation, Post and Vilar 2018).
func (b *beam) bankedCandidates(length int, ids []int32, scores []float32) []hypothesis {
	type banked struct {
		hypothesis
		need, turn int
	}
	var all []banked
	k := len(ids) / len(b.live)
	for i, parent := range b.live {
		row, before := ids[i*k:][:k], b.terms.need(parent.terms)
		for j, id := range row {
			if !b.allows(id, length) || slices.Contains(row[:j], id) || id == b.eos && before > 0 {
				continue
			}
			h := hypothesis{parent: parent, last: id, score: parent.score + scores[i*k+j]}
			h.terms = b.terms.after(&h, id == b.eos)
			need := b.terms.need(h.terms)
			// What is otherwise complete may add its terms, but not ramble on.
			if rambles := row[0] == b.eos && before > 0 && need >= before; !rambles && need <= b.maxLength-length {
				all = append(all, banked{h, need, 0})
			}
		}
	}
	slices.SortStableFunc(all, func(x, y banked) int { return cmp.Or(x.need-y.need, cmp.Compare(y.score, x.score)) })
	for i := 1; i < len(all); i++ {
		if all[i].need == all[i-1].need {
			all[i].turn = all[i-1].turn + 1
		}
	}
	slices.SortStableFunc(all, func(x, y banked) int { return x.turn - y.turn })
	candidates := make([]hypothesis, min(len(all), b.width+len(b.live)))
	for rank := range candidates {
		candidates[rank] = all[rank].hypothesis
	}
	return candidates
}
