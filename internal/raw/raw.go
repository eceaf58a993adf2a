// Package raw views numbers as the bytes that hold them, so that large arrays are read and written without a copy.
// Those bytes are little-endian, as is every processor that godali runs on.
package raw

import "unsafe"

// Bytes shares the memory of values, which must hold no pointers.
func Bytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}
