// Package safetensors writes float32 tensors in the safetensors format, and reads those of 16 bits too:
// the length of a JSON header as 8 little-endian bytes, the header, then the data.
package safetensors

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/godali/godali/internal/raw"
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

func sumTensors(tensors []Tensor) (sum uint32) {
	for _, t := range tensors {
		sum = crc32.Update(sum, crc32.IEEETable, raw.Bytes(t.Data))
	}
	return sum
}

func checksum(sum uint32, metadata map[string]string) string {
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		sum = crc32.Update(sum, crc32.IEEETable, []byte(metadata[key]))
	}
	return strconv.FormatUint(uint64(sum), 16)
}

// Write writes tensors and metadata, with a checksum of both.
func Write(w io.Writer, tensors []Tensor, metadata map[string]string) error {
	checked := map[string]string{checksumKey: checksum(sumTensors(tensors), metadata)}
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
		if _, err := w.Write(raw.Bytes(t.Data)); err != nil {
			return err
		}
	}
	return nil
}
