// Package raw views numbers as the bytes that hold them, so that large arrays are read and written without a copy.
// Those bytes are little-endian, as is every processor that godali runs on.
package raw

import "unsafe"

// Bytes shares the memory of values, which must hold no pointers.
func Bytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}

// Keep makes the compiler compute its argument. Go has no prefetch, but a loop that only sums
// values from memory brings them into the cache together, and not one after the other.
//
//go:noinline
func Keep[T any](T) {}
