package heap

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/godali/godali/internal/raw"
)

// Large is make([]T, n) for numbers that are about to be filled in. It asks for huge pages, as faults on small ones take longer than reading a file does.
func Large[T any](n int) []T {
	const worthwhile = 4 << 20
	values := make([]T, n)
	if memory := raw.Bytes(values); len(memory) >= worthwhile {
		toPage := -int(uintptr(unsafe.Pointer(&memory[0]))) & (os.Getpagesize() - 1)
		_ = unix.Madvise(memory[toPage:], unix.MADV_HUGEPAGE) // only advice
	}
	return values
}
