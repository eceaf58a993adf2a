package slurm

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/tomlfile"
)

func read(t *testing.T, text string) (Settings, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "study.toml")
	require.NoError(t, os.WriteFile(path, []byte("[slurm]\n"+text), 0o600))
	keys, err := tomlfile.Read(t.Context(), path)
	require.NoError(t, err)
	return Read(keys[0])
}

func TestSettingsBecomeDirectives(t *testing.T) {
	s, err := read(t, `account = 'a "b" #c\$d'
time = "2:00:00"
setup = "module load gcc"
options = ["--qos=high"]
[slurm.gpu]
partition = "big"
gpus = "a100:1"
cpus = 4
time = "1-0"
memory = "32G"
warning = 300
setup = ["module load cuda"]
options = "--constraint=a|b"`)
	require.NoError(t, err)
	job := Job{Resources: s.GPU, Name: "n", Log: "7", Tasks: 3, After: []string{"11", "12_4"}, Notes: []string{"x\n#SBATCH --hold"}, Dir: "/w", Command: []string{"a", "b", "c"}}
	head, rest, _ := strings.Cut(job.Script(), "\n\n")
	assert.Equal(t, `#!/bin/bash
# x\n#SBATCH --hold
#SBATCH --job-name=n
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --array=0-2
#SBATCH --output=7_%a.log
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:USR1@300
#SBATCH --kill-on-invalid-dep=yes
#SBATCH --partition=big
#SBATCH "--account=a \"b\" #c\\$d"
#SBATCH --cpus-per-task=4
#SBATCH --time=1-0
#SBATCH --mem=32G
#SBATCH --gres=gpu:a100:1
#SBATCH --qos=high
#SBATCH "--constraint=a|b"
#SBATCH --dependency=afterok:11:12_4`, head)
	assert.Contains(t, rest, "module load gcc\nmodule load cuda\n")
	assert.Contains(t, rest, "--device=cuda")

	job.Resources, job.Tasks, job.Anyway = s.CPU, 1, true
	for _, want := range []string{"--time=2:00:00\n", "--device=cpu", "afterany:11:12_4\n", "--output=7_0.log\n"} {
		assert.Contains(t, job.Script(), want)
	}
	assert.NotRegexp(t, "cuda|gres|array", job.Script())
}

func TestBadSettingsAreRefusedWithTheirLine(t *testing.T) {
	for _, text := range []string{
		`partition = "a\nb"`, `partition = ""`, `account = true`, `account = "HetJobs"`, `gpus = 1`, `gpu.gpus = 2`, `cpus = 0`, `gpu = 1`, `nodes = 2`,
		`time = "soon"`, `time = 02:00:00`, `time = 3`, `time = "2:30"`, `time = "0-0:3"`, `memory = "4 GB"`, `warning = 0`,
		`options = ["-N2"]`, `options = ["--output=x"]`, `setup = [1]`, `setup = "a\r\nb"`,
		`options = ["--job=x"]`, `gpu = {gpus = 1, options = ["--gres=scratch:9G"]}`,
	} {
		_, err := read(t, text)
		require.ErrorIs(t, err, fault.ErrInput, text)
		require.ErrorContains(t, err, "study.toml:2:", text)
	}
	_, err := read(t, `gpu = {gpus = 1, options = ["--gres=scratch:9G,gpu:1", "--mem-per-cpu=1G", "--time-min=9"]}`)
	require.NoError(t, err)
	for limit, want := range map[string]int{"": 0, "5": 300, "4:01": 300, "1:00:00": 3600, "1-2": 93600, "0-1:2": 3720, "0-0:0:1": 60} {
		assert.Equal(t, want, seconds(limit), limit)
	}
}

func TestArrayLimit(t *testing.T) {
	assert.Equal(t, 50, arrayLimit("MaxArraySize            = 4000\nSchedulerParameters     = defer,max_array_tasks=50\n"))
	assert.Equal(t, 4000, arrayLimit("MaxArraySize            = 4000\n"))
	assert.Equal(t, 1, arrayLimit("MaxArraySize            = 0\n"))
}

// bash returns the command that runs a job's script as task 9_2, with work as its program and an scontrol that only prints.
func bash(t *testing.T, job Job, work string) *exec.Cmd {
	t.Helper()
	bin := t.TempDir()
	job.Command = append([]string{filepath.Join(bin, "work"), "x"}, job.Command...)
	for name, text := range map[string]string{"work": "#!/bin/bash\n" + work, "scontrol": "#!/bin/sh\necho scontrol \"$@\"", "job": job.Script()} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), []byte(text), 0o700))
	}
	cmd := exec.CommandContext(t.Context(), "bash", filepath.Join(bin, "job"))
	cmd.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "SLURM_ARRAY_JOB_ID=9", "SLURM_ARRAY_TASK_ID=2", "SLURM_CPUS_ON_NODE=4"}
	return cmd
}

func TestWordsReachTheProgramUnchanged(t *testing.T) {
	words := []string{"", "a b", `it's "so"`, "$HOME `id` $(id) %j %s *", "two\nlines\r\n#PBS -l x", `back\slash\`, "~", "!x;&|", "\xffü\t"}
	dir := filepath.Join(t.TempDir(), strings.Join(words, "_"))
	require.NoError(t, os.Mkdir(dir, 0o777))
	job := Job{setup: []string{"export A=set", "cd /"}, Log: "7", Tasks: 3, Dir: dir, Command: words}
	assert.NotRegexp(t, "\r|\n#PBS", job.Script())
	out, err := bash(t, job, `printf '\0%s' "$A" "$PWD" "$@"`).Output()
	require.NoError(t, err)
	assert.Equal(t, append([]string{"set", dir, "x", "--task=7_2", "--device=cpu", "--threads=4"}, words...), strings.Split(string(out), "\x00")[1:])

	job.setup = []string{"false", "true"}
	out, err = bash(t, job, "echo ran").Output()
	require.Error(t, err)
	assert.NotContains(t, string(out), "ran")
}

func TestOnlyAWarningRequeues(t *testing.T) {
	const requeue = "scontrol requeue Incomplete 9_2"
	for _, c := range []struct {
		signals        []syscall.Signal
		status, starts string
		want           string
	}{
		{[]syscall.Signal{syscall.SIGUSR1}, "75", "0", requeue},
		{[]syscall.Signal{syscall.SIGUSR1}, "0", "0", ""},
		{[]syscall.Signal{syscall.SIGUSR1}, "75", "2", "not requeued again; raise time or requeues in the experiment file"},
		{[]syscall.Signal{syscall.SIGTERM}, "75", "0", ""},
		{[]syscall.Signal{syscall.SIGUSR1, syscall.SIGTERM}, "75", "0", ""},
		{nil, "1", "0", ""},
	} {
		job := Job{requeues: 2, Tasks: 3, Dir: "/"}
		cmd := bash(t, job, `trap 'echo signal; n=${n#x}' USR1 TERM; echo ready; while [ "$n" ]; do sleep 0.01; done; exit $code`)
		cmd.Env = append(cmd.Env, "n="+strings.Repeat("x", len(c.signals)), "code="+c.status, "SLURM_RESTART_COUNT="+c.starts)
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		lines := bufio.NewScanner(out)
		for lines.Text() != "ready" {
			require.True(t, lines.Scan())
		}
		for _, signal := range c.signals {
			require.NoError(t, cmd.Process.Signal(signal))
			require.True(t, lines.Scan())
		}
		lines.Scan()
		assert.Equal(t, c.want, lines.Text(), c)
		_ = cmd.Wait()
		assert.Equal(t, "exit status "+c.status, cmd.ProcessState.String(), c)
	}
}
