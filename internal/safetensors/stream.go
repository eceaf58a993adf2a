package safetensors

import (
	"hash/crc32"
	"slices"

	"github.com/godali/godali/internal/parallel"
	"github.com/godali/godali/internal/raw"
)

// A run is some rows of a tensor.
type run struct {
	tensor, firstRow int
	values           []float32
	err              error
}

// Stream is [Read] without the memory for it. It passes the values of each tensor in turn to visit, in runs
// of whole rows that are valid only during the call. The tensors need no data. The checksum is checked last.
func Stream(path string, tensors []Tensor, visit func(tensor, firstRow int, values []float32)) error {
	const runValues, runsAhead = 64 << 10, 16 // a run stays in the cache
	f, err := Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.checkCount(tensors); err != nil {
		return err
	}
	var sum uint32
	tensor, row := 0, 0
	next, stop := parallel.Ahead(runsAhead, func(r *run) bool {
		if r.tensor, r.firstRow = tensor, row; tensor == len(tensors) {
			r.err = f.verify(sum)
			return false
		}
		t := tensors[tensor]
		rows, cols := 1, t.Shape[len(t.Shape)-1]
		for _, n := range t.Shape[:len(t.Shape)-1] {
			rows *= n
		}
		n := min(max(1, runValues/cols), rows-row)
		r.values = slices.Grow(r.values[:0], n*cols)[:n*cols]
		r.err = f.fillFrom(t, rows*cols, row*cols, r.values)
		sum = crc32.Update(sum, crc32.IEEETable, raw.Bytes(r.values))
		if row += n; row == rows {
			tensor, row = tensor+1, 0
		}
		return r.err == nil
	})
	defer stop()
	for {
		r := next()
		if r.err != nil || r.tensor == len(tensors) {
			return r.err
		}
		visit(r.tensor, r.firstRow, r.values)
	}
}
