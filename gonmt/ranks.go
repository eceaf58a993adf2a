package gonmt

import (
	"cmp"
	"context"
	"fmt"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/ranks"
	"github.com/godali/godali/native"
)

// Several ranks train one model thus. Each holds the whole corpus and the weights, deals the same batch and
// learns from its own part of it; the gradients are summed, and each takes the same step. All else falls to
// rank 0: validation and what it decides, checkpoints, the log and the model.

// bucketSize is how many of the gradient's floats start to be summed at a time.
var bucketSize = 1 << 21

// ownPart is this rank's run of a batch's pairs, which may be empty. The parts have nearly equal target tokens.
func (t *trainer) ownPart(pairs []int, tokens int) (own []int) {
	if t.ranks == nil {
		return pairs
	}
	at, before := t.ranks.Place(), 0
	for _, i := range pairs {
		_, target := t.sampler.data.pair(i)
		if (before+len(target)/2)*at.Size/tokens == at.Rank {
			own = append(own, i)
		}
		before += len(target)
	}
	return own
}

// settle says that the gradient of the layers' matrices is final from that offset on, as it becomes from
// the last layer to the first. If it is to be summed, the whole buckets in that range start.
func (n *network) settle(s *native.Stream, from int) {
	var buckets []native.Matrix
	for n.unsummed > 0 && max(n.unsummed-bucketSize, 0) >= from {
		start := max(n.unsummed-bucketSize, 0)
		buckets, n.unsummed = append(buckets, n.gradient.ColRange(start, n.unsummed)), start
	}
	s.StartSums(buckets...)
}

// finishSums sums the rest of the gradient, which is final only once the embeddings' is, and
// reports whether any rank was told to stop.
func (t *trainer) finishSums(ctx context.Context, s *native.Stream) bool {
	if n := t.optimiser.network; t.ranks != nil {
		return s.Sum(n.gradient.ColRange(n.matrixSize, n.size), ctx.Err() != nil)
	}
	return ctx.Err() != nil
}

// checkRanks refuses ranks that would not compute the same run.
func (t *trainer) checkRanks(key string) error {
	type run struct{ Key, Precision string }
	runs, err := ranks.Gather(t.ranks, run{key, t.Precision})
	for rank, r := range runs {
		switch {
		case err != nil:
		case r.Key != runs[0].Key:
			err = fault.Input("rank %d has read other pairs, weights or settings than rank 0: each rank needs the same files, and cannot read a pipe", rank)
		case r.Precision != runs[0].Precision:
			err = fault.Input("rank %d would compute in %s and rank 0 in %s: name one precision", rank, r.Precision, runs[0].Precision)
		}
	}
	return err
}

// restore goes on from rank 0's latest checkpoint, however many ranks made it.
func (t *trainer) restore(ctx context.Context, s *native.Stream, saves *checkpoints) error {
	if t.ranks.Leads() {
		if err := saves.restore(ctx, s, t); err != nil {
			return err
		}
	}
	if t.Ranks = 0; t.ranks == nil {
		return nil
	}
	t.Ranks = t.ranks.Place().Size
	state, err := ranks.Share(t.ranks, checkpointState{checkpointVersion, t.Summary, t.dealt, t.validated}, 0)
	if err != nil || state.Summary.Steps == 0 && state.Validated < 0 {
		return err
	}
	t.Summary, t.dealt, t.validated = state.Summary, state.Dealt, state.Validated
	o := t.optimiser
	return t.copyFromLeader(s, o.weights, o.mean, o.square, o.state)
}

// copyFromLeader gives every rank the values that rank 0 has in the optimiser's rows.
func (t *trainer) copyFromLeader(s *native.Stream, rows ...native.Matrix) error {
	for _, row := range rows {
		values := make([]float32, row.Cols())
		if s.Floats(row, values); s.Err() != nil {
			return s.Err()
		}
		if err := t.ranks.Broadcast(values); err != nil {
			return err
		}
		if row == t.optimiser.weights {
			t.optimiser.load(s, values)
		} else {
			s.SetFloats(row, values)
		}
	}
	return nil
}

// validateOnLeader is validate for one rank of any number. The weights are first made the same again,
// because unlike processors round a step differently.
func (t *trainer) validateOnLeader(ctx context.Context, device *native.Device) error {
	if t.ranks != nil {
		if err := device.Run(func(s *native.Stream) error { return t.copyFromLeader(s, t.optimiser.weights) }); err != nil {
			return err
		}
	}
	if !t.ranks.Leads() {
		t.validated = t.Steps
	} else if err := t.validate(ctx, device); ctx.Err() == nil {
		return err
	}
	return nil
}

// decide says whether training is over and whether it must stop short, alike on all ranks.
func (t *trainer) decide(ctx context.Context) (over bool, stop, err error) {
	stop = cmp.Or(ctx.Err(), t.log.err)
	stopped, err := t.ranks.Any(stop != nil)
	if stopped && stop == nil {
		stop = fmt.Errorf("another rank was told to stop: %w", context.Canceled)
	}
	if err == nil {
		over, err = t.ranks.Any(t.ranks.Leads() && (t.spent() || t.impatient()))
	}
	return over, stop, err
}

// save writes a checkpoint, if this is the rank that keeps them.
func (t *trainer) save(device *native.Device, saves *checkpoints) error {
	if !t.ranks.Leads() {
		return nil
	}
	return device.Run(func(s *native.Stream) error { return saves.save(s, t) })
}
