package vectors

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/floats"
	"github.com/godali/godali/internal/raw"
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
	_, err := w.Write(raw.Bytes(data))
	return err
}

type npyHeader struct {
	rows, cols int
	values     *encoding
	byColumn   bool
}

func readNPY(in *input, maxWords int) (*Vectors, error) {
	h, err := readNPYHeader(in, in.path)
	if err != nil {
		return nil, err
	}
	sure, err := in.holds(h.rows, h.cols*h.values.size)
	if err = cmp.Or(err, in.checkRows(min(h.rows, maxWords))); err != nil {
		return nil, in.explain(err, h.rows, h.cols)
	}
	var list *vocabulary
	var listing errgroup.Group
	listing.Go(func() (err error) {
		list, err = readWordList(in.ctx, in.path, h.rows, maxWords)
		return err
	})
	rows := min(h.rows, maxWords)
	if rows < h.rows { // its repeats then say how many rows are needed
		if err := listing.Wait(); err != nil {
			return nil, err
		}
		if list != nil {
			rows = list.rows()
		}
	}
	data, err := h.readRows(in, rows, sure)
	if err = cmp.Or(listing.Wait(), in.explain(err, h.rows, h.cols)); err != nil {
		return nil, err
	}
	if i := floats.FirstNotFinite(data); i >= 0 {
		return nil, fault.Input("%s: the value at [%d, %d] is not a finite float32", in.path, i/h.cols, i%h.cols)
	}
	if list == nil {
		list = &vocabulary{words: rowNumbers(rows)}
	}
	return list.vectors(in, list.dropRepeats(data, h.cols), h.cols)
}

func readNPYHeader(in io.Reader, path string) (npyHeader, error) {
	text, err := readNPYHeaderText(in)
	if err != nil {
		return npyHeader{}, fault.Input("%s: cannot read the .npy header: %w", path, err)
	}
	kind, shape := npyType.FindStringSubmatch(text), npyShape.FindStringSubmatch(text)
	if kind == nil || shape == nil {
		return npyHeader{}, fault.Input("%s: a matrix of float16, float32 or float64 is needed, not %.200q", path, strings.TrimSpace(text))
	}
	h := npyHeader{values: &encoding{size: int(kind[2][0] - '0'), order: binary.LittleEndian}, byColumn: npyFortran.MatchString(text)}
	if kind[1] == ">" {
		h.values.order = binary.BigEndian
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

// readRows returns the first rows of the matrix, which the file may be sure to hold.
func (h npyHeader) readRows(in *input, rows int, sure bool) ([]float32, error) {
	if !h.byColumn {
		s := newStore(rows, h.cols, sure)
		err := s.read(in, h.values, rows*h.cols)
		return s.data, err
	}
	// Columns are turned into rows a few at a time, or once all have arrived if they may not.
	const columnsPerCacheLine = 16
	step := h.cols
	if sure {
		step = columnsPerCacheLine
	}
	var data []float32
	columns := newStore(rows, min(step, h.cols), sure)
	for first := 0; first < h.cols; first += step {
		columns.data = columns.data[:0]
		n := min(step, h.cols-first)
		for range n {
			if err := columns.read(in, h.values, rows); err != nil {
				return nil, err
			}
			if err := in.skip((h.rows - rows) * h.values.size); err != nil {
				return nil, err
			}
		}
		if data == nil {
			data = make([]float32, rows*h.cols)
		}
		for i := range rows {
			for j := range n {
				data[i*h.cols+first+j] = columns.data[j*rows+i]
			}
		}
	}
	return data, nil
}
