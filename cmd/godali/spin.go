package main

import (
	"os"
	"syscall"
)

// limitSpinning makes waiting OpenMP threads sleep after about 0.1 ms, unless the user chose otherwise.
// By default they spin for several milliseconds, and if one does so on the core that the thread it waits for
// needs, as on any busy machine, training is several times slower. libgomp reads its environment before Go
// starts, so the program has to start again; if it cannot, it just goes on.
func limitSpinning() {
	const variable = "GOMP_SPINCOUNT"
	if os.Getenv(variable) != "" || os.Getenv("OMP_WAIT_POLICY") != "" {
		return
	}
	if self, err := os.Executable(); err == nil && os.Setenv(variable, "4000") == nil {
		_ = syscall.Exec(self, os.Args, os.Environ())
	}
}
