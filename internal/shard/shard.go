// Package shard lets the tasks of a job array each make part of one result, in a folder that they share.
//
// The folder's plan records the job's settings, and so does each part. A part made under others is never used.
package shard

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

const (
	// maxCount is the most shards of a job.
	maxCount = 1000

	planName   = "plan.shard"
	mostFaults = 10 // that one error lists
)

// Settings are all that a job's result depends on, by the names that an error gives them.
type Settings map[string]string

// Digest stands, among settings, for a list of words or of pairs.
func Digest[T string | [2]string](list []T) string {
	if list == nil {
		return "none"
	}
	hash := sha256.New()
	for _, item := range list {
		fmt.Fprintf(hash, "%q", item)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// A Task is one of a job's shards.
type Task struct {
	Dir          string
	Index, Count int // Index is 1 to Count
}

// Check reports, as bad input, a task that no job has.
func (t Task) Check() error {
	if t.Index < 1 || t.Index > t.Count || t.Count > maxCount {
		return fault.Input("there is no shard %d/%d: a job has 1 to %d shards, counted from 1", t.Index, t.Count, maxCount)
	}
	return atomicfile.Check(filepath.Join(t.Dir, planName))
}

// A Folder holds the parts of one job.
type Folder struct {
	dir  string
	plan header
}

// Join opens the task's folder, or starts it. All tasks must have the same settings, and the same name for how their devices round.
func (t Task) Join(ctx context.Context, settings Settings, arithmetic string) (*Folder, error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(t.Dir, 0o777); err != nil {
		return nil, err
	}
	f := &Folder{t.Dir, header{formatName, formatVersion, planName, t.Count, arithmetic, settings}}
	return f, f.Share(ctx, planName, func(*Writer) error { return nil })
}

// Open opens a folder to merge its parts.
func Open(dir string, settings Settings) (*Folder, error) {
	r, err := openReader(filepath.Join(dir, planName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Input("%s holds no shards: make them first, with --shard I/N", dir)
	} else if err != nil {
		return nil, err
	}
	defer r.Close()
	f := &Folder{dir, r.header}
	f.plan.Settings = settings
	return f, f.accept(r, planName)
}

// Name is that of a shard's part of one kind.
func (f *Folder) Name(kind string, index int) string {
	return fmt.Sprintf("%s-%d-of-%d.shard", kind, index, f.plan.Count)
}

// accept refuses a file that is not that part of this job.
func (f *Folder) accept(r *Reader, name string) error {
	var differences []string
	differ := func(what, had, has string) {
		if len(had) == 2*sha256.Size && had != has {
			differences = append(differences, "other "+what)
		} else if had != has {
			differences = append(differences, fmt.Sprintf("%s %q, not %q", what, had, has))
		}
	}
	differ("the command", r.header.Settings["command"], f.plan.Settings["command"])
	if differences == nil {
		for _, key := range slices.Sorted(maps.Keys(f.plan.Settings)) {
			differ(key, r.header.Settings[key], f.plan.Settings[key])
		}
	}
	differ("the number of shards", fmt.Sprint(r.header.Count), fmt.Sprint(f.plan.Count))
	differ("the arithmetic", r.header.Arithmetic, f.plan.Arithmetic)
	differ("the name", r.header.Name, name)
	if differences == nil {
		return nil
	}
	advice := "delete it and run that shard again"
	if name == planName {
		advice = "give each job a folder of its own"
	}
	return fault.Input("%s was made with %s: %s", r.path, strings.Join(differences, "; "), advice)
}

// Read opens a part.
func (f *Folder) Read(name string) (*Reader, error) {
	r, err := openReader(filepath.Join(f.dir, name))
	if err != nil {
		return nil, err
	}
	if err := f.accept(r, name); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// survey reads a part as far as it is sound. The error is nil only if it is finished.
func (f *Folder) survey(ctx context.Context, name string) (sound position, err error) {
	r, err := f.Read(name)
	if err != nil {
		return position{}, err
	}
	defer r.Close()
	for more := true; more && err == nil; {
		if _, more, err = r.Next(); err == nil {
			err = ctx.Err()
		}
	}
	return r.position, err
}

// All names every shard's part of one kind, in order. If some are not finished and sound, the error names those.
func (f *Folder) All(ctx context.Context, kind string) (names []string, _ error) {
	var faults []error
	for index := 1; index <= f.plan.Count; index++ {
		names = append(names, f.Name(kind, index))
		if _, err := f.survey(ctx, names[index-1]); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			faults = append(faults, fmt.Errorf("shard %d/%d: %w", index, f.plan.Count, err))
		}
	}
	if len(faults) > mostFaults {
		faults = append(faults[:mostFaults], fmt.Errorf("and %d more", len(faults)-mostFaults))
	}
	return names, errors.Join(faults...)
}

// Make has build add the records that a part still lacks, unless it is finished. It refuses a part that
// another process is making.
func (f *Folder) Make(ctx context.Context, name string, build func(*Writer) error) error {
	made, err := f.make(ctx, name, false, build)
	if err == nil && !made {
		progress.Logf(ctx, "%s was done earlier", filepath.Join(f.dir, name))
	}
	return err
}

// Share is Make for a part that every task needs: one makes it while the others wait.
func (f *Folder) Share(ctx context.Context, name string, build func(*Writer) error) error {
	if _, err := f.survey(ctx, name); err == nil {
		return nil
	}
	_, err := f.make(ctx, name, true, build)
	return err
}

func (f *Folder) make(ctx context.Context, name string, wait bool, build func(*Writer) error) (made bool, _ error) {
	path := filepath.Join(f.dir, name)
	lock, locked, err := atomicfile.TryLock(ctx, filepath.Join(f.dir, "."+name+".lock"))
	if err != nil {
		return false, err
	}
	defer lock.Close()
	if !locked && !wait {
		return false, fault.Input("another process is making %s", path)
	} else if !locked {
		if _, err := lock.TryLockContext(ctx, time.Second/4); err != nil {
			return false, err
		}
	}
	sound, err := f.survey(ctx, name)
	switch {
	case err == nil:
		return false, nil
	case errors.Is(err, fs.ErrNotExist):
		h := f.plan
		h.Name = name
		sound, err = create(path, h)
	case errors.Is(err, errDamaged):
		progress.Warnf(ctx, "%s is damaged, and is made again from there", path)
		err = nil
	case errors.Is(err, errUnfinished):
		err = nil
	}
	if err != nil {
		return false, err
	}
	return true, extend(path, sound, build)
}
