package native

// #include "calls.h"
import "C"

// MixSoftmax sets each row of mixed to the log of a mixture of its softmax and that of logits,
// which has the given share. Both are m x vocabulary, F32.
func (s *Stream) MixSoftmax(mixed, logits Matrix, share float32) {
	c := s.begin("mix_softmax")
	c.require(logits.cols > 0, "the vocabulary is empty")
	c.require(share >= 0 && share <= 1, "the share is outside 0 to 1")
	args := C.gd_mix_softmax_args{
		mixed:  c.matrix("mixed", mixed, F32, logits.rows, logits.cols),
		logits: c.in().matrix("logits", logits, F32, logits.rows, logits.cols),
		share:  C.float(share),
	}
	if c.ready() {
		c.done(C.call_mix_softmax(s.table, s.handle, &args))
	}
}

// TopK describes the k largest entries of each row of log softmax(Logits), best first. The lower id wins a tie.
type TopK struct {
	Logits      Matrix // m x vocabulary, F32
	IDs, Scores Matrix // m x k, I32 and F32
	// Asked (optional, m x w, I32) names more entries, for Answers (F32). One that is no column gives -Inf.
	Asked, Answers Matrix
}

// TopK finds the best next tokens.
func (s *Stream) TopK(a TopK) {
	c := s.begin("top_k")
	m, k := a.Logits.rows, a.IDs.cols
	c.require(k >= 1 && k <= a.Logits.cols, "k is outside 1 to the size of the vocabulary")
	c.require(a.Asked.Absent() == a.Answers.Absent(), "Asked and Answers go together")
	args := C.gd_top_k_args{
		logits:  c.in().matrix("Logits", a.Logits, F32, m, a.Logits.cols),
		ids:     c.matrix("IDs", a.IDs, I32, m, k),
		scores:  c.matrix("Scores", a.Scores, F32, m, k),
		asked:   c.in().optional("Asked", a.Asked, I32, m, a.Asked.cols),
		answers: c.optional("Answers", a.Answers, F32, m, a.Asked.cols),
	}
	if c.ready() {
		c.done(C.call_top_k(s.table, s.handle, &args))
	}
}
