package gonmt

import "github.com/godali/godali/native"

// A decoder extends the hypotheses of a batch of sentences by one token a step. Each step's keys and
// values go to new slots of a cache, and a hypothesis lists the slots of its past.
type decoder struct {
	*pass
	histories           native.Matrix
	logits, ids, scores native.Matrix
	slots, nextSlot     int

	sources     packed
	hostTokens  []native.Token
	hostSpans   []native.Span
	hostHistory []int32
}

// A batchLimit is the most that a decoder holds at once.
type batchLimit struct {
	rows, sourceRows, slots, length int
}

// planDecoder reserves a decoder that finds the best k continuations of each hypothesis.
func planDecoder(plan *native.Buffer, n *network, limit batchLimit, k int) *decoder {
	rows, sourceRows := roundRows(limit.rows, searchPrecision), roundRows(limit.sourceRows, batchPrecision)
	longest := max(limit.length, rows)
	encoder := planPass(plan, n, &n.encoder, nil, sourceRows, maxSpans(sourceRows), longest)
	d := &decoder{
		pass:      planPass(plan, n, &n.decoder, encoder, rows, roundRows(rows+1, 1), longest),
		histories: plan.Matrix(native.I32, rows, historyWidth(limit.length)),
		logits:    plan.Matrix(native.F32, rows, n.vocabulary),
		ids:       plan.Matrix(native.I32, rows, k),
		scores:    plan.Matrix(native.F32, rows, k),
		slots:     limit.slots,
	}
	for i, sub := range n.decoder.sublayers {
		if sub.kind == selfAttention { // spare rows write to the slots past d.slots
			d.at[i].cache = plan.Matrix(n.working, d.slots+rows, 2*n.Width)
		}
	}
	return d
}

// historyWidth is the columns of history that are uploaded for hypotheses of that length.
func historyWidth(length int) int { return max(32, roundRows(length, 0)) }

// begin encodes source sentences, each ending in EOS, and empties the cache.
func (d *decoder) begin(s *native.Stream, sources [][]int32) {
	defer s.Range("encode")()
	d.sources.reset()
	for _, ids := range sources {
		d.sources.add(ids, 0, false)
	}
	d.sources.pad(d.longest)
	d.sources.upload(s, d.source, roundRows(len(d.sources.spans), 1))
	d.encode(s)
	d.source.rows = d.source.tokens.Rows() // steps find their keys by the spans, so one graph serves every batch
	d.nextSlot = 0
}

// A prefix is the start of a translation of one of the batch's sentences.
type prefix struct {
	sentence int
	last     int32   // its last token, which the decoder has not seen yet
	slots    []int32 // of the tokens before that one
}

// A stepKey holds all that decides the calls of a step.
type stepKey struct {
	decoder              *decoder
	rows, spans, history int
}

// step feeds each prefix its last token, and adds that token's slot to it. Prefixes are equally long and
// ordered by sentence. It returns the best next tokens and their log probabilities, a row a prefix.
func (d *decoder) step(s *native.Stream, prefixes []*prefix) (ids []int32, scores []float32) {
	defer s.Range("decoding step")()
	live, position := len(prefixes), len(prefixes[0].slots)
	d.rows = roundRows(live, searchPrecision)
	width := historyWidth(position + 1)
	tokens, spans := d.hostTokens[:0], d.hostSpans[:0]
	d.hostHistory = append(d.hostHistory[:0], make([]int32, d.rows*width)...)
	history := d.hostHistory
	for i, p := range prefixes {
		p.slots = append(p.slots[:position:position], int32(d.nextSlot))
		d.nextSlot++
		copy(history[i*width:], p.slots)
		tokens = append(tokens, native.Token{ID: p.last, Position: int32(position)})
		if i == 0 || p.sentence != prefixes[i-1].sentence {
			source := d.sources.spans[p.sentence]
			spans = append(spans, native.Span{QueryStart: int32(i), KeyStart: source.KeyStart, Keys: source.Keys})
		}
		spans[len(spans)-1].Queries++
	}
	for i := live; i < d.rows; i++ {
		tokens, history[i*width] = append(tokens, spareToken), int32(d.slots+i)
	}
	spans = append(spans, native.Span{QueryStart: int32(live), Queries: int32(d.rows - live)})
	d.spans = roundRows(len(spans), 1)
	d.hostTokens, d.hostSpans = tokens, padSpans(spans, d.spans)

	d.history = d.top(d.histories).ColRange(0, width)
	s.SetTokens(d.top(d.tokens), d.hostTokens)
	s.SetSpans(d.crossSpans.Top(d.spans), d.hostSpans)
	s.SetInts(d.history, d.hostHistory)
	s.Replay(stepKey{d, d.rows, d.spans, width}, func() {
		d.run(s)
		d.forward(s, d.projection(), d.output(), d.top(d.logits), false)
		s.TopK(d.top(d.ids), d.top(d.scores), d.top(d.logits))
	})

	ids, scores = make([]int32, live*d.ids.Cols()), make([]float32, live*d.ids.Cols())
	s.Ints(d.ids.Top(live), ids)
	s.Floats(d.scores.Top(live), scores)
	return ids, scores
}
