package slurm

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/godali/godali/internal/fault"
)

// defaultArrayLimit is Slurm's own default for the tasks of an array.
const defaultArrayLimit = 1001

// call runs one of Slurm's commands in dir.
func call(ctx context.Context, dir, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool { return strings.HasPrefix(v, "SQUEUE_") }) // a user's filters would hide jobs
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("%s failed: %s", name, strings.TrimSpace(string(exit.Stderr)))
	} else if err != nil {
		return "", fmt.Errorf("cannot call Slurm: %w", err)
	}
	return string(out), nil
}

// LogFolder returns the absolute path of dir, if Slurm can write logs there.
func LogFolder(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err == nil && strings.Contains(dir, `\`) {
		err = fault.Input("Slurm cannot write logs in %s, as it drops a path's backslashes; choose another --out", dir)
	}
	return dir, err
}

// Submit queues the job, whose script is the file of that name in dir, and returns its id.
func (j Job) Submit(ctx context.Context, dir, script string) (string, error) {
	dir, err := LogFolder(dir)
	if err != nil {
		return "", err
	}
	// Variables such as SBATCH_PARTITION win over the script, and the command line over them. It also
	// takes the log's whole path, which no #SBATCH line may be able to hold, and all of which is a pattern.
	args := append(j.options(), "--output="+filepath.Join(strings.ReplaceAll(dir, "%", "%%"), j.output()), "--parsable", script)
	out, err := call(context.WithoutCancel(ctx), dir, "sbatch", args...) // or a job might be queued and its id lost
	if err != nil {
		return "", err
	}
	id := regexp.MustCompile(`(?m)^(\d+)(;.*)?$`).FindStringSubmatch(out)
	if id == nil {
		return "", fmt.Errorf("sbatch gave no job id: %q", out)
	}
	return id[1], nil
}

// Queue returns the state, such as PENDING, of each job of that name that has not ended. An array's tasks are ID_INDEX.
func Queue(ctx context.Context, name string) (map[string]string, error) {
	out, err := call(ctx, "", "squeue", "--all", "--array", "--noheader", "--name="+name, "--format=%i %T")
	states := map[string]string{}
	for line := range strings.Lines(out) {
		if id, state, ok := strings.Cut(strings.TrimSpace(line), " "); ok {
			states[id] = state
		}
	}
	return states, err
}

// ArrayLimit returns the most tasks that one job may have, which is 1 where arrays are forbidden.
func ArrayLimit(ctx context.Context) (int, error) {
	config, err := call(ctx, "", "scontrol", "show", "config")
	return arrayLimit(config), err
}

func arrayLimit(config string) int {
	var limits []int
	for _, match := range regexp.MustCompile(`(?i)\b(?:MaxArraySize|max_array_tasks) *= *(\d+)`).FindAllStringSubmatch(config, -1) {
		n, _ := strconv.Atoi(match[1])
		limits = append(limits, max(n, 1))
	}
	if limits == nil {
		return defaultArrayLimit
	}
	return slices.Min(limits)
}
