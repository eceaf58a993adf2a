package adapt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/slurm"
	"github.com/godali/godali/native"
)

// endingTime bounds the wait for jobs that Slurm is ending, of which it does not say whether they will be requeued.
const endingTime = time.Minute

// A survey is what is left to do of an experiment, and what Slurm has of that.
type survey struct {
	*Comparison
	*ledger
	steps   [][]*step // of each cell that is selected
	scratch string
	release func()
}

// survey checks the input of every cell, as [Experiment.Run] does, and rehearses those that are not finished.
func (e Experiment) survey(ctx context.Context, dev *native.Device, settle time.Duration) (_ *survey, err error) {
	s := &survey{}
	if s.Comparison, err = e.plan(ctx); err != nil {
		return nil, err
	}
	if s.scratch, s.release, err = e.prepare(ctx, dev, s.Cells); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.release()
		}
	}()
	// The queue is read before the cache, so that a stage which ends in between is found in one of them.
	isEnding := func(j *job) bool {
		return slices.ContainsFunc(j.Tasks, func(t *task) bool { return t.state == "COMPLETING" })
	}
	for start := time.Now(); ; time.Sleep(2 * time.Second) {
		if s.ledger, err = e.readLedger(ctx); err != nil {
			return nil, err
		}
		if time.Since(start) >= settle || !slices.ContainsFunc(s.jobs, isEnding) {
			break
		}
	}
	s.steps = make([][]*step, len(s.Cells))
	finished, quiet := map[string][]artifact{}, progress.With(ctx, io.Discard)
	for i, cell := range s.Cells {
		if cell.load(); cell.selected && cell.Report == nil {
			if s.steps[i], err = cell.steps(quiet, finished); err != nil {
				return nil, fmt.Errorf("%s: %w", cell.Name, err)
			}
		}
	}
	return s, nil
}

// Status tells how far the jobs of [Experiment.Submit] have come with each cell. dev only checks given models.
func (e Experiment) Status(ctx context.Context, dev *native.Device) (cells []CellStatus, err error) {
	s, err := e.survey(ctx, dev, 0)
	if err != nil {
		return nil, err
	}
	defer s.release()
	for i := range s.Cells {
		if s.Cells[i].selected {
			cells = append(cells, s.status(&s.Cells[i], s.steps[i]))
		}
	}
	return cells, nil
}

// Submit checks the input, and gives Slurm the stages and cells that are neither finished nor queued, and a last job
// that writes the report. The jobs call program, the path of godali. dev only checks given models.
// If dryRun is not nil, it gets the scripts, and nothing is submitted.
func (e Experiment) Submit(ctx context.Context, dev *native.Device, program string, dryRun io.Writer) error {
	d, err := readDesign(ctx, e.File, e.Data)
	if err != nil {
		return err
	}
	if _, err := slurm.LogFolder(e.Out); err != nil {
		return err
	}
	limit, err := slurm.ArrayLimit(ctx)
	if err != nil && dryRun == nil {
		return err
	} else if err != nil && !errors.Is(err, exec.ErrNotFound) {
		progress.Warnf(ctx, "the scripts assume arrays of up to %d tasks: %v", limit, err)
	}
	if dryRun == nil {
		unlock, err := e.lockJobs(ctx)
		if err != nil {
			return err
		}
		defer unlock()
	}
	s, err := e.survey(ctx, dev, endingTime)
	if err != nil {
		return err
	}
	defer s.release()
	jobs := s.newJobs(limit)
	if len(jobs) == 0 {
		progress.Logf(ctx, "all that is missing is already queued")
		return nil
	}

	// The jobs read a copy of the file, which can thus be edited while they wait.
	file := filepath.Join(s.dir, strconv.Itoa(jobs[0].number)+".file", filepath.Base(e.File))
	template := slurm.Job{Name: e.jobName(), Command: e.command(program, file, d.root)}
	if template.Dir, err = os.Getwd(); err != nil {
		return err
	}
	if dryRun != nil {
		for _, j := range jobs {
			j.ID = fmt.Sprintf("JOB%d", j.number)
			if _, err := fmt.Fprintf(dryRun, "# ---- %s\n%s\n", j.ID, j.describe(template, d.slurm).Script()); err != nil {
				return err
			}
		}
		return nil
	}
	if err := copyPath(file, e.File); err != nil {
		return err
	}
	tasks := 0
	for i, j := range jobs {
		if err := j.submit(ctx, s.dir, j.describe(template, d.slurm)); err != nil {
			return fmt.Errorf("%w\n%d of %d jobs were submitted; the same command submits the rest", err, i, len(jobs))
		}
		tasks += len(j.Tasks)
	}
	progress.Logf(ctx, "submitted %d task(s) in %d job(s); --status follows them, and 'scancel --name=%s' ends them", tasks, len(jobs), template.Name)
	return nil
}

// lockJobs keeps two submissions from queueing the same work.
func (e Experiment) lockJobs(ctx context.Context) (unlock func(), err error) {
	f, err := e.openFolder(ctx)
	if err != nil {
		return nil, err
	}
	defer f.close()
	if err := os.MkdirAll(e.jobsDir(), 0o777); err != nil {
		return nil, err
	}
	lock, locked, err := tryLock(ctx, e.jobsDir())
	if err == nil && !locked {
		err = fault.Input("another process is submitting jobs for %s", e.Out)
	}
	return func() { _ = lock.Close() }, err
}

// command is the command line that gives this experiment.
func (e Experiment) command(program, file, data string) []string {
	words := []string{program, "experiment"}
	for _, flag := range [][2]string{{"data", data}, {"out", e.Out}, {"stages", e.Stages}, {"baseline", e.Baseline}} {
		if flag[1] != "" {
			words = append(words, "--"+flag[0]+"="+flag[1])
		}
	}
	if e.OnDev {
		words = append(words, "--on-dev")
	}
	return append(words, "--", file)
}

// newTasks gives a task to each step that has none in the queue, after those that it needs.
func (s *survey) newTasks() (tasks []*task) {
	owners := map[string]*task{}
	for _, next := range slices.Concat(s.steps...) {
		if owners[next.ID] != nil {
			continue
		}
		var after []*task
		for _, id := range next.needs {
			if t := owners[id]; !slices.Contains(after, t) {
				after = append(after, t)
			}
		}
		// A queued task is of no use if one that it waits for has failed: Slurm is about to cancel it.
		isNew := func(t *task) bool { return t.job == nil }
		state := s.stepStatus(next).State
		switch {
		case (state == stateRunning || state == statePending) && !slices.ContainsFunc(after, isNew):
			owners[next.ID] = s.latest[next.ID]
		case next.follows() && len(after) == 1 && isNew(after[0]):
			owners[next.ID], after[0].Steps = after[0], append(after[0].Steps, next)
		default:
			owners[next.ID] = &task{Steps: []*step{next}, after: after}
			tasks = append(tasks, owners[next.ID])
		}
	}
	return tasks
}

// newJobs puts the new tasks that need the same resources and the same tasks into arrays, and adds the report's job.
func (s *survey) newJobs(limit int) (jobs []*job) {
	add := func(j *job, t *task) *job {
		if j == nil || len(j.Tasks) == limit {
			j = &job{Version: jobVersion, number: s.last + len(jobs) + 1}
			jobs = append(jobs, j)
		}
		t.job, t.index, j.Tasks = j, len(j.Tasks), append(j.Tasks, t)
		return j
	}
	open := map[string]*job{}
	for _, t := range s.newTasks() {
		key := []string{strconv.FormatBool(t.Steps[0].gpu)}
		for _, earlier := range t.after {
			key = append(key, earlier.name())
		}
		slices.Sort(key)
		open[strings.Join(key, " ")] = add(open[strings.Join(key, " ")], t)
	}
	if earlier := s.latest[reportStep]; jobs == nil && earlier != nil && earlier.state == "PENDING" && earlier.job.number == s.last {
		return nil
	}
	report := &task{Steps: []*step{{cue: cue{Stage: reportStep}, ID: reportStep}}}
	for _, j := range slices.Concat(s.jobs, jobs) {
		if j.ID == "" || slices.ContainsFunc(j.Tasks, func(t *task) bool { return t.state != "" }) {
			report.after = append(report.after, j.Tasks[0])
		}
	}
	add(nil, report)
	return jobs
}

// describe fills in what sets j's script apart. The jobs that it waits for must have their ids.
func (j *job) describe(script slurm.Job, settings slurm.Settings) slurm.Job {
	first := j.Tasks[0]
	script.Log, script.Tasks, script.Anyway = strconv.Itoa(j.number), len(j.Tasks), first.Steps[0].Stage == reportStep
	if script.Resources = settings.CPU; first.Steps[0].gpu {
		script.Resources = settings.GPU
	}
	for _, t := range first.after {
		if script.Anyway {
			script.After = append(script.After, t.job.ID)
		} else {
			script.After = append(script.After, t.slurmID())
		}
	}
	for _, t := range j.Tasks {
		script.Notes = append(script.Notes, strings.TrimSpace(fmt.Sprintf("task %s: %s %s", t.name(), t.Steps[0].Stage, t.Steps[0].Cell)))
	}
	return script
}

// submit saves the job before Slurm can start it, and again with its id.
func (j *job) submit(ctx context.Context, dir string, script slurm.Job) (err error) {
	j.Name = script.Name
	record, name := filepath.Join(dir, script.Log+".json"), script.Log+".sh"
	err = atomicfile.Write(filepath.Join(dir, name), func(w io.Writer) error {
		_, err := io.WriteString(w, script.Script())
		return err
	})
	if err := cmp.Or(err, atomicfile.WriteJSON(record, j), ctx.Err()); err != nil {
		return err
	}
	if j.ID, err = script.Submit(ctx, dir, name); err != nil {
		return err
	}
	return atomicfile.WriteJSON(record, j)
}
