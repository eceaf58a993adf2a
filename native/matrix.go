package native

import "fmt"

// Type is the type of a matrix's elements.
type Type int32

// The element types, numbered as in csrc/matrix.h.
const (
	F32 Type = iota
	BF16
	I32
)

func (t Type) String() string { return [...]string{"fp32", "bf16", "int32"}[t] }

// Size is the size of an element in bytes.
func (t Type) Size() int {
	if t == BF16 {
		return 2
	}
	return 4
}

const (
	rowAlignment    = 16
	matrixAlignment = 256
	tooManyBytes    = 1 << 60 // no device has these; a plan's size stops here, before it can overflow
)

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// A Buffer is one block of device memory, planned before it exists: reserve
// matrices in it, read off its size, then give it to [Stream.Alloc].
// The zero value is an empty plan.
type Buffer struct {
	bytes   int
	address uintptr
}

// Matrix reserves a rows x cols matrix. It panics if b is already allocated.
func (b *Buffer) Matrix(t Type, rows, cols int) Matrix {
	if b.Allocated() || rows < 0 || cols < 0 {
		panic(fmt.Sprintf("native: cannot reserve %d x %d in this buffer", rows, cols))
	}
	stride := roundUp(cols, rowAlignment/t.Size())
	m := Matrix{buffer: b, offset: b.bytes, rows: rows, cols: cols, stride: stride, kind: t}
	if float64(b.bytes)+float64(rows)*float64(cols)*rowAlignment >= tooManyBytes {
		b.bytes = tooManyBytes
	} else {
		b.bytes += roundUp(rows*stride*t.Size(), matrixAlignment)
	}
	return m
}

// Bytes is the size of everything reserved.
func (b *Buffer) Bytes() int64 { return int64(b.bytes) }

// Allocated reports whether b has its memory.
func (b *Buffer) Allocated() bool { return b.address != 0 }

// A Matrix is a row-major view of a [Buffer]. Like a slice, it is cheap to copy,
// and a view out of range panics. The zero value stands for an absent operand.
type Matrix struct {
	buffer             *Buffer
	offset             int // in bytes
	rows, cols, stride int
	kind               Type
}

// Rows is the number of rows.
func (m Matrix) Rows() int { return m.rows }

// Cols is the number of columns.
func (m Matrix) Cols() int { return m.cols }

// Type is the type of the elements.
func (m Matrix) Type() Type { return m.kind }

// Absent reports whether m is the zero value.
func (m Matrix) Absent() bool { return m.buffer == nil }

func (m Matrix) String() string {
	if m.Absent() {
		return "absent"
	}
	return fmt.Sprintf("%d x %d %v", m.rows, m.cols, m.kind)
}

// RowRange is rows [from, to). Any view of an absent matrix is absent.
func (m Matrix) RowRange(from, to int) Matrix {
	if m.Absent() {
		return m
	}
	if from < 0 || to < from || to > m.rows {
		panic(fmt.Sprintf("native: rows %d to %d of %v", from, to, m))
	}
	m.offset += from * m.stride * m.kind.Size()
	m.rows = to - from
	return m
}

// Top is the first n rows.
func (m Matrix) Top(n int) Matrix { return m.RowRange(0, n) }

// ColRange is columns [from, to), which must start on a multiple of 16 bytes.
func (m Matrix) ColRange(from, to int) Matrix {
	if m.Absent() {
		return m
	}
	if from < 0 || to < from || to > m.cols || from*m.kind.Size()%rowAlignment != 0 {
		panic(fmt.Sprintf("native: columns %d to %d of %v", from, to, m))
	}
	m.offset += from * m.kind.Size()
	m.cols = to - from
	return m
}

// Reshape lays a rows x cols matrix, padded as any other, over the start of m,
// which must be a single row.
func (m Matrix) Reshape(rows, cols int) Matrix {
	if m.Absent() {
		return m
	}
	stride := roundUp(cols, rowAlignment/m.kind.Size())
	if m.rows != 1 || rows < 0 || cols < 0 || rows*stride > m.cols {
		panic(fmt.Sprintf("native: cannot reshape %v to %d x %d", m, rows, cols))
	}
	m.rows, m.cols, m.stride = rows, cols, stride
	return m
}
