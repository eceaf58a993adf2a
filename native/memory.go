package native

// #include "calls.h"
import "C"

import (
	"math"
	"unsafe"
)

// Alloc gives b its memory, all zero. It refuses more than the device has left.
func (s *Stream) Alloc(b *Buffer) {
	c := s.beginAlone("alloc")
	c.require(!b.Allocated(), "the buffer is already allocated")
	if b.Bytes() > s.memory-s.used {
		c.fail("%d MiB do not fit in the %d MiB left on the device", b.bytes>>20, (s.memory-s.used)>>20)
	}
	var address C.uintptr_t
	if c.ok() {
		c.done(C.call_alloc(s.table, s.handle, C.int64_t(max(b.bytes, 1)), &address))
	}
	if c.ok() {
		b.address = uintptr(address)
		s.fence.enclose(s, b, true)
		s.buffers[b] = struct{}{}
		s.used += b.Bytes()
	}
}

// Free releases b's memory, if it has any, even after an error. The plan stays.
func (s *Stream) Free(b *Buffer) {
	if _, allocated := s.buffers[b]; !allocated {
		return
	}
	c := s.beginAlone("free")
	if s.replaying {
		return
	}
	s.dropSteps()
	s.fence.enclose(s, b, false)
	c.done(C.call_release(s.table, s.handle, C.uintptr_t(b.address), C.int64_t(max(b.bytes, 1))))
	delete(s.buffers, b)
	s.used -= b.Bytes()
	b.address = 0
}

// SetFloats copies rows x cols values, row by row, to an F32 or BF16 matrix.
func (s *Stream) SetFloats(m Matrix, values []float32) {
	if m.kind != BF16 {
		transfer(s, "upload", m, F32, values)
		return
	}
	rounded := make([]uint16, len(values))
	for i, x := range values {
		rounded[i] = uint16(math.Float32bits(RoundBF16(x)) >> 16)
	}
	transfer(s, "upload", m, BF16, rounded)
}

// Floats waits for an F32 or BF16 matrix and copies it, row by row, to values.
func (s *Stream) Floats(m Matrix, values []float32) {
	if m.kind != BF16 {
		transfer(s, "download", m, F32, values)
		return
	}
	rounded := make([]uint16, len(values))
	transfer(s, "download", m, BF16, rounded)
	for i, x := range rounded {
		values[i] = math.Float32frombits(uint32(x) << 16)
	}
}

// SetInts is SetFloats for an I32 matrix.
func (s *Stream) SetInts(m Matrix, values []int32) { transfer(s, "upload", m, I32, values) }

// Ints is Floats for an I32 matrix.
func (s *Stream) Ints(m Matrix, values []int32) { transfer(s, "download", m, I32, values) }

// RoundBF16 is the bf16 value nearest to x, ties to even.
func RoundBF16(x float32) float32 {
	if math.IsNaN(float64(x)) {
		return float32(math.NaN())
	}
	bits := math.Float32bits(x)
	return math.Float32frombits((bits + 0x7fff + bits>>16&1) &^ 0xffff)
}

// transfer copies between m and a slice of elements, or of whole rows as structs.
func transfer[E any](s *Stream, direction string, m Matrix, t Type, host []E) {
	c := s.beginAlone(direction)
	matrix := c.matrix("the matrix", m, t, m.rows, m.cols)
	var element E
	if bytes := len(host) * int(unsafe.Sizeof(element)); bytes != m.rows*m.cols*t.Size() {
		c.fail("%d values do not fill %v", bytes/t.Size(), m)
	}
	switch {
	case !c.ok() || len(host) == 0:
	case direction == "upload":
		c.done(C.call_upload(s.table, s.handle, &matrix, unsafe.Pointer(&host[0])))
	default:
		c.done(C.call_download(s.table, s.handle, &matrix, unsafe.Pointer(&host[0])))
	}
}
