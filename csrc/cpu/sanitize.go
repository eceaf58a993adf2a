//go:build sanitize

package cpu

// Under the build tag sanitize, the kernels have AddressSanitizer and UBSan. The flags follow those
// of cpu.go, so -O1 holds, which saves minutes of compiling.

// #cgo CXXFLAGS: -O1 -g1 -fsanitize=address,undefined
// #cgo LDFLAGS: -fsanitize=address,undefined
import "C"
