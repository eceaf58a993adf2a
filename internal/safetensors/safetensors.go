// Package safetensors reads and writes float32 tensors in the safetensors format:
// the length of a JSON header as 8 little-endian bytes, the header, then the data.
package safetensors

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"unsafe"
)

// A Tensor is a named, row-major array.
type Tensor struct {
	Name  string
	Shape []int
	Data  []float32
}

type entry struct {
	Type    string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

const (
	metadataKey = "__metadata__"
	checksumKey = "crc32" // of the tensors in the order written, then of the other metadata
	maxHeader   = 100 << 20
)

// raw views values as bytes. The format is little-endian, as is every processor that oneDNN serves us on.
func raw(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}

func checksum(tensors []Tensor, metadata map[string]string) string {
	var sum uint32
	for _, t := range tensors {
		sum = crc32.Update(sum, crc32.IEEETable, raw(t.Data))
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		sum = crc32.Update(sum, crc32.IEEETable, []byte(metadata[key]))
	}
	return strconv.FormatUint(uint64(sum), 16)
}

// Write writes tensors and metadata, with a checksum of both.
func Write(w io.Writer, tensors []Tensor, metadata map[string]string) error {
	checked := map[string]string{checksumKey: checksum(tensors, metadata)}
	maps.Copy(checked, metadata)
	entries := map[string]any{metadataKey: checked}
	var offset int64
	for _, t := range tensors {
		end := offset + 4*int64(len(t.Data))
		entries[t.Name] = entry{"F32", t.Shape, [2]int64{offset, end}}
		offset = end
	}
	header, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	header = append(header, bytes.Repeat([]byte{' '}, -len(header)&7)...)
	if _, err := w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)); err != nil {
		return err
	}
	for _, t := range tensors {
		if _, err := w.Write(raw(t.Data)); err != nil {
			return err
		}
	}
	return nil
}

// Read fills the data of tensors from the file at path, which must hold exactly those
// names and shapes, and returns its metadata. A checksum, if the file has one, must match.
func Read(path string, tensors []Tensor) (map[string]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	metadata, err := read(file, tensors)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file is cut short")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return metadata, nil
}

func read(file *os.File, tensors []Tensor) (map[string]string, error) {
	var length int64
	if err := binary.Read(file, binary.LittleEndian, &length); err != nil {
		return nil, err
	}
	if length <= 0 || length > maxHeader {
		return nil, errors.New("not a safetensors file")
	}
	var entries map[string]json.RawMessage
	if err := json.NewDecoder(io.LimitReader(file, length)).Decode(&entries); err != nil {
		return nil, fmt.Errorf("header: %w", err)
	}
	var metadata map[string]string
	if text, found := entries[metadataKey]; found {
		if err := json.Unmarshal(text, &metadata); err != nil {
			return nil, fmt.Errorf("metadata: %w", err)
		}
		delete(entries, metadataKey)
	}
	if len(entries) != len(tensors) {
		return nil, fmt.Errorf("it has %d tensors, not %d", len(entries), len(tensors))
	}
	for _, t := range tensors {
		var e entry
		if json.Unmarshal(entries[t.Name], &e) != nil || e.Type != "F32" || !slices.Equal(e.Shape, t.Shape) ||
			e.Offsets[0] < 0 || e.Offsets[1]-e.Offsets[0] != 4*int64(len(t.Data)) {
			return nil, fmt.Errorf("it has no F32 tensor %s of shape %v", t.Name, t.Shape)
		}
		if _, err := file.ReadAt(raw(t.Data), 8+length+e.Offsets[0]); err != nil {
			return nil, err
		}
	}
	stored, found := metadata[checksumKey]
	delete(metadata, checksumKey)
	if found && stored != checksum(tensors, metadata) {
		return nil, errors.New("the file is damaged: its checksum does not match")
	}
	return metadata, nil
}
