// Package openmp undoes what the OpenMP runtime does to a process before Go starts.
package openmp

// #cgo LDFLAGS: -lgomp
// #include <omp.h>
import "C"

import (
	"os"

	"golang.org/x/sys/unix"
)

// Unbind reports whether OpenMP was told to bind threads. It has then pinned the first to one place, which Go takes for all
// that is granted. Unbind gives the calling thread all of OpenMP's places, and clears the variables for a program that it executes.
func Unbind() (wasBound bool) {
	var granted unix.CPUSet
	for place := range C.omp_get_num_places() {
		ids := make([]C.int, C.omp_get_place_num_procs(place)+1)
		C.omp_get_place_proc_ids(place, &ids[0])
		for _, id := range ids[:len(ids)-1] {
			granted.Set(int(id))
		}
	}
	if C.omp_get_proc_bind() == C.omp_proc_bind_false || unix.SchedSetaffinity(0, &granted) != nil {
		return false
	}
	for _, variable := range []string{"OMP_PLACES", "GOMP_CPU_AFFINITY"} {
		_ = os.Unsetenv(variable) // it fails only on a bad name
	}
	return os.Setenv("OMP_PROC_BIND", "false") == nil
}
