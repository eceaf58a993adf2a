package gonmt

import (
	"cmp"
	"encoding/json"
	"flag"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/safetensors"
	"github.com/godali/godali/native"
)

var withPyTorch = flag.Bool("pytorch", false, "train each preset beside PyTorch; with -short, at a reduced size")

const followedSteps = 20

// followingTrainer trains on four random pairs a step.
func followingTrainer(model *folder, r Recipe) *trainer {
	data := randomDataset(r, 4*followedSteps)
	t := &trainer{model: model, sampler: sampler{data: data, portions: []portion{{0, data.len(), data.len()}}}}
	t.Recipe = r.fitted(t.sampler.size())
	return t
}

func pyTorchLosses(t *testing.T, tr *trainer) (losses []float64) {
	dir, batches := t.TempDir(), make([][][2][]int32, followedSteps)
	for i := range tr.sampler.data.len() {
		source, target := tr.sampler.data.pair(tr.sampler.at(int64(i)))
		batches[i/4] = append(batches[i/4], [2][]int32{source, target})
	}
	require.NoError(t, atomicfile.WriteJSON(filepath.Join(dir, "job.json"), map[string]any{"recipe": tr.Recipe, "batches": batches}))
	require.NoError(t, atomicfile.Write(filepath.Join(dir, weightsFile), func(w io.Writer) error {
		return safetensors.Write(w, tr.model.layout.tensors(tr.model.weights), nil)
	}))
	cmd := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("GODALI_PYTHON"), "python3"), "../bench/follow.py", dir)
	cmd.Stderr = t.Output()
	printed, err := cmd.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(printed, &losses))
	return losses
}

func TestLossFollowsPyTorch(t *testing.T) {
	if !*withPyTorch {
		t.Skip("it takes minutes: give -pytorch, and GODALI_PYTHON with bench/requirements.txt")
	}
	for _, name := range []string{"small", "transformer", "lstm", "kyoto"} {
		t.Run(name, func(t *testing.T) {
			r, err := Preset(name)
			require.NoError(t, err)
			r.Optimizer, r.Schedule, r.WarmupSteps, r.Rate, r.WeightDecay, r.Dropout = Adam, Constant, 0, 2e-4, 0, 0
			r.Tokens, r.BatchSentences, r.Ensemble = 0, 4, false
			if testing.Short() {
				r.Shape, r.VocabSize, r.Rate = smallShapes["pre-norm"], 300, 0.01
				if shape, found := smallShapes[name]; found {
					r.Shape = shape
				}
			}
			model, _, err := randomModel(openDevice(t, 1), r, "fp32")
			require.NoError(t, err)
			want := pyTorchLosses(t, followingTrainer(model, r))
			require.Less(t, want[followedSteps-1], want[0]-0.3, "the steps must teach something")
			eachType(t, 2e-3, 3e-2, func(t *testing.T, device *native.Device, working native.Type, tolerance float64) {
				tr := followingTrainer(model, r)
				require.NoError(t, tr.planMemory(device.Info(), working, 1))
				var got []float64
				require.NoError(t, device.Run(func(s *native.Stream) error {
					s.Alloc(tr.plan)
					defer s.Free(tr.plan)
					tr.optimiser.load(s, model.weights)
					for range followedSteps {
						before := tr.Tokens
						tr.step(t.Context(), s)
						loss, _ := tr.objective.takeTotals(s)
						got = append(got, loss/float64(tr.Tokens-before))
					}
					return nil
				}))
				gap := floats.Distance(want, got, math.Inf(1))
				t.Logf("%d weights; loss %.4f to %.4f; at most %.1e from PyTorch's", model.layout.size, got[0], got[followedSteps-1], gap)
				assert.Less(t, gap, tolerance)
			})
		})
	}
}
