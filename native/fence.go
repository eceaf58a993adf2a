//go:build sanitize

package native

/*
#cgo LDFLAGS: -fsanitize=address,undefined -Wl,--wrap=_ZN6godali3cpu7Scratch7reserveEl
#include <malloc.h>
#include <sanitizer/asan_interface.h>

#include "calls.h"

// Marks each of some rows as usable or not.
static void mark(uintptr_t first, int64_t rows, int64_t stride, int64_t bytes, int usable) {
  for (int64_t i = 0; i < rows; i++) {
    (usable ? __asan_unpoison_memory_region : __asan_poison_memory_region)((void*)(first + i * stride), bytes);
  }
}

int64_t scratch_withheld;

// The linker puts this round godali::cpu::Scratch::reserve, which gives whole huge pages for any request.
char* __real__ZN6godali3cpu7Scratch7reserveEl(void* scratch, int64_t bytes);
char* __wrap__ZN6godali3cpu7Scratch7reserveEl(void* scratch, int64_t bytes) {
  char* memory = __real__ZN6godali3cpu7Scratch7reserveEl(scratch, bytes);
  const int64_t usable = bytes - scratch_withheld, spare = malloc_usable_size(memory) - usable;
  __asan_unpoison_memory_region(memory, usable);
  __asan_poison_memory_region(memory + usable, spare < 65536 ? spare : 65536);
  return memory;
}
*/
import "C"

// A fence shows AddressSanitizer the bounds of the CPU's matrices, which are views of large mappings that it knows
// nothing of. All of a buffer is poisoned, except during a call for the elements of that call's operands.
type fence struct {
	opened   []Matrix
	withheld int // bytes at the end of each row; tests plant a fault so
}

func withholdScratch(bytes int) { C.scratch_withheld = C.int64_t(bytes) }

func (s *Stream) mark(address uintptr, rows, stride, bytes int, usable bool) {
	if s.table == C.gd_cpu_backend() && address != 0 {
		C.mark(C.uintptr_t(address), C.int64_t(rows), C.int64_t(stride), C.int64_t(max(bytes, 0)), C.int(flag(usable)))
	}
}

func (s *Stream) markMatrix(m Matrix, withheld int, usable bool) {
	if m.buffer.Allocated() {
		s.mark(m.buffer.address+uintptr(m.offset), m.rows, m.stride*m.kind.Size(), m.cols*m.kind.Size()-withheld, usable)
	}
}

// enclose puts up a fence round a buffer and the rest of its last page, or takes it down.
func (f *fence) enclose(s *Stream, b *Buffer, up bool) {
	const page = 4096
	f.close(s)
	s.mark(b.address, 1, 0, roundUp(b.bytes, page), !up)
}

func (f *fence) open(s *Stream, m Matrix) {
	f.opened = append(f.opened, m)
	s.markMatrix(m, f.withheld, true)
}

func (f *fence) close(s *Stream) {
	for _, m := range f.opened {
		s.markMatrix(m, 0, false)
	}
	f.opened = f.opened[:0]
}
