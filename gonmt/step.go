package gonmt

import "github.com/godali/godali/native"

// A decodable is the weights of any architecture on a device, as search sees them.
type decodable interface {
	// planDecoder reserves a decoder for batches within the limit.
	planDecoder(plan *native.Buffer, limit batchLimit) decoder
}

// A decoder extends the hypotheses of a batch of sentences by one token a step.
type decoder interface {
	// begin encodes source sentences, each ending in EOS, and forgets the batch before.
	begin(s *native.Stream, sources [][]int32)
	// step returns the logits of the next token: F32, a row for each of st.tokens. They last until the next
	// step, and the caller may overwrite them. The device's work should be one Replay.
	step(s *native.Stream, st *step) native.Matrix
}

// A batchLimit is the most that a decoder holds at once.
type batchLimit struct {
	rows       int // live in a step
	sourceRows int // source tokens of a batch
	slots      int // live rows of all a batch's steps together
	length     int // of a source or a translation
}

// stepRows is the rows of a step with that many live ones.
func stepRows(live int) int { return roundRows(live, searchPrecision) }

// stepSpans is the most spans of a step with that many rows.
func stepSpans(rows int) int { return roundRows(rows+1, 1) }

// A step is one token for each hypothesis of a batch. The live rows come first, ordered by sentence,
// and spare rows round them up.
type step struct {
	position  int            // of the tokens; at 0 they are BOS, one for each sentence
	tokens    []native.Token // a row each
	parents   []int32        // for each row, the one of the step before that it continues; at position 0, its sentence
	sentences []int32        // for each live row, its place in the batch
}

func (st *step) live() int { return len(st.sentences) }

// reset empties the step for that position.
func (st *step) reset(position int) {
	*st = step{position, st.tokens[:0], st.parents[:0], st.sentences[:0]}
}

func (st *step) add(sentence, parent int, token int32) {
	st.tokens = append(st.tokens, native.Token{ID: token, Position: int32(st.position)})
	st.parents, st.sentences = append(st.parents, int32(parent)), append(st.sentences, int32(sentence))
}

// pad appends the spare rows, which continue row 0.
func (st *step) pad() {
	for len(st.tokens) < stepRows(st.live()) {
		st.tokens, st.parents = append(st.tokens, spareToken), append(st.parents, 0)
	}
}

// spans overwrites dst with spans that join each sentence's rows to the keys of its span in sources.
// The spare rows get one without keys, and empty spans round their number up.
func (st *step) spans(dst, sources []native.Span) []native.Span {
	dst = dst[:0]
	for i, sentence := range st.sentences {
		if i == 0 || sentence != st.sentences[i-1] {
			dst = append(dst, native.Span{QueryStart: int32(i), KeyStart: sources[sentence].KeyStart, Keys: sources[sentence].Keys})
		}
		dst[len(dst)-1].Queries++
	}
	dst = append(dst, native.Span{QueryStart: int32(st.live()), Queries: int32(len(st.tokens) - st.live())})
	return padSpans(dst, roundRows(len(dst), 1))
}
