package main

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/godali/godali/native/openmp"
)

// mayUseDevice is false of command lines that run no OpenMP thread, for which starting again would only double the time of starting.
func mayUseDevice(args []string) bool {
	if len(args) == 0 || slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		return false
	}
	if args[0] == "analyze" && len(args) > 1 {
		return args[1] == "lexicon" || strings.HasPrefix(args[1], "-")
	}
	return !slices.Contains([]string{"--version", "help", "completion", "__complete", "align", "bpe", "export", "fetch", "import", "score"}, args[0])
}

// setUpOpenMP frees a process that OpenMP has pinned, and makes waiting OpenMP threads sleep after about 0.1 ms, unless the
// user chose otherwise. By default they spin for several milliseconds, and if one does so on the core that the thread it waits for
// needs, as on any busy machine, training is several times slower. libgomp reads its environment before Go
// starts, so the program has to start again; if it cannot, it just goes on.
func setUpOpenMP() {
	const variable = "GOMP_SPINCOUNT"
	runtime.LockOSThread() // the new program gets this thread's affinity
	defer runtime.UnlockOSThread()
	restart := openmp.Unbind()
	if os.Getenv(variable) == "" && os.Getenv("OMP_WAIT_POLICY") == "" && mayUseDevice(os.Args[1:]) {
		restart = os.Setenv(variable, "4000") == nil
	}
	if self, err := os.Executable(); restart && err == nil {
		_ = syscall.Exec(self, os.Args, os.Environ())
	}
}
