package phrase

import (
	"math/bits"

	"github.com/godali/godali/internal/ngram"
)

const (
	maxPhrase     = 10 // words
	maxDistortion = 16
)

// A coverage is the source words that are translated: all before first, and those whose bit is set, counting from first.
type coverage struct {
	first int32
	mask  uint32
}

func (c coverage) with(s span) coverage {
	mask := c.mask | (1<<s.len()-1)<<(s.start-c.first)
	done := bits.TrailingZeros32(^mask)
	return coverage{c.first + int32(done), mask >> done}
}

// A state is all of a partial translation that the rest of its score depends on.
type state struct {
	coverage
	span             // of the last phrase
	after   [4]uint8 // that phrase's scores for the next one's orientation, padded so that states compare as bytes
	context ngram.State
}

// A hypothesis is a partial translation: an earlier one, and an option.
type hypothesis struct {
	state
	score, language float32 // in all; the language model's part of this step, unweighted
	back, option    int32
	rival           int32 // the next of the worse hypotheses with the same state, or 0
}

// A decoder is a stack decoder (Koehn 2004) with cube pruning (Huang and Chiang 2007). It belongs to one goroutine,
// and keeps its memory from sentence to sentence.
type decoder struct {
	*Model
	weights     vector
	lexicon     map[string]string
	stack, pops int // the hypotheses that are kept, and that are made, for each number of translated words

	hashes  []uint64
	options []option
	ids     []int32
	choices [][maxPhrase]choice          // by start and length
	gaps    [][maxDistortion + 1]float32 // by start and length
	tails   []float32                    // by start

	hypotheses []hypothesis
	waiting    []queue // by translated words: (hypothesis, option), by the estimate of a whole translation through them
	best       queue   // the stack being filled: (hypothesis, unused)
	places     map[state]int32
	deviations queue
	paths      []path
	steps      []step
}

// search translates a sentence that is not empty, and returns the best whole hypothesis. The others are its rivals.
func (d *decoder) search(source []word) int32 {
	n := int32(len(source))
	d.collect(source)
	d.estimateFutures(n)
	for len(d.waiting) <= len(source) {
		d.waiting = append(d.waiting, nil)
	}
	if d.places == nil {
		d.places = map[state]int32{}
	}
	d.hypotheses = append(d.hypotheses[:0], hypothesis{context: d.language.Begin()})
	d.expand(0, 0, n)
	for done := int32(1); done < n; done++ {
		d.fill(done, n)
		d.best.arrange()
		for range min(d.stack, len(d.best)) {
			d.expand(d.best.pop().from, done, n)
		}
	}
	d.fill(n, n)
	return d.best[0].from
}

// expand queues the best option of each span that may follow a hypothesis. A phrase starts within the distortion limit
// of the last one's end, and ends within it of the first word that it leaves behind, so every hypothesis can be finished.
func (d *decoder) expand(from, done, n int32) {
	h, limit := &d.hypotheses[from], d.DistortionLimit
	for start := max(h.first, h.end-limit); start <= min(h.end+limit, h.first+limit, n-1); start++ {
		reach := min(start+d.Longest[0], n, start+int32(bits.TrailingZeros32(h.mask>>(start-h.first))))
		if start > h.first {
			reach = min(reach, h.first+limit)
		}
		for end := start + 1; end <= reach; end++ {
			if c := d.choices[start][end-start-1]; c.estimate != impossible {
				o, q := &d.options[c.first], &d.waiting[done+end-start]
				*q = append(*q, item{h.score + d.move(h, o) + c.estimate + d.future(h.with(o.span), end), from, c.first})
			}
		}
	}
}

// move is the score for the place of an option after a hypothesis.
func (d *decoder) move(h *hypothesis, next *option) float32 {
	w, o := &d.weights, int(orient(h.span, next.span))
	order := w[orderBefore+o]*float32(next.order[0][o]) + w[orderAfter+o]*float32(h.after[o])
	return -order*orderStep - w[distortion]*float32(jump(h.span, next.span))
}

// future estimates the score of the words that are left, with the jump from end back to the first of them.
func (d *decoder) future(c coverage, end int32) float32 {
	at, sum := c.first, -d.weights[distortion]*float32(max(end-c.first, c.first-end))
	for mask := c.mask; mask != 0; {
		gap := bits.TrailingZeros32(mask)
		run := bits.TrailingZeros32(^(mask >> gap))
		sum += d.gaps[at][gap]
		at, mask = at+int32(gap+run), mask>>(gap+run)
	}
	return sum + d.tails[at]
}

// fill makes the most promising hypotheses that have done that many words. Only these are read by the language model.
func (d *decoder) fill(done, n int32) {
	q := d.waiting[done]
	q.arrange()
	d.best = d.best[:0]
	clear(d.places)
	for pops := 0; pops < d.pops && len(q) > 0; pops++ {
		top := q[0]
		h, o := &d.hypotheses[top.from], &d.options[top.to]
		move := d.move(h, o)
		if o.last {
			q.pop()
		} else {
			next := &d.options[top.to+1]
			q.sink(0, item{top.priority - move - o.estimate + d.move(h, next) + next.estimate, top.from, top.to + 1})
		}
		made := hypothesis{coverage: h.with(o.span), span: o.span, score: h.score + move + o.score, back: top.from, option: top.to}
		copy(made.after[:], o.order[1][:])
		made.language, made.context = d.read(h.context, o.ids)
		if done == n {
			end, _ := d.read(made.context, []int32{d.language.End()})
			made.language += end
			made.score += d.closing(&made, n)
			made.state = state{coverage: made.coverage, span: span{n, n}}
		}
		made.score += d.weights[languageModel] * made.language
		d.recombine(&made)
	}
	d.waiting[done] = q[:0]
}

// closing is the score for the orientation of the sentence's end to the last phrase.
func (d *decoder) closing(h *hypothesis, n int32) float32 {
	o := int(orient(h.span, span{n, n + 1}))
	return -d.weights[orderAfter+o] * float32(h.after[o]) * orderStep
}

// recombine adds a hypothesis to the stack, where only the best of each state stands.
func (d *decoder) recombine(h *hypothesis) {
	made := item{priority: h.score + d.future(h.coverage, h.end), from: int32(len(d.hypotheses))}
	if place, seen := d.places[h.state]; !seen {
		d.places[h.state], d.best = int32(len(d.best)), append(d.best, made)
	} else if holder := &d.hypotheses[d.best[place].from]; h.score > holder.score {
		h.rival, d.best[place] = d.best[place].from, made
	} else {
		h.rival, holder.rival = holder.rival, made.from
	}
	d.hypotheses = append(d.hypotheses, *h)
}
