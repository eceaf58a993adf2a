package gonmt

import (
	"cmp"
	"context"
	"slices"

	"github.com/godali/godali/internal/parallel"
	"github.com/godali/godali/native"
)

const (
	askedTokens   = 16  // how many tokens of its terms a hypothesis may have scored at a step
	rowsPerThread = 400 // take longer to advance than a thread takes to start
)

// A searcher runs beam search on an ensemble of one or more models, of any architectures.
type searcher struct {
	searchRules
	decoders    []decoder
	tags        [][]int32     // that start a source, for each decoder; may be nil
	ids, scores native.Matrix // each hypothesis's k best next tokens, then those that it asked for
	k, threads  int

	step       step
	hostIDs    []int32
	hostScores []float32
}

// planSearcher reserves a searcher that finds k continuations of each hypothesis, and perhaps serves terms.
func planSearcher(plan *native.Buffer, members []decodable, limit batchLimit, rules searchRules, k int, withTerms bool) *searcher {
	d := &searcher{searchRules: rules, k: k}
	for _, n := range members {
		d.decoders = append(d.decoders, n.planDecoder(plan, limit))
	}
	if withTerms {
		k = d.firstAsked() + askedTokens
	}
	d.ids, d.scores = plan.Matrix(native.I32, limit.rows, k), plan.Matrix(native.F32, limit.rows, k)
	return d
}

// firstAsked is the column of the first token asked for, which must be aligned.
func (d *searcher) firstAsked() int { return (d.k + 3) &^ 3 }

// search returns the finished translations of each task of a batch, best first.
func (d *searcher) search(ctx context.Context, s *native.Stream, tasks []task) ([][]result, error) {
	beams, sources := make([]beam, len(tasks)), make([][]int32, len(tasks))
	for i, t := range tasks {
		beams[i] = newBeam(t, &d.searchRules)
	}
	end := s.Range("encode")
	for m, member := range d.decoders {
		for i, t := range tasks {
			if sources[i] = t.source; d.tags != nil {
				sources[i] = slices.Concat(d.tags[m], t.source)
			}
		}
		member.begin(s, sources)
	}
	end()
	for length := 1; d.prepare(beams, length-1); length++ {
		ids, scores := d.best(s)
		if err := cmp.Or(s.Err(), ctx.Err()); err != nil {
			return nil, err
		}
		d.advance(ctx, beams, length, ids, scores)
	}
	results := make([][]result, len(beams))
	for i, b := range beams {
		results[i] = b.ended
	}
	return results, nil
}

// advance gives each beam its rows of a step's results. A card's batches are large enough to share among threads.
func (d *searcher) advance(ctx context.Context, beams []beam, length int, ids []int32, scores []float32) {
	cols := d.ids.Cols()
	one := func(i int) {
		if live := beams[i].live; len(live) > 0 {
			from, to := live[0].row*cols, (live[0].row+len(live))*cols
			beams[i].advance(length, ids[from:to], scores[from:to])
		}
	}
	if threads := min(d.threads, d.step.live()/rowsPerThread); threads > 1 && cols == d.k { // terms share a speller
		parallel.For(context.WithoutCancel(ctx), threads, len(beams), func(int) func(int) { return one })
		return
	}
	for i := range beams {
		one(i)
	}
}

// prepare makes a step of the live hypotheses, and reports whether there are any.
func (d *searcher) prepare(beams []beam, position int) bool {
	d.step.reset(position)
	d.hostIDs = d.hostIDs[:0]
	for i := range beams {
		b := &beams[i]
		for _, h := range b.live {
			parent := i
			if h.parent != nil {
				parent = h.parent.row
			}
			h.row = d.step.live()
			d.step.add(i, parent, h.last)
			if d.ids.Cols() > d.k {
				d.hostIDs = append(d.hostIDs, slices.Repeat([]int32{-1}, d.ids.Cols())...)
				copy(d.hostIDs[len(d.hostIDs)-askedTokens:], b.terms.wanted(h.terms, b.eos))
			}
		}
	}
	d.step.pad()
	return d.step.live() > 0
}

// best takes the step, and returns the rows of d.ids and d.scores. An ensemble's probabilities are the mean of its members'.
func (d *searcher) best(s *native.Stream) (ids []int32, scores []float32) {
	defer s.Range("decoding step")()
	live, cols := d.step.live(), d.ids.Cols()
	allIDs, allScores := d.ids.Top(live), d.scores.Top(live)
	best := native.TopK{IDs: allIDs.ColRange(0, d.k), Scores: allScores.ColRange(0, d.k)}
	if cols > d.k {
		s.SetInts(allIDs, d.hostIDs)
		best.Asked, best.Answers = allIDs.ColRange(d.firstAsked(), cols), allScores.ColRange(d.firstAsked(), cols)
	}
	best.Logits = d.decoders[0].step(s, &d.step).Top(live)
	for i, member := range d.decoders[1:] {
		s.MixSoftmax(best.Logits, member.step(s, &d.step).Top(live), 1/float32(i+2))
	}
	s.TopK(best)
	n := live * cols
	d.hostIDs, d.hostScores = slices.Grow(d.hostIDs[:0], n)[:n], slices.Grow(d.hostScores[:0], n)[:n]
	s.Ints(allIDs, d.hostIDs)
	s.Floats(allScores, d.hostScores)
	return d.hostIDs, d.hostScores
}
