package native

// #include "calls.h"
import "C"

const (
	// SkipgramLanes divides the width of skip-gram matrices. Pad with columns of zeros, which stay so.
	SkipgramLanes = C.GD_SKIPGRAM_LANES
	// SkipgramGroup is how many consecutive centres share their negatives.
	SkipgramGroup = C.GD_SKIPGRAM_GROUP
	// MaxSkipgramWindow is the most contexts on either side of a centre.
	MaxSkipgramWindow = 256
)

// Subwords are v words made of r rows. Word w has the rows Pieces[Starts[w]:Starts[w+1]],
// and its vector h(w) is their sum, weighted by the same range of Shares.
type Subwords struct {
	Inputs Matrix // r x d, F32; d is a multiple of SkipgramLanes
	Shares Matrix // 1 x Starts[v], F32
	Starts Matrix // 1 x (v + 1), I32
	Pieces Matrix // 1 x Starts[v], I32
}

func (c call) subwords(w Subwords, v int) C.gd_subwords {
	r, d := w.Inputs.rows, w.Inputs.cols
	if d%SkipgramLanes != 0 {
		c.fail("Inputs has %d columns, not a multiple of %d", d, SkipgramLanes)
	}
	return C.gd_subwords{
		inputs: c.matrix("Inputs", w.Inputs, F32, r, d),
		shares: c.matrix("Shares", w.Shares, F32, 1, w.Pieces.cols),
		starts: c.matrix("Starts", w.Starts, I32, 1, v+1),
		pieces: c.matrix("Pieces", w.Pieces, I32, 1, w.Pieces.cols),
	}
}

// WordVectors sets row w of vectors (v x d, F32) to h(w).
func (s *Stream) WordVectors(vectors Matrix, words Subwords) {
	c := s.begin("word_vectors")
	args := C.gd_word_vectors_args{
		words:   c.in().subwords(words, vectors.rows),
		vectors: c.matrix("vectors", vectors, F32, vectors.rows, words.Inputs.cols),
	}
	if c.ready() {
		c.done(C.call_word_vectors(s.table, s.handle, &args))
	}
}

// A Centre is one word of a batch's running text. Its contexts are the Before centres that
// precede it and the After that follow, none of them spare or outside the batch.
type Centre struct {
	Word          int32 // -1 for a spare centre, which has no contexts
	Before, After int32
}

// SetCentres copies a batch to an n x 3, I32 matrix.
func (s *Stream) SetCentres(m Matrix, centres []Centre) { transfer(s, "upload", m, I32, centres) }

// Skipgram describes a step on the loss, for each centre with vector h and m contexts,
// -Σ log σ(h·Outputs[context]) - m NegativeWeight Σ log σ(-h·Outputs[negative]).
//
// A row of Inputs takes the gradient by h of each word that has it, undivided. A row whose gradients
// sum to g adds g·g to its entry s of Squares, and moves by -Rate g / sqrt(1 + Damping s).
type Skipgram struct {
	Subwords
	Outputs   Matrix // v x d, F32
	Squares   Matrix // 1 x (r + v), F32: for Inputs, then for Outputs
	Centres   Matrix // n x 3, I32
	Negatives Matrix // ceil(n / SkipgramGroup) x k, I32
	Rate      Matrix // 1 x 1, F32
	Window    int    // no centre has more contexts on one side

	NegativeWeight, Damping float32
}

// Skipgram updates Inputs, Outputs and Squares.
func (s *Stream) Skipgram(a Skipgram) {
	c := s.begin("skipgram")
	v, n := a.Outputs.rows, a.Centres.rows
	c.require(a.Window >= 0 && a.Window <= MaxSkipgramWindow, "Window is out of range")
	c.require(a.NegativeWeight > 0, "NegativeWeight is not positive")
	args := C.gd_skipgram_args{
		words:     c.subwords(a.Subwords, v),
		outputs:   c.matrix("Outputs", a.Outputs, F32, v, a.Inputs.cols),
		squares:   c.matrix("Squares", a.Squares, F32, 1, a.Inputs.rows+v),
		centres:   c.in().matrix("Centres", a.Centres, I32, n, 3),
		negatives: c.in().matrix("Negatives", a.Negatives, I32, roundUp(n, SkipgramGroup)/SkipgramGroup, a.Negatives.cols),
		rate:      c.in().matrix("Rate", a.Rate, F32, 1, 1),
		window:    C.int32_t(a.Window), negative_weight: C.float(a.NegativeWeight), damping: C.float(a.Damping),
	}
	if c.ready() {
		c.done(C.call_skipgram(s.table, s.handle, &args))
	}
}
