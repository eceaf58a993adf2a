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

	"github.com/gofrs/flock"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/safetensors"
	"github.com/godali/godali/native"
)

const (
	checkpointVersion = 1
	checkpointSuffix  = ".safetensors"
)

// checkpoints is the locked folder in which a run keeps its two latest states, as KEY-STEP.safetensors.
// Those of a run with other data or settings have another key, and are left alone.
type checkpoints struct {
	dir    string
	lock   *flock.Flock
	key    string
	latest string // the last that was written or restored
}

// checkpointState is the part of a checkpoint that is not a tensor.
type checkpointState struct {
	Version int     `json:"version"`
	Summary Summary `json:"summary"`
	Dealt   int64   `json:"dealt"`
}

func openCheckpoints(out string) (*checkpoints, error) {
	absolute, err := filepath.Abs(out)
	if err != nil {
		return nil, err
	}
	c := &checkpoints{dir: absolute + ".checkpoints"}
	if err := os.MkdirAll(c.dir, 0o777); err != nil {
		return nil, fault.Input("cannot keep checkpoints: %w", err)
	}
	c.lock = flock.New(filepath.Join(c.dir, ".lock"))
	if locked, err := c.lock.TryLock(); err != nil {
		return nil, fault.Input("cannot lock %s: %w", c.dir, err)
	} else if !locked {
		return nil, fault.Input("another run is training %s", out)
	}
	return c, nil
}

// close unlocks the folder, and removes it if it holds no checkpoint. What it fails to tidy does no harm.
func (c *checkpoints) close() {
	_ = os.Remove(c.lock.Path())
	_ = c.lock.Unlock()
	_ = os.Remove(c.dir)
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

func (c *checkpoints) keepLatest(n int) {
	paths := c.list()
	for _, path := range paths[min(n, len(paths)):] {
		_ = os.Remove(path) // a leftover does no harm
	}
}

// checkpointTensors makes room for a checkpoint on the host: first for the matrices that it
// returns, the weights leading, and last for the best weights so far.
func (t *trainer) checkpointTensors() ([]safetensors.Tensor, []native.Matrix) {
	o := t.optimiser
	matrices := []native.Matrix{o.weights, o.mean, o.square, o.state, o.weights}
	var tensors []safetensors.Tensor
	for i, name := range []string{"weights", "mean", "square", "state", "best"} {
		n := matrices[i].Cols()
		tensors = append(tensors, safetensors.Tensor{Name: name, Shape: []int{n}, Data: make([]float32, n)})
	}
	return tensors, matrices[:len(matrices)-1]
}

func (c *checkpoints) save(s *native.Stream, t *trainer) error {
	tensors, matrices := t.checkpointTensors()
	for i, m := range matrices {
		s.Floats(m, tensors[i].Data)
	}
	tensors[len(matrices)].Data = t.model.weights
	state, err := json.Marshal(checkpointState{checkpointVersion, t.Summary, t.dealt})
	if err = errors.Join(err, s.Err()); err != nil || !finite(tensors[0].Data) {
		return err // weights that are not finite end the run within a few steps
	}
	path := filepath.Join(c.dir, fmt.Sprintf("%s-%010d%s", c.key, t.Steps, checkpointSuffix))
	err = atomicfile.Write(path, func(w io.Writer) error {
		return safetensors.Write(w, tensors, map[string]string{"godali": string(state)})
	})
	if err == nil {
		c.latest = path
		c.keepLatest(2)
	}
	return err
}

// restore puts t in the state of the latest checkpoint that is whole, and reports whether there is one.
func (c *checkpoints) restore(ctx context.Context, s *native.Stream, t *trainer) bool {
	for _, path := range c.list() {
		tensors, matrices := t.checkpointTensors()
		metadata, err := safetensors.Read(path, tensors)
		var state checkpointState
		if err == nil && (json.Unmarshal([]byte(metadata["godali"]), &state) != nil || state.Version != checkpointVersion) {
			err = fmt.Errorf("%s is not a checkpoint of version %d", path, checkpointVersion)
		}
		if err != nil {
			progress.Warnf(ctx, "passing over a checkpoint: %v", err)
			continue
		}
		t.optimiser.load(s, tensors[0].Data)
		for i := 1; i < len(matrices); i++ {
			s.SetFloats(matrices[i], tensors[i].Data)
		}
		state.Summary.Device, state.Summary.Precision, state.Summary.Products = t.Device, t.Precision, t.Products
		t.model.weights, t.Summary, t.dealt, c.latest = tensors[len(matrices)].Data, state.Summary, state.Dealt, path
		progress.Logf(ctx, "resuming after step %d", t.Steps)
		return true
	}
	return false
}
