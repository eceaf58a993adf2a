package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/godali/godali/internal/resume"
)

// asProgram makes the test binary act as godali, which saves its states very often.
const asProgram = "GODALI_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asShown) != "" {
		os.Exit(run(context.Background(), shrink(os.Args[1:]), os.Stdin, os.Stdout, os.Stderr))
	}
	if os.Getenv(asProgram) != "" {
		resume.Every = 20 * time.Millisecond
		if timeout, err := time.ParseDuration(os.Getenv(asProgram)); err == nil {
			stopTimeout = timeout
		}
		main()
	}
	m.Run()
}

// A process is godali, started by a test.
type process struct {
	*exec.Cmd
	lines chan string // of its log; closed when it ends
	log   strings.Builder
}

func newProcess(t *testing.T, args ...string) *process {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	p := &process{Cmd: exec.CommandContext(t.Context(), self, args...), lines: make(chan string, 1024)}
	p.Env = append(os.Environ(), asProgram+"=yes")
	return p
}

func (p *process) start(t *testing.T) *process {
	t.Helper()
	stderr, err := p.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, p.Start())
	go func() {
		defer close(p.lines)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			fmt.Fprintln(&p.log, lines.Text())
			p.lines <- lines.Text()
		}
	}()
	return p
}

// end waits for the exit status, which is -1 after a kill.
func (p *process) end() (status int, log string) {
	for range p.lines { // they are in the log
	}
	_ = p.Wait()
	return p.ProcessState.ExitCode(), p.log.String()
}

// stop sends a signal, which must end the process well before Slurm would kill it.
func (p *process) stop(t *testing.T, signal syscall.Signal) (status int, log string) {
	t.Helper()
	start := time.Now()
	_ = p.Process.Signal(signal) // it may have ended
	status, log = p.end()
	assert.Less(t, time.Since(start), stopTimeout, log)
	return status, log
}

func TestEachSignalStopsAnAnalysisOfASilentPipe(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1} {
		pipe := filepath.Join(t.TempDir(), "pipe")
		require.NoError(t, unix.Mkfifo(pipe, 0o600))
		p := newProcess(t, "analyze", "shift", "--langs", "de-en", pipe, tempFile(t, "other.tsv", "ja\tyes\n")).start(t)
		silent, err := os.OpenFile(pipe, os.O_WRONLY, 0) // returns once the command reads
		require.NoError(t, err)
		status, log := p.stop(t, signal)
		assert.Equal(t, exitStopped, status, log)
		assert.Contains(t, log, "run the same command again")
		require.NoError(t, silent.Close())
	}
}

func TestACommandThatIsStuckOnItsOutputStopsAllTheSame(t *testing.T) {
	assert.LessOrEqual(t, stopTimeout, 20*time.Second)
	p := newProcess(t, "probe", "--langs", "de-en", "--test", strings.Repeat("x", 100_000)) // more than a pipe holds
	p.Env = append(p.Env, asProgram+"=50ms")
	stdout, err := p.StdoutPipe()
	require.NoError(t, err)
	p.start(t)
	_, err = stdout.Read(make([]byte, 1))
	require.NoError(t, err)
	status, _ := p.stop(t, syscall.SIGTERM)
	assert.Equal(t, exitStopped, status)
}

func TestThreadsFollowAffinityWhateverOpenMPIsTold(t *testing.T) {
	if runtime.GOMAXPROCS(0) < 2 {
		t.Skip("only one CPU is granted")
	}
	threads := func(variable string) string {
		p := newProcess(t, "map", "--device", "cpu", "absent", "absent", "--method", "self-learning", "--out", t.TempDir())
		p.Env = append(p.Env, variable)
		_, log := p.start(t).end()
		return log
	}
	variables := []string{"OMP_NUM_THREADS=96", "OMP_PROC_BIND=true", "OMP_PROC_BIND=spread", "OMP_PLACES=cores"}
	for _, variable := range variables {
		assert.Contains(t, threads(variable), ", "+strconv.Itoa(runtime.GOMAXPROCS(0))+" thread(s)", variable)
	}

	runtime.LockOSThread() // never unlocked, so the pinned thread ends with the test
	var granted, one unix.CPUSet
	require.NoError(t, unix.SchedGetaffinity(0, &granted))
	for cpu := 0; one.Count() == 0; cpu++ {
		if granted.IsSet(cpu) {
			one.Set(cpu)
		}
	}
	require.NoError(t, unix.SchedSetaffinity(0, &one))
	for _, variable := range variables {
		assert.Contains(t, threads(variable), ", 1 thread(s)", variable)
	}
}
