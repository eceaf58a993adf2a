package vectors

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/godali/godali/internal/fault"
)

const (
	npyMagic     = "\x93NUMPY"
	npyAlignment = 64 // of the start of the values
)

// The entries of a header, which is a Python dictionary literal.
var (
	npyType    = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>])f([248])['"]`)
	npyShape   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(\s*(\d{1,12})L?\s*,\s*(\d{1,12})L?\s*,?\s*\)`)
	npyFortran = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*True`)
)

// WriteNPY writes a rows x cols matrix, given row by row, as a NumPy array of float32.
func WriteNPY(w io.Writer, rows, cols int, data []float32) error {
	if rows < 0 || cols < 0 || len(data) != rows*cols {
		return fault.Input("%d values do not fill a %d x %d matrix", len(data), rows, cols)
	}
	const start = npyMagic + "\x01\x00" // version 1.0, whose header has a two-byte length
	header := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d), }", rows, cols)
	header += strings.Repeat(" ", npyAlignment-1-(len(start)+2+len(header))%npyAlignment) + "\n"
	if _, err := w.Write(append(binary.LittleEndian.AppendUint16([]byte(start), uint16(len(header))), header...)); err != nil {
		return err
	}
	for block := range slices.Chunk(data, bufferSize) {
		if err := binary.Write(w, binary.LittleEndian, block); err != nil {
			return err
		}
	}
	return nil
}

type npyHeader struct {
	rows, cols int
	size       int // of a value, in bytes
	order      binary.ByteOrder
	byColumn   bool
}

func readNPY(ctx context.Context, in io.Reader, path string, maxWords int) (*Vectors, error) {
	h, err := readNPYHeader(in, path)
	if err != nil {
		return nil, err
	}
	rows := h.rows
	if maxWords > 0 {
		rows = min(rows, maxWords)
	}
	v := &Vectors{Dim: h.cols}
	if h.byColumn {
		v.Data, err = h.readColumns(ctx, in, rows)
	} else {
		v.Data, err = h.readValues(ctx, in, rows*h.cols)
	}
	if isCutShort(err) {
		return nil, fault.Input("%s: the header promises %d x %d values but the file holds fewer; it may be cut short", path, h.rows, h.cols)
	}
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(v.Data, func(x float32) bool { return !finite(x) }); i >= 0 {
		return nil, fault.Input("%s: the value at [%d, %d] is not a finite float32", path, i/h.cols, i%h.cols)
	}
	v.Words = make([]string, rows)
	for i := range v.Words {
		v.Words[i] = strconv.Itoa(i)
	}
	return v, nil
}

func isCutShort(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

func readNPYHeader(in io.Reader, path string) (npyHeader, error) {
	text, err := readNPYHeaderText(in)
	if err != nil {
		return npyHeader{}, fault.Input("%s: cannot read the .npy header: %w", path, err)
	}
	kind, shape := npyType.FindStringSubmatch(text), npyShape.FindStringSubmatch(text)
	if kind == nil || shape == nil {
		return npyHeader{}, fault.Input("%s: a matrix of float16, float32 or float64 is needed, not %.200q", path, strings.TrimSpace(text))
	}
	h := npyHeader{size: int(kind[2][0] - '0'), order: binary.LittleEndian, byColumn: npyFortran.MatchString(text)}
	if kind[1] == ">" {
		h.order = binary.BigEndian
	}
	h.rows, _ = strconv.Atoi(shape[1]) // the pattern admits only numbers that fit
	h.cols, _ = strconv.Atoi(shape[2])
	if h.rows < 1 || h.cols < 1 || h.cols > MaxDim {
		return npyHeader{}, fault.Input("%s: the matrix is %d x %d, but it needs a row for each word and 1 to %d columns", path, h.rows, h.cols, MaxDim)
	}
	return h, nil
}

func readNPYHeaderText(in io.Reader) (string, error) {
	var start [len(npyMagic) + 2]byte
	if _, err := io.ReadFull(in, start[:]); err != nil {
		return "", err
	}
	version := start[len(npyMagic)]
	if version < 1 || version > 3 {
		return "", fmt.Errorf("version %d is not supported", version)
	}
	var length [4]byte // two bytes in version 1
	if _, err := io.ReadFull(in, length[:min(2*version, 4)]); err != nil {
		return "", err
	}
	n := binary.LittleEndian.Uint32(length[:])
	if n > bufferSize {
		return "", fmt.Errorf("it claims %d bytes", n)
	}
	text := make([]byte, n)
	_, err := io.ReadFull(in, text)
	return string(text), err
}

// readValues allocates only as values arrive, whatever the header claims.
func (h npyHeader) readValues(ctx context.Context, in io.Reader, n int) ([]float32, error) {
	var blocks [][]float32
	raw := make([]byte, min(n, bufferSize)*h.size)
	for ; n > 0; n -= bufferSize {
		block := make([]float32, min(n, bufferSize))
		if _, err := io.ReadFull(in, raw[:len(block)*h.size]); err != nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for i := range block {
			block[i] = h.decode(raw[i*h.size:])
		}
		blocks = append(blocks, block)
	}
	return slices.Concat(blocks...), nil
}

// readColumns returns the first rows of a matrix that is stored column by column.
func (h npyHeader) readColumns(ctx context.Context, in io.Reader, rows int) (_ []float32, err error) {
	columns := make([][]float32, h.cols)
	for j := range columns {
		if columns[j], err = h.readValues(ctx, in, rows); err != nil {
			return nil, err
		}
		if _, err := io.CopyN(io.Discard, in, int64((h.rows-rows)*h.size)); err != nil {
			return nil, err
		}
	}
	data := make([]float32, 0, rows*h.cols)
	for i := range rows {
		for _, column := range columns {
			data = append(data, column[i])
		}
	}
	return data, nil
}

func (h npyHeader) decode(raw []byte) float32 {
	switch h.size {
	case 2:
		return widenHalf(h.order.Uint16(raw))
	case 4:
		return math.Float32frombits(h.order.Uint32(raw))
	}
	return float32(math.Float64frombits(h.order.Uint64(raw)))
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
