package safetensors

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/godali/godali/internal/raw"
)

// Read fills the data of tensors from the file at path, which must hold exactly those
// names and shapes, and returns its metadata. A checksum, if the file has one, must match.
// With the error for other tensors it still gives the metadata, unchecked, which may say why they differ.
func Read(path string, tensors []Tensor) (map[string]string, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := f.checkCount(tensors); err != nil {
		return f.metadata, err
	}
	for _, t := range tensors {
		if err := f.Fill(t); err != nil {
			return f.metadata, err
		}
	}
	if err := f.verify(sumTensors(tensors)); err != nil {
		return nil, err
	}
	return f.metadata, nil
}

func (f *File) checkCount(tensors []Tensor) error {
	if len(f.entries) != len(tensors) {
		return f.fail(fmt.Errorf("it has %d tensors, not %d", len(f.entries), len(tensors)))
	}
	return nil
}

// verify takes the checksum, if there is one, out of the metadata and checks it, given the tensors' part of it.
func (f *File) verify(sum uint32) error {
	stored, found := f.metadata[checksumKey]
	delete(f.metadata, checksumKey)
	if found && stored != checksum(sum, f.metadata) {
		return f.fail(errors.New("the file is damaged: its checksum does not match"))
	}
	return nil
}

// A File gives its tensors one at a time.
type File struct {
	file     *os.File
	start    int64 // of the data
	entries  map[string]entry
	metadata map[string]string
}

// Open reads a file's header.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{file: file, entries: map[string]entry{}}
	if err := f.readHeader(); err != nil {
		f.Close()
		return nil, f.fail(err)
	}
	return f, nil
}

// Close closes the file.
func (f *File) Close() { _ = f.file.Close() }

func (f *File) fail(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file is cut short")
	}
	return fmt.Errorf("%s: %w", f.file.Name(), err)
}

func (f *File) readHeader() error {
	var length int64
	if err := binary.Read(f.file, binary.LittleEndian, &length); err != nil {
		return err
	}
	if length <= 0 || length > maxHeader {
		return errors.New("not a safetensors file")
	}
	f.start = 8 + length
	var header map[string]json.RawMessage
	if err := json.NewDecoder(io.LimitReader(f.file, length)).Decode(&header); err != nil {
		return fmt.Errorf("header: %w", err)
	}
	for name, text := range header {
		var e entry
		var err error
		if name == metadataKey {
			err = json.Unmarshal(text, &f.metadata)
		} else if err = json.Unmarshal(text, &e); err == nil {
			f.entries[name] = e
		}
		if err != nil {
			return fmt.Errorf("header: %s: %w", name, err)
		}
	}
	return nil
}

// Names lists the file's tensors, sorted.
func (f *File) Names() []string { return slices.Sorted(maps.Keys(f.entries)) }

// Has reports whether the file holds a tensor of that name.
func (f *File) Has(name string) bool {
	_, found := f.entries[name]
	return found
}

// Fill fills t's data from the tensor of its name, which must have its shape.
func (f *File) Fill(t Tensor) error { return f.fillFrom(t, len(t.Data), 0, t.Data) }

// fillFrom reads some of the tensor's `total` values, from the first-th on.
func (f *File) fillFrom(t Tensor, total, first int, values []float32) error {
	e := f.entries[t.Name]
	size := map[string]int{"F32": 4, "F16": 2, "BF16": 2}[e.Type]
	switch {
	case !f.Has(t.Name):
		return f.fail(fmt.Errorf("it has no tensor %s", t.Name))
	case !slices.Equal(e.Shape, t.Shape):
		return f.fail(fmt.Errorf("tensor %s has shape %v, not %v", t.Name, e.Shape, t.Shape))
	case size == 0:
		return f.fail(fmt.Errorf("tensor %s has type %s, not F32, F16 or BF16", t.Name, e.Type))
	case e.Offsets[0] < 0 || e.Offsets[1]-e.Offsets[0] != int64(size*total):
		return f.fail(fmt.Errorf("the bytes of tensor %s do not fit its shape", t.Name))
	}
	stored := raw.Bytes(values)[:size*len(values)]
	if _, err := f.file.ReadAt(stored, f.start+e.Offsets[0]+int64(size*first)); err != nil {
		return f.fail(err)
	}
	if e.Type != "F32" {
		widen := map[string]func(uint16) float32{"F16": widenF16, "BF16": widenBF16}[e.Type]
		for i := range slices.Backward(values) { // in place: a value overwrites only those after it
			values[i] = widen(binary.LittleEndian.Uint16(stored[2*i:]))
		}
	}
	return nil
}

func widenBF16(h uint16) float32 { return math.Float32frombits(uint32(h) << 16) }

// widenF16 moves the bits into place and scales by the difference in exponent bias, which is exact for subnormals too.
func widenF16(h uint16) float32 {
	bits := uint32(h&0x8000)<<16 | uint32(h&0x7fff)<<13
	if h&0x7c00 == 0x7c00 { // infinite or NaN
		bits |= 0x7f800000
	}
	return math.Float32frombits(bits) * 0x1p112
}
