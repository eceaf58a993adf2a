package vectors

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/godali/godali/internal/heap"
	"github.com/godali/godali/internal/raw"
)

const (
	// blockBytes is about how much of a file is handled at a time.
	blockBytes = 4 << 20
	// growth is how many times more room a store takes, on a header's word, than the file has filled.
	growth = 16
)

// A store gathers the values of a matrix in little more memory than they take, even where nothing but a header
// tells how many there will be. Its sizes are then promised / growthⁿ, so that the last copy is a small one.
type store struct {
	data     []float32
	promised int // 0 if nothing is
}

// newStore returns a store for rows x dim values. It makes room at once if the file is sure to hold them.
func newStore(rows, dim int, sure bool) *store {
	s := &store{promised: min(rows, math.MaxInt/dim) * dim}
	if sure {
		s.data = heap.Large[float32](s.promised)[:0]
	}
	return s
}

// extend adds n values and returns them. What it returned earlier may no longer be part of the store.
func (s *store) extend(n int) []float32 {
	need := len(s.data) + n
	if need > cap(s.data) {
		room := s.promised
		for room/growth >= need {
			room /= growth
		}
		if room < need {
			room = 2 * need
		}
		s.data = append(make([]float32, 0, room), s.data...)
	}
	s.data = s.data[:need]
	return s.data[need-n:]
}

// read adds the next n values of a file.
func (s *store) read(in *input, f *encoding, n int) error {
	if f.isNative() && in.plain != nil && 4*n > blockBytes && n <= cap(s.data)-len(s.data) {
		return in.readInParts(raw.Bytes(s.extend(n)))
	}
	for ; n > 0; n -= bufferSize {
		if err := f.read(in, s.extend(min(n, bufferSize))); err != nil {
			return err
		}
	}
	return nil
}

// An encoding reads binary values of one type.
type encoding struct {
	size  int // of a value, in bytes
	order binary.ByteOrder
	raw   []byte
}

func littleFloat32s() *encoding { return &encoding{size: 4, order: binary.LittleEndian} }

func (f *encoding) isNative() bool { return f.size == 4 && f.order == binary.LittleEndian }

func (f *encoding) read(in *input, dst []float32) error {
	if err := in.ctx.Err(); err != nil {
		return err
	}
	if f.isNative() {
		_, err := io.ReadFull(in, raw.Bytes(dst))
		return err
	}
	if len(f.raw) < f.size*len(dst) {
		f.raw = make([]byte, f.size*len(dst))
	}
	if _, err := io.ReadFull(in, f.raw[:f.size*len(dst)]); err != nil {
		return err
	}
	for i := range dst {
		dst[i] = f.decode(f.raw[i*f.size:])
	}
	return nil
}

func (f *encoding) decode(raw []byte) float32 {
	switch f.size {
	case 2:
		return widenHalf(f.order.Uint16(raw))
	case 4:
		return math.Float32frombits(f.order.Uint32(raw))
	}
	return float32(math.Float64frombits(f.order.Uint64(raw)))
}

// widenHalf converts an IEEE 754 binary16, giving NaN for any that is not finite.
func widenHalf(bits uint16) float32 {
	const sign, exponent = 0x8000, 0x7c00
	if bits&exponent == exponent {
		return float32(math.NaN())
	}
	// The same fields in a float32 are too small by the difference of the exponents' biases.
	return math.Float32frombits(uint32(bits&sign)<<16|uint32(bits&^sign)<<13) * 0x1p112
}
