package adapt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
)

// RunTask does the work of one task of [Experiment.Submit], named as in its script, on the device that open returns.
// It records how the task ended, unless ctx is cancelled.
func (e Experiment) RunTask(ctx context.Context, name string, open func() (*native.Device, error)) error {
	var number, index uint
	if _, err := fmt.Sscanf(name, "%d_%d", &number, &index); err != nil {
		return fault.Input("%q is not the name of a task, such as 7_0", name)
	}
	j, err := readJob(e.jobsDir(), int(number))
	if err != nil {
		return err
	}
	if index >= uint(len(j.Tasks)) {
		return fault.Input("job %d has no task %d", number, index)
	}
	t := j.Tasks[index]
	l := &ledger{dir: e.jobsDir()}
	record := l.path(t, ".end")
	e.scratch = l.path(t, ".scratch")
	_ = os.Remove(record) // of an earlier start
	dev, err := open()
	if err == nil {
		defer dev.Close()
		if t.Steps[0].Stage == reportStep {
			err = e.reportJobs(ctx, dev)
		} else {
			err = e.runSteps(ctx, dev, t.Steps)
		}
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	end := outcome{Version: jobVersion}
	if err != nil {
		end.Error = err.Error()
	}
	return cmp.Or(err, atomicfile.WriteJSON(record, end))
}

// runSteps reads the input of only the cells that the steps name.
func (e Experiment) runSteps(ctx context.Context, dev *native.Device, steps []*step) error {
	c, err := e.plan(ctx)
	if err != nil {
		return err
	}
	cells := slices.DeleteFunc(c.Cells, func(cell Cell) bool {
		return !slices.ContainsFunc(steps, func(s *step) bool { return s.Cell == cell.Name })
	})
	_, release, err := e.prepare(ctx, dev, cells)
	if err != nil {
		return err
	}
	defer release()
	finished := map[string][]artifact{}
	for _, s := range steps {
		i := slices.IndexFunc(cells, func(cell Cell) bool { return cell.Name == s.Cell })
		if i < 0 {
			return fault.Input("%s has no cell %s", e.File, s.Cell)
		}
		missing, err := cells[i].rehearse(ctx, finished, s.cue)
		if err == nil && s.Stage == scoringStep {
			err = cells[i].score(ctx, missing)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// score finishes a cell whose stages have been made. It does not make a missing one, which may need a GPU.
func (c *Cell) score(ctx context.Context, missing []*step) error {
	if len(missing) > 0 {
		return errUnfinished([]string{missing[0].ID})
	}
	if err := c.finish(ctx); err != nil {
		return err
	}
	if c.load(); c.Error != "" {
		return errors.New(c.Error)
	}
	return nil
}

// reportJobs writes the reports, in which a cell whose job failed or was stopped is shown with the cause.
func (e Experiment) reportJobs(ctx context.Context, dev *native.Device) error {
	s, err := e.survey(ctx, dev, 0)
	if err != nil {
		return err
	}
	defer s.release()
	s.sweep(s.scratch)
	for i := range s.Cells {
		status := s.status(&s.Cells[i], s.steps[i])
		if status.State != stateFailed && status.State != stateStopped {
			continue
		}
		cause := fmt.Sprintf("%s; see %s", cmp.Or(status.Error, status.Stage+": job "+status.Job+" was cancelled or killed"), status.Log)
		progress.Warnf(ctx, "%s: %s", status.Name, cause)
		if err := atomicfile.WriteJSON(s.Cells[i].record, cellRecord{Version: cellRecordVersion, Error: cause}); err != nil {
			return err
		}
	}
	if err := e.publish(ctx, s.Comparison, s.scratch); err != nil {
		return err
	}
	progress.Logf(ctx, "%s", s.Markdown())
	return nil
}
