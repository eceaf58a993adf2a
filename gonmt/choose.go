package gonmt

import (
	"context"
	"fmt"
	"slices"

	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
)

// The files of an ensemble's other members. The first is the best by the recipe's own measure.
var memberFiles = map[string]string{
	ByLoss: "best-loss.safetensors", ByBLEU: "best-bleu.safetensors", lastWeights: "last.safetensors",
}

// choose gives the model its weights, once training is over.
func (t *trainer) choose(ctx context.Context, device *native.Device) (err error) {
	r, f := t.Recipe, t.model
	if t.kept[lastWeights], err = t.download(device); err != nil {
		return err
	}
	f.weights, f.members, t.KeptStep = t.kept[lastWeights], nil, t.Steps
	if len(t.devs) > 0 {
		f.weights, t.KeptStep = t.kept[r.StopOn], t.Validations[t.best(r.StopOn)].Step
	}
	if r.Ensemble {
		f.members = map[string][]float32{}
		for name, file := range memberFiles {
			if name != r.StopOn {
				f.members[file] = t.kept[name]
			}
		}
	}
	if r.Average > 0 {
		err = t.average(ctx, device)
	}
	if t.Averaged > 0 {
		progress.Logf(ctx, "keeping the mean of the last %d checkpoints", t.Averaged)
	} else if len(t.devs) > 0 {
		progress.Logf(ctx, "keeping the weights of step %d of %d, which have the best dev %s", t.KeptStep, t.Steps, r.StopOn)
	}
	if err == nil && r.Blend > 0 {
		err = t.blend(ctx, device)
	}
	return err
}

// blend moves the chosen weights back towards the base's, and scores the result.
func (t *trainer) blend(ctx context.Context, device *native.Device) (err error) {
	f, share := t.model, float32(t.Recipe.Blend)
	blended := func(weights []float32) []float32 {
		weights = slices.Clone(weights) // members may be one and the same
		t.base.eachShared(f.layout, weights, func(base, tuned []float32) {
			for i := range tuned {
				tuned[i] += share * (base[i] - tuned[i])
			}
		})
		return weights
	}
	f.weights = blended(f.weights)
	for file, weights := range f.members {
		f.members[file] = blended(weights)
	}
	if len(t.devs) > 0 {
		t.Blended, err = t.scoreOther(ctx, device, f.weights, "blend", "blend with the base")
	}
	return err
}

// scoreOther puts other weights on the device, once training is over, and logs their scores as that event.
func (t *trainer) scoreOther(ctx context.Context, device *native.Device, weights []float32, event, label string) (*Validation, error) {
	if err := device.Run(func(s *native.Stream) error { t.optimiser.load(s, weights); return nil }); err != nil {
		return nil, err
	}
	v, err := t.score(ctx, device, weights, label)
	if err == nil {
		t.log.write(event, v)
	}
	return &v, err
}

// average takes the mean of the recent weights, unless the dev set finds it worse than the best.
func (t *trainer) average(ctx context.Context, device *native.Device) (err error) {
	n := min(t.Recipe.Average, (t.Steps-1)/t.Recipe.ValidateEvery+1)
	mean := make([]float32, t.optimiser.size)
	for k := range n { // a running mean leaves weights that never moved exactly as they are
		for i, w := range t.kept[recentWeights+fmt.Sprint(k)] {
			mean[i] += (w - mean[i]) / float32(k+1)
		}
	}
	if len(t.devs) > 0 {
		t.Mean, err = t.scoreOther(ctx, device, mean, "average", fmt.Sprintf("mean of %d", n))
		if err != nil || t.Validations[t.best(t.Recipe.StopOn)].beats(t.Mean.Score, t.Recipe.StopOn) {
			return err
		}
	}
	t.model.weights, t.KeptStep, t.Averaged = mean, t.Steps, n
	return nil
}
