package adapt

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/godali/godali/adapt/engine"
)

// A rehearsal follows a cell's recipe without making its stages, or making only one. Any other stage that is not
// finished yields stand-ins, whose hashes name it. So the key of a later stage shows what that one waits for.
type rehearsal struct {
	finished map[string][]artifact // by folder, so that no output is hashed twice; nil takes every stage to be missing
	make     cue

	met     map[string]int
	missing []*step
}

// A cue finds a stage before its key is known: it is the cell's Nth of that name.
type cue struct {
	Cell  string `json:"cell"`
	Stage string `json:"stage"`
	N     int    `json:"n"`
}

// The names of the steps that are not stages.
const (
	scoringStep = "scoring"
	reportStep  = "report"
)

// A step is a stage that has yet to be made, or the scoring that ends a cell.
type step struct {
	cue
	// ID stays the same as other stages get finished, and is shared by the cells that share the stage.
	ID    string `json:"id"`
	needs []string
	gpu   bool
}

const standInPrefix = "pending "

var standInHash = regexp.MustCompile(`"Hash":"` + standInPrefix + `([^/"]+)/`)

// pending reports whether a is a stand-in, which cannot be read.
func (a artifact) pending() bool { return strings.HasPrefix(a.Hash, standInPrefix) }

// outputs returns a stage's outputs or their stand-ins, or nil if the stage is to be made now.
func (h *rehearsal) outputs(r *run, s stage, dir string, key []byte) ([]artifact, error) {
	if h == nil {
		return nil, nil
	}
	h.met[s.name]++
	next := &step{cue: cue{Stage: s.name, N: h.met[s.name]}, ID: filepath.Base(dir), gpu: r.usesGPU(s)}
	for _, match := range standInHash.FindAllSubmatch(key, -1) {
		next.needs = append(next.needs, string(match[1]))
	}
	if next.isAt(h.make) {
		return nil, errUnfinished(next.needs)
	}
	if h.finished != nil && h.finished[dir] == nil {
		if outputs, _, ok := s.finished(dir); ok {
			h.finished[dir] = outputs
		}
	}
	outputs := h.finished[dir]
	if outputs == nil {
		h.missing = append(h.missing, next)
		for _, name := range s.outputs {
			hash := standInPrefix + next.ID + "/" + name
			outputs = append(outputs, artifact{Hash: hash, path: hash})
		}
	}
	return outputs, nil
}

func (c cue) isAt(other cue) bool { return c.Stage == other.Stage && c.N == other.N }

func errUnfinished(needs []string) error {
	if len(needs) == 0 {
		return nil
	}
	return fmt.Errorf("stage %s is not finished: it was removed, or the input has changed; submit the experiment again", needs[0])
}

// usesGPU reports whether a stage trains or runs a neural model.
func (r *run) usesGPU(s stage) bool {
	switch s.name {
	case "back-translate":
		_, isModel := s.inputs[1].(artifact) // else the stage builds a phrase-based one
		return isModel && engine.Neural(r.Preset) && engine.NeuralModel(r.Reverse)
	case "base", inDomainOnly, multiDomain, fineTuning, "default-tag", "own-pairs", "translate":
		return engine.Neural(r.Preset) && engine.NeuralModel(r.Base)
	}
	return false
}

// follows reports whether a stage is too short to be worth a wait in the queue, and runs in the job that makes its model.
func (s *step) follows() bool { return s.Stage == "translate" || s.Stage == "default-tag" }

// rehearse makes the given stage of a cell, and returns those that are still missing before it can be scored.
func (c *Cell) rehearse(ctx context.Context, finished map[string][]artifact, stage cue) ([]*step, error) {
	r := *c.run
	r.report, r.rehearsal = &Report{Device: r.report.Device}, &rehearsal{finished: finished, make: stage, met: map[string]int{}}
	scratch := r.shelf.newPrefix()
	if err := os.Mkdir(scratch, 0o777); err != nil {
		return nil, err
	}
	err := r.adapt(ctx, scratch)
	return r.rehearsal.missing, err
}

// translateTests ends a rehearsal with the part of [run.evaluate] that needs the models.
func (r *run) translateTests(ctx context.Context, models ...artifact) error {
	for i, test := range append(slices.Clone(r.in.tests), r.outOfDomain()) {
		tag := ""
		if i == len(r.in.tests) {
			tag = generalTag
		}
		for _, model := range models {
			if test == nil || model.path == "" {
				continue
			}
			if _, err := r.translate(ctx, "translate", model, test.Sides[0], nil, tag); err != nil {
				return err
			}
		}
	}
	return nil
}

// steps returns what is left to do for a cell, each step after those that it needs.
// The ids come from a rehearsal that ignores the cache.
func (c *Cell) steps(ctx context.Context, finished map[string][]artifact) (steps []*step, err error) {
	all, err := c.rehearse(ctx, nil, cue{})
	if err != nil {
		return nil, err
	}
	missing, err := c.rehearse(ctx, finished, cue{})
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, s := range all {
		if !slices.Contains(ids, s.ID) && slices.ContainsFunc(missing, func(m *step) bool { return m.isAt(s.cue) }) {
			s.Cell, s.needs = c.Name, slices.DeleteFunc(s.needs, func(id string) bool { return !slices.Contains(ids, id) })
			steps, ids = append(steps, s), append(ids, s.ID)
		}
	}
	return append(steps, &step{cue: cue{Cell: c.Name, Stage: scoringStep}, ID: filepath.Base(c.record), needs: ids}), nil
}
