package adapt

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
)

// A cluster stands in for Slurm's commands. Its queue is a file, and the test runs the tasks itself.
type cluster struct {
	*fixture
	e   Experiment
	bin string
}

func newCluster(t *testing.T, text string) cluster {
	t.Helper()
	c := cluster{fixture: newFixture(t, 150), bin: t.TempDir()}
	c.e = c.experiment(text + "\n[slurm.gpu]\ngpus = 1\n" + toyCorpora + "train = 'medical.test'\n")
	for name, script := range map[string]string{
		"scontrol": "echo 'MaxArraySize = 3'",
		"squeue":   `cat "$QUEUE"`,
		"sbatch":   `for script; do :; done; echo "10${script%.sh};cluster"`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(c.bin, name), []byte("#!/bin/sh\n"+script), 0o700))
	}
	t.Setenv("PATH", c.bin+":"+os.Getenv("PATH"))
	t.Setenv("QUEUE", filepath.Join(c.bin, "queue"))
	c.queue()
	return c
}

func (c cluster) queue(tasks ...*task) {
	var lines string
	for _, t := range tasks {
		lines += t.slurmID() + " PENDING\n"
	}
	c.write(filepath.Join(c.bin, "queue"), lines)
}

// submit returns the new tasks, in order.
func (c cluster) submit() (tasks []*task) {
	c.t.Helper()
	before, err := c.e.readLedger(c.t.Context())
	require.NoError(c.t, err)
	require.NoError(c.t, c.e.Submit(c.t.Context(), c.dev, "godali", nil))
	after, err := c.e.readLedger(c.t.Context())
	require.NoError(c.t, err)
	for _, j := range after.jobs[len(before.jobs):] {
		tasks = append(tasks, j.Tasks...)
	}
	return tasks
}

func (c cluster) script(t *task) string {
	return c.read(filepath.Join(c.e.jobsDir(), strings.TrimPrefix(t.job.ID, "10")+".sh"))
}

// work runs a task, and lists the stages that it made.
func (c cluster) work(t *task) (made []string, err error) {
	var log strings.Builder
	err = c.e.RunTask(progress.With(c.t.Context(), &log), t.name(), func() (*native.Device, error) { return native.Open(native.Options{Threads: 1}) })
	for _, match := range regexp.MustCompile(`\[(?:reverse )?(.*)\] started`).FindAllStringSubmatch(log.String(), -1) {
		made = append(made, match[1])
	}
	return made, err
}

func (c cluster) states() string {
	cells, err := c.e.Status(c.t.Context(), c.dev)
	require.NoError(c.t, err)
	var states []string
	for _, cell := range cells {
		states = append(states, strings.TrimSpace(cell.State+" "+cell.Stage))
	}
	return strings.Join(states, ", ")
}

func firstStages(tasks []*task) string {
	var names []string
	for _, t := range tasks {
		names = append(names, t.Steps[0].Stage)
	}
	return strings.Join(names, " ")
}

// workBackwards runs each task as early as its script allows, so that one which lacks a dependency fails. It lists what was made on each device.
func (c cluster) workBackwards(tasks []*task) map[string]map[string]bool {
	byID, done, made := map[string]*task{}, map[*task]bool{}, map[string]map[string]bool{"cpu": {}, "cuda": {}}
	for _, t := range tasks {
		byID[t.slurmID()] = t
	}
	var run func(*task)
	run = func(t *task) {
		if done[t] {
			return
		}
		if after := regexp.MustCompile(`afterok:(.*)`).FindStringSubmatch(c.script(t)); after != nil {
			for id := range strings.SplitSeq(after[1], ":") {
				run(byID[id])
			}
		}
		stages, err := c.work(t)
		require.NoError(c.t, err, t.Steps[0])
		for _, stage := range stages {
			made[regexp.MustCompile(`--device=(\w+)`).FindStringSubmatch(c.script(t))[1]][stage] = true
		}
		done[t] = true
	}
	for i := len(tasks) - 2; i >= 0; i-- {
		run(tasks[i])
	}
	run(tasks[len(tasks)-1])
	return made
}

func TestJobsMakeWhatOneProcessWould(t *testing.T) {
	c := newCluster(t, toySettings+`vector-epochs = 1
[[grid]]
method = ["unadapted", "dali", "dali+bt", "mixed", "multi-domain"]
[[grid]]
method = "iterated-bt"
rounds = 1`)
	var scripts strings.Builder
	require.NoError(t, c.e.Submit(t.Context(), c.dev, "godali", &scripts))
	assert.NoDirExists(t, c.e.jobsDir())

	tasks := c.submit()
	assert.Equal(t, tasks[len(tasks)-1].job.number, strings.Count(scripts.String(), "#!/bin/bash"))
	assert.True(t, strings.HasPrefix(firstStages(tasks), "subwords align vectors-de base base "), firstStages(tasks))
	assert.Len(t, tasks[0].job.Tasks, 3, "a fourth would pass the limit")
	assert.Equal(t, 1, strings.Count(firstStages(tasks), "lexicon"))
	made := c.workBackwards(tasks)
	assert.Equal(t, map[string]bool{"base": true, "back-translate": true, "fine-tune": true, "multi-domain": true, "default-tag": true, "translate": true}, made["cuda"])
	for stage := range made["cuda"] {
		assert.NotContains(t, made["cpu"], stage)
	}
	assert.Equal(t, "done, done, done, done, done, done", c.states())
	assert.FileExists(t, c.path(reportHTMLName))

	_, started, err := c.compare(c.e)
	require.NoError(t, err)
	assert.Empty(t, started)
}

func TestPhraseModelsAskForNoGPU(t *testing.T) {
	base := newFixture(t, 150)
	base.Method, base.Tests = unadapted, nil
	base.run()
	c := newCluster(t, `langs = "de-en"
domain = "medical"
beam = 1
[domains.untrained]
test = "general.dev"
[[grid]]
method = "unadapted"
preset = "phrase"
[[grid]]
method = "phrase-bt"
from = "untrained"
preset = "tiny"
vector-epochs = 1
tune-tokens = 300
base = "`+base.path(modelName)+`"`)
	made := c.workBackwards(c.submit())
	assert.Equal(t, map[string]bool{"own-pairs": true, "fine-tune": true, "translate": true}, made["cuda"])
	assert.Subset(t, made["cpu"], map[string]bool{"base": true, "back-translate": true, "translate": true})
}

func TestSubmittingAgainAddsOnlyWhatIsMissing(t *testing.T) {
	c := newCluster(t, toySettings+"method = ['unadapted', 'copy']")
	require.ErrorContains(t, Experiment{File: c.e.File, Out: c.path(`a\b`)}.Submit(t.Context(), c.dev, "godali", nil), "backslashes")
	assert.Equal(t, "not submitted, not submitted", c.states())
	tasks := c.submit()
	require.Equal(t, "subwords pseudo base scoring fine-tune scoring report", firstStages(tasks))
	assert.Contains(t, c.script(tasks[6]), "afterany:101:102:103:104:105\n")
	c.queue(tasks...)
	assert.Empty(t, c.submit())
	assert.Equal(t, "pending subwords, pending pseudo", c.states())

	_, err := c.work(tasks[2])
	require.ErrorContains(t, err, "stage subwords-", "a task makes no stage but its own")
	require.NoError(t, os.Remove(filepath.Join(c.e.jobsDir(), "2_0.end")))
	_, err = c.work(tasks[0])
	require.NoError(t, err)
	require.Error(t, c.e.RunTask(t.Context(), tasks[1].name(), func() (*native.Device, error) { return nil, errors.New("no card") }))
	c.queue(tasks[2:]...)
	assert.Equal(t, "pending base, failed pseudo", c.states())
	c.queue(tasks[3:]...)
	assert.Equal(t, "stopped base, failed pseudo", c.states())
	c.write(filepath.Join(c.e.jobsDir(), "2_0.scratch", "left"), "")
	_, err = c.work(tasks[6])
	require.NoError(t, err)
	assert.NoDirExists(t, filepath.Join(c.e.jobsDir(), "2_0.scratch"))
	assert.Regexp(t, `(?s)base: job 102 was cancelled or killed; see .*2_0.log.*no card; see .*1_1.log`, c.read(reportJSONName))

	c.queue(tasks[2:]...) // Slurm has yet to cancel what waits for the failed task
	again := c.submit()
	require.Equal(t, "pseudo fine-tune scoring report", firstStages(again))
	assert.Contains(t, c.script(again[1]), "afterok:102:107\n")
}
