package ngram

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
)

// FuzzLoad checks that a file whose checksum is right is refused, or else gives probabilities.
func FuzzLoad(f *testing.F) {
	for _, order := range []int{1, 3} {
		file := saved(f, train(f, order, "a b c", "a b", "c"))
		f.Add(file[:len(file)-crc32.Size])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		sum := binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(body))
		m, err := Load(bytes.NewReader(append(bytes.Clone(body), sum...)))
		if err != nil {
			require.ErrorIs(t, err, fault.ErrInput)
			return
		}
		state := m.Begin()
		for _, word := range "abcabxccba" {
			var log10 float32
			log10, state = m.Score(state, m.ID(string(word)))
			require.LessOrEqual(t, log10, float32(0))
		}
	})
}
