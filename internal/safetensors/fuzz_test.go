package safetensors

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzRead checks that Read and Stream agree on any file, in its values or in refusing it.
func FuzzRead(f *testing.F) {
	tensors := []Tensor{{"a", []int{2, 2}, []float32{1, 2, 3, 4}}, {"b", []int{2}, []float32{5, 6}}}
	var file bytes.Buffer
	require.NoError(f, Write(&file, tensors, map[string]string{"key": "value"}))
	unchecked := bytes.Replace(file.Bytes(), []byte(checksumKey), []byte("other"), 1)
	f.Add(file.Bytes())
	f.Add(unchecked)
	f.Add(bytes.Replace(unchecked, []byte(`"F32","shape":[2],"data_offsets":[16`), []byte(`"F16","shape":[2],"data_offsets":[20`), 1))
	path := filepath.Join(f.TempDir(), "file")
	f.Fuzz(func(t *testing.T, contents []byte) {
		require.NoError(t, os.WriteFile(path, contents, 0o600))
		_, err := Read(path, tensors)
		streamErr := Stream(path, tensors, func(i, _ int, values []float32) {
			for j := 0; j < len(values) && err == nil; j++ {
				require.Equal(t, math.Float32bits(tensors[i].Data[j]), math.Float32bits(values[j]))
			}
		})
		require.Equal(t, err == nil, streamErr == nil)
	})
}
