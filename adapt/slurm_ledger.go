package adapt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/slurm"
)

const (
	jobsFolder = "slurm"
	jobVersion = 1
)

// A job is one call of sbatch. In the folder of jobs, number 7 is 7.json and 7.sh, and its first task
// leaves 7_0.log and, unless it is stopped, its outcome in 7_0.end.
type job struct {
	Version int     `json:"version"`
	Name    string  `json:"name"`
	ID      string  `json:"id"` // Slurm's
	Tasks   []*task `json:"tasks"`
	number  int
}

// A task is a plain job, or one element of an array.
type task struct {
	Steps []*step `json:"steps"`
	job   *job
	index int
	after []*task // of one that is being planned
	state string  // in Slurm's queue; "" if it is not there
}

type outcome struct {
	Version int    `json:"version"`
	Error   string `json:"error,omitempty"`
}

func (t *task) name() string { return fmt.Sprintf("%d_%d", t.job.number, t.index) }

func (t *task) slurmID() string {
	if len(t.job.Tasks) == 1 {
		return t.job.ID
	}
	return fmt.Sprintf("%s_%d", t.job.ID, t.index)
}

// A ledger holds the jobs that have been submitted for an experiment's folder.
type ledger struct {
	dir    string
	jobs   []*job
	last   int              // the highest number in use
	latest map[string]*task // by a step's id
}

func (e Experiment) jobsDir() string { return filepath.Join(e.Out, stagesFolder, jobsFolder) }

// jobName is that of all the experiment's jobs, so that one scancel ends them.
func (e Experiment) jobName() string {
	out, _ := filepath.Abs(e.Out)
	sum := sha256.Sum256([]byte(out))
	return fmt.Sprintf("godali-%x", sum[:4])
}

func readJob(dir string, number int) (*job, error) {
	j, path := &job{number: number}, filepath.Join(dir, strconv.Itoa(number)+".json")
	if err := readJSON(path, j); err != nil {
		return nil, fault.Input("cannot read %s: %w", path, err)
	}
	if j.Version != jobVersion {
		return nil, fault.Input("%s has version %d, and this godali reads %d", path, j.Version, jobVersion)
	}
	for i, t := range j.Tasks {
		if t == nil || len(t.Steps) == 0 || slices.Contains(t.Steps, nil) {
			return nil, fault.Input("%s is damaged; remove it", path)
		}
		t.job, t.index = j, i
	}
	return j, nil
}

// readLedger reads the jobs, and asks Slurm which are still in its queue.
func (e Experiment) readLedger(ctx context.Context) (*ledger, error) {
	l := &ledger{dir: e.jobsDir(), latest: map[string]*task{}}
	entries, _ := folderEntries(l.dir)
	for _, entry := range entries {
		number, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".json"))
		if err != nil {
			continue
		}
		j, err := readJob(l.dir, number)
		if err != nil {
			return nil, err
		}
		if l.last = max(l.last, number); j.ID != "" { // else sbatch refused it
			l.jobs = append(l.jobs, j)
		}
	}
	slices.SortFunc(l.jobs, func(a, b *job) int { return a.number - b.number })
	queues := map[string]map[string]string{}
	for _, j := range l.jobs {
		if queues[j.Name] == nil {
			var err error
			if queues[j.Name], err = slurm.Queue(ctx, j.Name); err != nil {
				return nil, err
			}
		}
		for _, t := range j.Tasks {
			t.state = queues[j.Name][t.slurmID()]
			for _, s := range t.Steps {
				l.latest[s.ID] = t
			}
		}
	}
	return l, nil
}

func (l *ledger) path(t *task, extension string) string {
	return filepath.Join(l.dir, t.name()+extension)
}

// sweep removes the copies of the input that killed tasks have left.
func (l *ledger) sweep(keep string) {
	for _, j := range l.jobs {
		for _, t := range j.Tasks {
			if path := l.path(t, ".scratch"); t.state == "" && path != keep {
				_ = os.RemoveAll(path)
			}
		}
	}
}

// A CellStatus says how far a cell has come under Slurm.
type CellStatus struct {
	Name string `json:"name"`
	// State is done, running, pending, failed, stopped (cancelled or killed) or "not submitted".
	State string `json:"state"`
	// Stage, Job and Log are those of the task that decides the state, which other cells may share.
	Stage string `json:"stage,omitempty"`
	Job   string `json:"job,omitempty"`
	Log   string `json:"log,omitempty"`
	Error string `json:"error,omitempty"`
}

// The states of an unfinished cell. It has the first that any of its steps has.
const (
	stateFailed      = "failed"
	stateStopped     = "stopped"
	stateUnsubmitted = "not submitted"
	stateRunning     = "running"
	statePending     = "pending"
)

var unfinishedStates = []string{stateFailed, stateStopped, stateUnsubmitted, stateRunning, statePending}

// status describes a cell that has these steps left.
func (l *ledger) status(c *Cell, steps []*step) CellStatus {
	if len(steps) == 0 {
		status := l.stepStatus(&step{ID: filepath.Base(c.record)})
		return CellStatus{Name: c.Name, State: "done", Job: status.Job, Log: status.Log}
	}
	var all []CellStatus
	for _, s := range steps {
		all = append(all, l.stepStatus(s))
	}
	status := slices.MinFunc(all, func(a, b CellStatus) int {
		return cmp.Compare(slices.Index(unfinishedStates, a.State), slices.Index(unfinishedStates, b.State))
	})
	status.Name = c.Name
	return status
}

func (l *ledger) stepStatus(s *step) CellStatus {
	t := l.latest[s.ID]
	if t == nil {
		return CellStatus{State: stateUnsubmitted}
	}
	status := CellStatus{State: statePending, Stage: s.Stage, Job: t.slurmID(), Log: l.path(t, ".log")}
	var end outcome
	switch ended := readJSON(l.path(t, ".end"), &end) == nil; {
	case ended && end.Error != "":
		status.State, status.Error = stateFailed, end.Error
	case t.state == "RUNNING" || t.state == "COMPLETING":
		status.State = stateRunning
	case t.state != "":
	case ended: // and what it made has since been removed
		return CellStatus{State: stateUnsubmitted}
	default:
		status.State = stateStopped
	}
	return status
}
