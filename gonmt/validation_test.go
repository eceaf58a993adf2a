package gonmt

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/seq"
)

func TestTheMeasurePicksTheBestAndEndsTheRun(t *testing.T) {
	tr := &trainer{Summary: Summary{Recipe: Recipe{Patience: 2, StopOn: ByBLEU}}}
	for _, s := range [][2]float64{{5, 0}, {4, 0}, {3, 20}, {2, 19}, {2, 18}} {
		tr.Validations = append(tr.Validations, Validation{Score: Score{s[0], &s[1]}})
		if s[0] == 4 {
			assert.Equal(t, 1, tr.best(ByBLEU), "loss settles a tie")
		}
	}
	assert.Equal(t, [2]int{2, 3}, [2]int{tr.best(ByBLEU), tr.best(ByLoss)})
	assert.True(t, tr.impatient())
	tr.Recipe.StopOn = ByLoss
	assert.False(t, tr.impatient())
}

func TestWeightsSetEachCorpusShareOfAPass(t *testing.T) {
	s := sampler{data: randomPairs(14, 5, 21), portions: []portion{{0, 10, 5}, {10, 4, 10}}}
	pairs, _ := s.size()
	require.Equal(t, 15, pairs)
	ever := map[int]bool{}
	for pass := range 20 {
		seen := map[int]int{}
		for n := range pairs {
			i := s.at(int64(pass*pairs + n))
			seen[i]++
			ever[i] = true
		}
		assert.Len(t, seen, 5+4)
		for i := 10; i < 14; i++ {
			assert.Contains(t, []int{2, 3}, seen[i])
		}
	}
	assert.Len(t, ever, 14)
	batch, _ := s.batch(12, Recipe{BatchSentences: 6, BatchTokens: 1})
	assert.Len(t, batch, 6)
}

func storedWeights(t *testing.T, dir string) *folder {
	f, err := readFolder(dir)
	require.NoError(t, err)
	return f
}

func TestAWatchedSetShowsForgettingInTheLog(t *testing.T) {
	o, shifted := quickOptions(t, 20), counting(100, 4)
	for i := range shifted {
		shifted[i][1] = strings.NewReplacer("one", "two", "two", "one").Replace(shifted[i][1])
	}
	var log strings.Builder
	o.Base, o.Train, o.Dev, o.Log = storedModel, seq.Of(shifted...), seq.Of(shifted[:20]...), &log
	o.Watch, o.Recipe.StopOn, o.Recipe.Rate = []Corpus{{Name: "old", Pairs: seq.Of(counting(20, 2)...)}}, ByBLEU, 0.03
	summary := train(t, openDevice(t, 1), o)
	first, last := summary.Validations[0], summary.Validations[len(summary.Validations)-1]
	assert.Less(t, last.Loss, first.Loss)
	assert.Greater(t, last.Watched["old"].Loss, first.Watched["old"].Loss)
	assert.Less(t, *last.Watched["old"].BLEU, *first.Watched["old"].BLEU)

	var events []string
	var logged Validation
	for line := range strings.Lines(log.String()) {
		var e struct{ Event string }
		require.NoError(t, json.Unmarshal([]byte(line), &e))
		if events = append(events, e.Event); e.Event == "validation" {
			require.NoError(t, json.Unmarshal([]byte(line), &logged))
		}
	}
	assert.Regexp(t, `^start validation (step (validation )?)+end$`, strings.Join(events, " "))
	assert.Equal(t, last, logged)
}

func TestFrozenTensorsDoNotChange(t *testing.T) {
	device, before := openDevice(t, 1), storedWeights(t, storedModel).tensors()
	for _, optimizer := range []string{Muon, Adam} {
		o := quickOptions(t, 3)
		o.Base, o.Dev, o.Recipe.Optimizer, o.Recipe.Freeze = storedModel, nil, optimizer, "embedding, encoder,decoder.0.cross"
		train(t, device, o)
		for name, after := range storedWeights(t, o.Out).tensors() {
			frozen := !strings.HasPrefix(name, "decoder") || strings.Contains(name, "cross")
			assert.Equal(t, frozen, assert.ObjectsAreEqual(before[name], after), name)
		}
	}
}

// At a constant rate, a shorter run gives the weights that a longer one passes through.
func TestAveragingTakesTheMeanOfTheLastCheckpoints(t *testing.T) {
	device, o := openDevice(t, 1), quickOptions(t, 0)
	o.Dev, o.Recipe.Schedule, o.Recipe.ValidateEvery = nil, Constant, 2
	o.Train = seq.Of([][2]string{{"eins", "one"}}...)
	run := func(steps int64, average int) []float32 {
		o.Recipe.Tokens, o.Recipe.Average = 2*steps, average
		summary := train(t, device, o)
		require.Equal(t, [2]int{int(steps), average}, [2]int{summary.Steps, summary.Averaged})
		return storedWeights(t, o.Out).weights
	}
	o.Base = storedModel
	want := run(4, 0)
	for i, w := range run(6, 0) {
		want[i] = (want[i] + w) / 2
	}
	assert.InDeltaSlice(t, want, run(6, 2), 1e-6)
}

func TestARecurrentRunResumesToTheSameBytes(t *testing.T) {
	device := openDevice(t, 1)
	for _, keep := range []func(*Recipe){
		func(r *Recipe) { r.Ensemble = true },
		func(r *Recipe) { r.Average = 3 },
	} {
		o := quickOptions(t, 12)
		o.Recipe.Shape, o.Recipe.Dropout, o.Recipe.ValidateEvery = smallShapes["kyoto"], 0.2, 3
		o.Dev, o.Mix = seq.Of(counting(5, 2)...), []Corpus{{Name: "more", Pairs: seq.Of(counting(9, 7)...), Weight: 2.5}}
		keep(&o.Recipe)
		train(t, device, o)
		want := contents(t, o.Out)
		o.Out = filepath.Join(t.TempDir(), "model")
		interrupt(t, device, o, "step 9:")
		train(t, device, o)
		assert.True(t, assert.ObjectsAreEqual(want, contents(t, o.Out)), "the resumed model differs")
	}
}
