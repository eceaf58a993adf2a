// Package slurm writes batch scripts, and calls Slurm's own commands to submit and list them.
package slurm

import (
	"fmt"
	"regexp"
	"strings"
)

// A Job is one batch script. Slurm starts it in the folder from which it is submitted.
type Job struct {
	Resources
	Name  string   // letters, digits and -
	Notes []string // become comments
	Log   string   // a plain name: the output goes to Log_INDEX.log
	Tasks int      // more than one make an array
	// After holds the jobs or array tasks that must succeed first or, if Anyway is set, only end.
	After  []string
	Anyway bool

	Dir     string   // where Setup and Command run
	Command []string // is given --task=Log_INDEX, --device and --threads, after its first two words
}

func (j Job) output() string {
	if j.Tasks > 1 {
		return j.Log + "_%a.log"
	}
	return j.Log + "_0.log"
}

// options are those of sbatch, less the dependency.
func (j Job) options() []string {
	options := []string{"--job-name=" + j.Name, "--nodes=1", "--ntasks=1"}
	if j.Tasks > 1 {
		options = append(options, fmt.Sprintf("--array=0-%d", j.Tasks-1))
	}
	options = append(options, "--output="+j.output(), "--open-mode=append", "--requeue", fmt.Sprintf("--signal=B:USR1@%d", j.warning), "--kill-on-invalid-dep=yes")
	return append(options, j.Resources.options()...)
}

// The shell alone gets the warning, and runs a trap only between commands, so the work goes in the background.
// It outlives a TERM because Slurm kills what is left of a job once its shell has gone. A cancelled job
// can be requeued like any other, unless the request says Incomplete.
const body = `
godali_pid= godali_warned= godali_ended=
trap 'godali_warned=1 godali_again=1; kill -USR1 $godali_pid 2>/dev/null || true' USR1
trap 'godali_ended=1 godali_again=1; kill -TERM $godali_pid 2>/dev/null || true' TERM
echo "job %[1]s, start $((${SLURM_RESTART_COUNT:-0} + 1)), on $HOSTNAME at $(date)"
set -e
%[2]s
set +e

status=75
if [ -z "$godali_warned$godali_ended" ]; then
	%[3]s &
	godali_pid=$!
	while godali_again=; wait $godali_pid; status=$?; [ -n "$godali_again" ]; do :; done
fi
if [ $status != 0 ] && [ -n "$godali_warned" ] && [ -z "$godali_ended" ]; then
	if [ "${SLURM_RESTART_COUNT:-0}" -lt %[4]d ]; then
		scontrol requeue Incomplete "%[1]s"
	else
		echo "not requeued again; raise time or requeues in the experiment file"
	fi
fi
exit $status
`

// Script returns the text to give to sbatch.
func (j Job) Script() string {
	var b strings.Builder
	b.WriteString("#!/bin/bash\n")
	for _, note := range j.Notes {
		quoted := fmt.Sprintf("%q", note)
		b.WriteString("# " + quoted[1:len(quoted)-1] + "\n")
	}
	for _, option := range j.options() {
		b.WriteString("#SBATCH " + directive(option) + "\n")
	}
	if kind := map[bool]string{false: "afterok", true: "afterany"}[j.Anyway]; len(j.After) > 0 {
		b.WriteString("#SBATCH --dependency=" + kind + ":" + strings.Join(j.After, ":") + "\n")
	}

	id, index := "$SLURM_JOB_ID", "0"
	if j.Tasks > 1 { // the SLURM_JOB_ID of one task is also that of the whole array
		id, index = "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID", "$SLURM_ARRAY_TASK_ID"
	}
	setup := "cd " + quote(j.Dir)
	if len(j.setup) > 0 {
		setup += "\n" + strings.Join(j.setup, "\n") + "\n" + setup
	}
	var words []string
	for i, word := range j.Command {
		if words = append(words, quote(word)); i == 1 {
			words = append(words, `--task="`+j.Log+"_"+index+`"`, "--device="+j.device(), `--threads="$SLURM_CPUS_ON_NODE"`)
		}
	}
	fmt.Fprintf(&b, body, id, setup, strings.Join(words, " "), j.requeues)
	return b.String()
}

var plainWord = regexp.MustCompile(`^[\w./:=,@%+-]+$`)

// quote makes one word for bash, on one line: sbatch refuses CR LF, and would take a line that starts with #PBS for its own.
func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.NewReplacer(`'`, `'\''`, "\n", `'$'\n''`, "\r", `'$'\r''`).Replace(word) + "'"
}

// directive makes one word for an #SBATCH line, where nothing expands and a backslash escapes any character.
func directive(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word) + `"`
}
