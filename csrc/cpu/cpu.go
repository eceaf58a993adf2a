// Package cpu compiles the CPU back end into the program. Only package native
// uses it, through gd_cpu_backend.
//
// It links libgomp by name. Given -fopenmp, go would search the working folder for *.spec files, and refuse to build beside one.
package cpu

// #cgo CXXFLAGS: -std=gnu++23 -O3 -fopenmp -fno-strict-aliasing -Wall -Wextra -Wno-psabi -I${SRCDIR}/..
// #cgo LDFLAGS: -lgomp -ldnnl -lm
import "C"

import (
	_ "github.com/godali/godali/csrc"        // rebuild when the ABI changes
	_ "github.com/godali/godali/csrc/common" // or the shared maths
)
