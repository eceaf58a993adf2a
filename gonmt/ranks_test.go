package gonmt

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/fakecard"
	"github.com/godali/godali/internal/fakeranks"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/native"
)

// trainOnRanks trains on that many ranks, each with the context and options that own gives it.
func trainOnRanks(t *testing.T, size int, o TrainOptions, own func(rank int, o *TrainOptions) context.Context) ([]*Summary, []error) {
	summaries := make([]*Summary, size)
	return summaries, fakeranks.Run(size, func(g *native.Ranks) error {
		device, err := native.Open(native.Options{Device: "cpu", Threads: 1, Ranks: g})
		if err != nil {
			return err
		}
		defer device.Close()
		ctx, o, rank := t.Context(), o, g.Place().Rank
		if own != nil {
			ctx = own(rank, &o)
		}
		summaries[rank], err = Train(ctx, device, o)
		return err
	})
}

func rankOptions(t *testing.T, steps int64) TrainOptions {
	o := quickOptions(t, steps)
	o.Precision, o.Recipe.Dropout, o.Recipe.Rate, o.Recipe.ValidateEvery = "fp32", 0.1, 0.003, 10
	return o
}

// curve lists the steps, losses and gradient norms of a log.
func curve(t *testing.T, log *bytes.Buffer) (values []float64) {
	for line := range bytes.Lines(log.Bytes()) {
		var e stepEvent
		require.NoError(t, json.Unmarshal(line, &e))
		values = append(values, float64(e.Step+1), e.Loss+1, e.GradientNorm+1)
	}
	return values
}

func TestRanksFollowTheCurveOfOne(t *testing.T) {
	defer func(size int) { bucketSize = size }(bucketSize)
	bucketSize = 200 // a sum that started before its gradient was final would show
	for name, change := range map[string]func(*Recipe){
		"transformer":            func(*Recipe) {},
		"post-norm":              func(r *Recipe) { r.PostNorm, r.Optimizer = true, Adam },
		"lstm":                   func(r *Recipe) { r.Shape = smallShapes["lstm"] },
		"fewer pairs than ranks": func(r *Recipe) { r.BatchSentences, r.Tokens = 2, 200 },
	} {
		t.Run(name, func(t *testing.T) {
			var alone, together bytes.Buffer
			o := rankOptions(t, 20)
			change(&o.Recipe)
			o.Log = &alone
			train(t, openDevice(t, 1), o)
			o.Log = &together
			summaries, errs := trainOnRanks(t, 3, o, nil)
			require.NoError(t, errors.Join(errs...))
			assert.InEpsilonSlice(t, curve(t, &alone), curve(t, &together), 1e-3)
			assert.Equal(t, 3, summaries[0].Ranks)
			assert.Equal(t, summaries[0], summaries[2])
		})
	}
}

func TestOnlyTheLastPartOfABatchIsSummed(t *testing.T) {
	const parts = 3
	r, err := Preset("tiny")
	require.NoError(t, err)
	r.Shape, r.MaxLength = rankOptions(t, 1).Recipe.Shape, 32
	data := randomDataset(r, 2*parts)
	gradient := func(g *native.Ranks, pairs []int) (values []float32, _ error) {
		device, err := native.Open(native.Options{Device: "cpu", Threads: 1, Ranks: g})
		if err != nil {
			return nil, err
		}
		defer device.Close()
		var plan native.Buffer
		l := newLayout(r.Shape, [2]int{r.VocabSize, r.VocabSize})
		n := planNetwork(&plan, l, native.F32, true)
		o := planObjective(&plan, n, r.MaxLength, r.MaxLength, 1<<20) // holds about one pair
		values = make([]float32, l.matrixSize)
		return values, device.Run(func(s *native.Stream) error {
			s.Alloc(&plan)
			n.load(s, l.randomWeights(1))
			o.run(s, data, pairs, lesson{weight: 0.01, summed: g != nil})
			s.Sum(o.totals, false)
			s.Floats(n.gradient.ColRange(0, l.matrixSize), values)
			return nil
		})
	}
	want, err := gradient(nil, data.all())
	require.NoError(t, err)
	var got [2][]float32
	require.NoError(t, errors.Join(fakeranks.Run(2, func(g *native.Ranks) (err error) {
		rank := g.Place().Rank
		got[rank], err = gradient(g, [][]int{data.all()[:1], data.all()[1:]}[rank])
		return err
	})...))
	assert.InDeltaSlice(t, want, got[0], 1e-5)
	assert.Equal(t, got[0], got[1])
}

func TestRanksStopTogetherAndResume(t *testing.T) {
	o := rankOptions(t, 40)
	whole, errs := trainOnRanks(t, 2, o, nil)
	require.NoError(t, errors.Join(errs...))
	want := contents(t, o.Out)

	stop := func() {
		o.Out = filepath.Join(t.TempDir(), "model")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, errs := trainOnRanks(t, 2, o, func(rank int, o *TrainOptions) context.Context {
			if rank == 0 {
				o.Log = cancelOn{`"step":10,`, cancel}
				return t.Context()
			}
			o.Out = filepath.Join(t.TempDir(), "unused")
			return ctx
		})
		for _, err := range errs {
			require.ErrorIs(t, err, context.Canceled)
		}
		saved, err := filepath.Glob(o.Out + ".checkpoints/*" + checkpointSuffix)
		require.NoError(t, err)
		require.Len(t, saved, 1)
		require.Regexp(t, `-000000001[01]\.`, saved[0], "within a step")
	}
	stop()
	_, errs = trainOnRanks(t, 2, o, nil)
	require.NoError(t, errors.Join(errs...))
	assert.Equal(t, want, contents(t, o.Out))

	stop()
	alone := train(t, openDevice(t, 1), o)
	assert.Zero(t, alone.Ranks)
	assert.InEpsilon(t, whole[0].Validations[4].Loss, alone.Validations[4].Loss, 1e-3, "another number of ranks goes on")
}

func TestRanksLosePatienceTogether(t *testing.T) {
	o := rankOptions(t, 500)
	o.Dev, o.Recipe.Patience = seq.Of([][2]string{{"eins", "eins eins"}}...), 1
	summaries, errs := trainOnRanks(t, 2, o, nil)
	require.NoError(t, errors.Join(errs...))
	assert.Less(t, summaries[1].Steps, 100)
	assert.Equal(t, summaries[0], summaries[1])
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("disk full") }

func TestOneRanksFailureEndsAll(t *testing.T) {
	for message, c := range map[string]struct {
		rank  int
		input bool
		spoil func(*TrainOptions)
	}{
		"rank 1: the training corpus has 0": {1, true, func(o *TrainOptions) { o.Train = seq.Of([][2]string{{"eins", ""}}...) }},
		"rank 2 has read other pairs":       {2, true, func(o *TrainOptions) { o.Train = seq.Of(counting(400, 9)...) }},
		"rank 1: unknown precision":         {1, true, func(o *TrainOptions) { o.Precision = "fp4" }},
		"disk full":                         {0, false, func(o *TrainOptions) { o.Log = fullDisk{} }},
		"another run is writing": {0, true, func(o *TrainOptions) {
			if _, release, err := atomicfile.Claim(t.Context(), o.Out, CheckpointsSuffix); assert.NoError(t, err) {
				t.Cleanup(release)
			}
		}},
	} {
		o := rankOptions(t, 20)
		_, errs := trainOnRanks(t, 3, o, func(rank int, o *TrainOptions) context.Context {
			if rank == c.rank {
				c.spoil(o)
			}
			return t.Context()
		})
		for _, err := range errs {
			require.ErrorContains(t, err, message)
			assert.Equal(t, c.input, errors.Is(err, fault.ErrInput), message)
		}
		assert.NoDirExists(t, o.Out)
	}
}

func TestCardsSumBesideTheBackwardPass(t *testing.T) {
	defer func(size int) { bucketSize = size }(bucketSize)
	bucketSize = 8000
	card, o := fakecard.Install(t), rankOptions(t, 10)
	o.Dev = nil
	require.NoError(t, fakeranks.Run(1, func(g *native.Ranks) error {
		device, err := native.Open(native.Options{Device: "cuda", Unchecked: true, Ranks: g})
		if err != nil {
			return err
		}
		defer device.Close()
		_, err = Train(t.Context(), device, o)
		return err
	})[0])
	calls := card.Calls(t)
	assert.Contains(t, calls, "training step loss run sum run sum run sum run pop sum await optimiser run")
	assert.NotContains(t, calls, "begin end", "no graph is empty")
}
