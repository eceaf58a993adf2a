package safetensors

import (
	"hash/crc32"

	"github.com/godali/godali/internal/raw"
)

// Stream is [Read] without the memory for it. It passes the values of each tensor in turn to visit, in runs
// of whole rows that are valid only during the call. The tensors need no data. The checksum is checked last.
func Stream(path string, tensors []Tensor, visit func(tensor, firstRow int, values []float32)) error {
	const runValues = 64 << 10 // stays in the cache
	f, err := openExactly(path, tensors)
	if err != nil {
		return err
	}
	defer f.Close()
	var sum uint32
	var run []float32
	for i, t := range tensors {
		rows, cols := 1, t.Shape[len(t.Shape)-1]
		for _, n := range t.Shape[:len(t.Shape)-1] {
			rows *= n
		}
		step := max(1, runValues/cols)
		if len(run) < step*cols {
			run = make([]float32, max(runValues, cols))
		}
		for first := 0; first < rows; first += step {
			values := run[:min(step, rows-first)*cols]
			if err := f.fillFrom(t, rows*cols, first*cols, values); err != nil {
				return err
			}
			sum = crc32.Update(sum, crc32.IEEETable, raw.Bytes(values))
			visit(i, first, values)
		}
	}
	return f.verify(sum)
}
