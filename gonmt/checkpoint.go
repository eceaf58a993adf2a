package gonmt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/safetensors"
	"github.com/godali/godali/native"
)

// CheckpointsSuffix follows the name of a model's folder in that of the folder which holds its checkpoints.
const CheckpointsSuffix = ".checkpoints"

const (
	checkpointVersion = 2
	checkpointSuffix  = ".safetensors"
)

// checkpoints is the locked folder in which a run keeps its two latest states, as KEY-STEP.safetensors.
// Those of a run with other data or settings have another key, and are left alone.
type checkpoints struct {
	dir    string
	key    string
	latest string // the last that was written or restored
}

// checkpointState is the part of a checkpoint that is not a tensor.
type checkpointState struct {
	Version   int     `json:"version"`
	Summary   Summary `json:"summary"`
	Dealt     int64   `json:"dealt"`
	Validated int     `json:"validated"`
}

// suits reports whether t can go on from the state. Every step deals a pair, and every pair has a token.
func (s checkpointState) suits(t *trainer) bool {
	scores, byBLEU := s.Summary.Validations, slices.Contains(t.Recipe.measures(), ByBLEU)
	return s.Version == checkpointVersion && slices.IsSorted([]int64{0, int64(s.Summary.Steps), s.Dealt, s.Summary.Tokens, 1 << 62}) &&
		(len(t.devs) == 0 || s.Validated < 0 || len(scores) > 0) &&
		!slices.ContainsFunc(scores, func(v Validation) bool { return byBLEU && v.BLEU == nil })
}

// list returns the run's checkpoints, latest first.
func (c *checkpoints) list() []string {
	entries, _ := os.ReadDir(c.dir) // an unreadable folder fails the next save
	var paths []string
	for _, e := range slices.Backward(entries) {
		if strings.HasPrefix(e.Name(), c.key+"-") && strings.HasSuffix(e.Name(), checkpointSuffix) {
			paths = append(paths, filepath.Join(c.dir, e.Name()))
		}
	}
	return paths
}

// keepOnly removes the run's other checkpoints, among them later ones that were passed over.
func (c *checkpoints) keepOnly(paths ...string) {
	for _, path := range c.list() {
		if !slices.Contains(paths, path) {
			_ = os.Remove(path) // a leftover does no harm
		}
	}
}

// keptNames lists the weights that the trainer may keep on the host.
func (t *trainer) keptNames() (names []string) {
	if len(t.devs) > 0 {
		names = t.Recipe.measures()
	}
	for k := range t.Recipe.Average {
		names = append(names, recentWeights+fmt.Sprint(k))
	}
	return names
}

// checkpointTensors makes room for a checkpoint on the host: first for the matrices that it
// returns, the weights leading, and then for those of the keptNames that kept lacks.
func (t *trainer) checkpointTensors(kept map[string][]float32) (tensors []safetensors.Tensor, matrices []native.Matrix) {
	o := t.optimiser
	matrices = []native.Matrix{o.weights, o.mean, o.square, o.state}
	for i, name := range append([]string{"weights", "mean", "square", "state"}, t.keptNames()...) {
		data := kept[name]
		if i < len(matrices) {
			data = make([]float32, matrices[i].Cols())
		} else if data == nil {
			data = make([]float32, o.size)
		}
		tensors = append(tensors, safetensors.Tensor{Name: name, Shape: []int{len(data)}, Data: data})
	}
	return tensors, matrices
}

func (c *checkpoints) save(s *native.Stream, t *trainer) error {
	tensors, matrices := t.checkpointTensors(t.kept)
	for i, m := range matrices {
		s.Floats(m, tensors[i].Data)
	}
	state, err := json.Marshal(checkpointState{checkpointVersion, t.Summary, t.dealt, t.validated})
	if err = errors.Join(err, s.Err()); err != nil || !finite(tensors[0].Data) {
		return err // weights that are not finite end the run within a few steps
	}
	path := filepath.Join(c.dir, fmt.Sprintf("%s-%010d%s", c.key, t.Steps, checkpointSuffix))
	err = atomicfile.Write(path, func(w io.Writer) error {
		return safetensors.Write(w, tensors, map[string]string{"godali": string(state)})
	})
	if err == nil && path != c.latest {
		c.keepOnly(c.latest, path)
		c.latest = path
	}
	return err
}

// restore puts t in the state of the latest checkpoint that is whole, if there is one.
func (c *checkpoints) restore(ctx context.Context, s *native.Stream, t *trainer) error {
	for _, path := range c.list() {
		tensors, matrices := t.checkpointTensors(nil)
		metadata, err := safetensors.Read(path, tensors)
		var state checkpointState
		if unread := json.Unmarshal([]byte(metadata["godali"]), &state); err == nil && (unread != nil || !state.suits(t)) {
			err = fmt.Errorf("%s is not a sound checkpoint of version %d", path, checkpointVersion)
		}
		if state.Version > checkpointVersion { // starting afresh would delete it
			return fault.NewerFormat(path, state.Version)
		} else if err != nil {
			progress.Warnf(ctx, "passing over a checkpoint: %v", err)
			continue
		}
		t.optimiser.load(s, tensors[0].Data)
		for i := 1; i < len(matrices); i++ {
			s.SetFloats(matrices[i], tensors[i].Data)
		}
		state.Summary.Recipe = t.Recipe // which the key covers, and the memory was planned for
		state.Summary.Device, state.Summary.Precision, state.Summary.Products = t.Device, t.Precision, t.Products
		t.Summary, t.dealt, t.validated, c.latest = state.Summary, state.Dealt, state.Validated, path
		for _, kept := range tensors[len(matrices):] {
			t.kept[kept.Name] = kept.Data
		}
		progress.Logf(ctx, "resuming after step %d", t.Steps)
		break
	}
	return nil
}
