package safetensors

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStreamGivesEveryRowOnce(t *testing.T) {
	tensors := []Tensor{{"table", []int{700, 100}, make([]float32, 70_000)}, {"vector", []int{3}, []float32{1, 2, 3}}}
	for i := range tensors[0].Data {
		tensors[0].Data[i] = float32(i)
	}
	var file bytes.Buffer
	require.NoError(t, Write(&file, tensors, nil))
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
	got, runs := make([][]float32, 2), 0
	require.NoError(t, Stream(path, tensors, func(i, firstRow int, values []float32) {
		assert.Len(t, got[i], 100*firstRow)
		got[i], runs = append(got[i], values...), runs+1
	}))
	assert.Equal(t, [][]float32{tensors[0].Data, tensors[1].Data}, got)
	assert.Greater(t, runs, 2)
}
