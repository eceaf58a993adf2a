package adapt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/resume"
)

const (
	stagesFolder  = "stages"
	recordName    = "stage.json"
	recordVersion = 1
)

// An artifact is a file or folder. In a stage's key it stands for its contents, not for where it lies.
type artifact struct {
	Hash string
	path string
}

// figures are the counts and measures that a stage reports.
type figures = map[string]float64

// A stage is one cached step. Its folder is named by a hash of its version and inputs,
// so other inputs never overwrite it, and an interrupted build finds its checkpoints there.
type stage struct {
	name    string
	version int   // raise it whenever the same inputs would give another result
	inputs  []any // every artifact and setting that the result depends on
	outputs []string
	// build writes the outputs into dir, and fills in the figures and precision of report.
	// Long work goes under resume.With(ctx, dir).
	build func(dir string, report *Stage) error
}

// A record marks a stage as finished. It is written last.
type record struct {
	Version int      `json:"version"`
	Stage   Stage    `json:"stage"`
	Hashes  []string `json:"hashes"` // of the outputs
}

// do returns the outputs of a stage, and builds them unless intact ones exist.
func (r *run) do(ctx context.Context, s stage) ([]artifact, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	key, err := json.Marshal([]any{s.version, s.inputs})
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(key)
	dir := filepath.Join(cmp.Or(r.Stages, r.folder.path(stagesFolder)), fmt.Sprintf("%s-%x", s.name, sum[:8]))
	if outputs, err := r.rehearsal.outputs(r, s, dir, key); outputs != nil || err != nil {
		return outputs, err
	}
	if r.mirrored {
		s.name = "reverse " + s.name
	}
	outputs, report, ok := s.finished(dir)
	if err := r.shelf.failed[dir]; !ok && err != nil {
		return nil, err
	}
	if !ok {
		if outputs, report, err = s.makeOnce(ctx, dir, r.report.Device.Device); err != nil {
			r.shelf.failed[dir] = fmt.Errorf("%s: %w", s.name, err)
			return nil, r.shelf.failed[dir]
		}
	}
	tidy(dir)
	report.Name, report.Folder = s.name, r.relative(dir)
	if !slices.ContainsFunc(r.report.Stages, func(s Stage) bool { return s.Folder == report.Folder }) {
		if report.Reused {
			progress.Logf(ctx, "[%s] done earlier", s.name)
		}
		r.report.Stages = append(r.report.Stages, report)
	}
	return outputs, nil
}

// tidy removes what a finished stage kept in order to resume, and what kills left. What it cannot remove does no harm.
func tidy(dir string) {
	_, _ = resume.Clear(dir), os.RemoveAll(filepath.Join(dir, modelName+gonmt.CheckpointsSuffix))
	atomicfile.Sweep(dir)
}

// relative returns a path as seen from the run's folder.
func (r *run) relative(path string) string {
	out, _ := filepath.Abs(r.Out)
	path, _ = filepath.Abs(path)
	if relative, err := filepath.Rel(out, path); err == nil {
		return relative
	}
	return path
}

// makeOnce builds a stage under its lock. If another run holds that, it waits and takes that run's result.
func (s stage) makeOnce(ctx context.Context, dir, device string) ([]artifact, Stage, error) {
	lock, locked, err := tryLock(progress.With(ctx, io.Discard), dir)
	if err != nil {
		return nil, Stage{}, err
	}
	defer lock.Close()
	if !locked {
		progress.Logf(ctx, "[%s] waiting for the run that is making it", s.name)
		if _, err := lock.TryLockContext(ctx, time.Second/4); err != nil {
			return nil, Stage{}, err
		}
	}
	if exists(filepath.Join(dir, recordName)) {
		if outputs, report, ok := s.finished(dir); ok {
			return outputs, report, nil
		}
		if rec := new(record); readJSON(filepath.Join(dir, recordName), rec) == nil && rec.Version > recordVersion {
			return nil, Stage{}, fault.NewerFormat(dir, rec.Version)
		}
		progress.Warnf(ctx, "%s is damaged and will be made again", dir)
		for _, name := range append(slices.Clone(s.outputs), recordName) {
			if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
				return nil, Stage{}, err
			}
		}
	}
	progress.Logf(ctx, "[%s] started", s.name)
	outputs, report, err := s.make(ctx, dir, Stage{Name: s.name, Device: device})
	if err == nil {
		progress.Logf(ctx, "[%s] done in %.1f s", s.name, report.Seconds)
	}
	return outputs, report, err
}

// doOne is do for a stage with one output.
func (r *run) doOne(ctx context.Context, s stage) (artifact, error) {
	outputs, err := r.do(ctx, s)
	if err != nil {
		return artifact{}, err
	}
	return outputs[0], nil
}

func (s stage) make(ctx context.Context, dir string, report Stage) ([]artifact, Stage, error) {
	debug.FreeOSMemory() // a device cannot reuse what Go has kept from the stage before
	seconds, err := timed(ctx, dir, func() error { return s.build(dir, &report) })
	if err != nil {
		return nil, report, err
	}
	report.Seconds, report.PeakMemory = seconds, peakMemory()
	outputs, err := s.hashOutputs(dir)
	if err != nil {
		return nil, report, err
	}
	rec := record{Version: recordVersion, Stage: report}
	for _, output := range outputs {
		rec.Hashes = append(rec.Hashes, output.Hash)
	}
	return outputs, report, atomicfile.WriteJSON(filepath.Join(dir, recordName), rec)
}

// finished returns the outputs in dir if they are still what its record says.
func (s stage) finished(dir string) ([]artifact, Stage, bool) {
	var rec record
	if readJSON(filepath.Join(dir, recordName), &rec) != nil || rec.Version != recordVersion || len(rec.Hashes) != len(s.outputs) {
		return nil, Stage{}, false
	}
	outputs, err := s.hashOutputs(dir)
	for i, output := range outputs {
		if output.Hash != rec.Hashes[i] {
			return nil, Stage{}, false
		}
	}
	rec.Stage.Reused = true
	return outputs, rec.Stage, err == nil
}

func (s stage) hashOutputs(dir string) (outputs []artifact, err error) {
	for _, name := range s.outputs {
		output, err := newArtifact(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, output)
	}
	return outputs, nil
}

// newArtifact hashes a file, or the names and contents of a folder's entries.
func newArtifact(path string) (artifact, error) {
	hash, err := atomicfile.Hash(path)
	return artifact{Hash: hash, path: path}, err
}

func folderEntries(path string) ([]fs.DirEntry, bool) {
	entries, err := os.ReadDir(path)
	return entries, err == nil
}

// peakMemory returns the most bytes that this process has had resident.
func peakMemory() int64 {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return 0
	}
	return usage.Maxrss << 10
}

func readJSON(path string, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}
