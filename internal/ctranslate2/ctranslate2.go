// Package ctranslate2 writes the model.bin of a CTranslate2 Transformer.
package ctranslate2

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/godali/godali/internal/raw"
	"github.com/godali/godali/internal/safetensors"
)

const (
	binaryVersion = 6
	specName      = "TransformerSpec"
	specRevision  = 7
)

// The activations of the feed-forward layers.
const (
	ReLU  int8 = 0
	Swish int8 = 2
)

// A Model holds variables under CTranslate2's names, such as encoder/layer_0/ffn/linear_0/weight.
type Model struct {
	Weights []safetensors.Tensor
	Options map[string]any    // each a bool, an int8 or an int16
	Aliases map[string]string // further names for weights
}

// Write writes the model.
func (m Model) Write(to io.Writer) error {
	w := writer{bufio.NewWriter(to)}
	w.value(uint32(binaryVersion))
	w.string(specName)
	w.value([]uint32{specRevision, uint32(len(m.Weights) + len(m.Options))})
	for _, t := range m.Weights {
		if 4*len(t.Data) > math.MaxUint32 {
			return fmt.Errorf("%s is over CTranslate2's limit of 4 GiB", t.Name)
		}
		w.header(t.Name, t.Shape, float32Type, 4*len(t.Data))
		_, _ = w.Write(raw.Bytes(t.Data))
	}
	for _, name := range slices.Sorted(maps.Keys(m.Options)) {
		value, kind := m.Options[name], int8Type
		if _, wide := value.(int16); wide {
			kind = int16Type
		}
		w.header(name, nil, kind, binary.Size(value))
		w.value(value)
	}
	w.value(uint32(len(m.Aliases)))
	for _, name := range slices.Sorted(maps.Keys(m.Aliases)) {
		w.string(name)
		w.string(m.Aliases[name])
	}
	return w.Flush()
}

const (
	float32Type uint8 = iota
	int8Type
	int16Type
)

// A writer keeps its first error for Flush.
type writer struct{ *bufio.Writer }

func (w writer) value(v any) { _ = binary.Write(w, binary.LittleEndian, v) }

func (w writer) string(s string) {
	w.value(uint16(len(s) + 1))
	w.value([]byte(s + "\x00"))
}

func (w writer) header(name string, shape []int, kind uint8, bytes int) {
	w.string(name)
	w.value(uint8(len(shape)))
	for _, n := range shape {
		w.value(uint32(n))
	}
	w.value(kind)
	w.value(uint32(bytes))
}
