package native

// #include "calls.h"
import "C"

import "fmt"

// A call checks the operands of one operator and converts them for C, so that
// no back end has to, and no wrong shape can make one read out of bounds.
type call struct {
	*Stream
	operator string
	reads    bool // the operands that it checks are not written
}

func (s *Stream) begin(operator string) call { return call{Stream: s, operator: operator} }

// in is the call for operands that the operator only reads. In a graph, several may read one at once.
func (c call) in() call {
	c.reads = true
	return c
}

// beginAlone begins a call that cannot be recorded. The CPU refuses it too, so that the mistake shows without a card.
func (s *Stream) beginAlone(operator string) call {
	c := s.begin(operator)
	c.require(!s.replaying, "not allowed inside Replay")
	return c
}

func (c call) ok() bool { return c.err == nil }

func (c call) done(status C.int) {
	c.fence.close(c.Stream)
	c.status(c.operator, status)
}

func (c call) fail(format string, args ...any) {
	if c.ok() {
		c.err = fmt.Errorf("%s: %s", c.operator, fmt.Sprintf(format, args...))
	}
}

func (c call) require(condition bool, message string) {
	if !condition {
		c.fail("%s", message)
	}
}

// matrix checks that m is allocated on this device, with the given type and shape.
func (c call) matrix(name string, m Matrix, t Type, rows, cols int) C.gd_matrix {
	if m.Absent() || m.kind != t || m.rows != rows || m.cols != cols {
		c.fail("%s is %v, not %d x %d %v", name, m, rows, cols, t)
		return C.gd_matrix{}
	}
	if _, allocated := c.buffers[m.buffer]; !allocated {
		c.fail("%s is not allocated on this device", name)
	}
	c.fence.open(c.Stream, m)
	if c.recording != nil {
		c.schedule.next = append(c.schedule.next, accessOf(m, !c.reads))
	}
	return C.gd_matrix{
		data: C.uintptr_t(m.buffer.address + uintptr(m.offset)),
		rows: C.int64_t(rows), cols: C.int64_t(cols), stride: C.int64_t(m.stride), dtype: C.int32_t(t),
	}
}

// optional is matrix for an operand that may be absent.
func (c call) optional(name string, m Matrix, t Type, rows, cols int) C.gd_matrix {
	if m.Absent() {
		return C.gd_matrix{}
	}
	return c.matrix(name, m, t, rows, cols)
}

// workingType is m's type if that is F32 or BF16; otherwise F32, which m then fails to match.
func workingType(m Matrix) Type {
	if m.kind == BF16 {
		return BF16
	}
	return F32
}

func flag(b bool) C.int32_t {
	if b {
		return 1
	}
	return 0
}
