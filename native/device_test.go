package native_test

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/native"
)

func open(t *testing.T) *native.Device {
	t.Helper()
	device, err := native.Open(native.Options{Device: "cpu", Threads: 2})
	require.NoError(t, err)
	t.Cleanup(device.Close)
	return device
}

// run is Run for work that has no error of its own.
func run(device *native.Device, f func(*native.Stream)) error {
	return device.Run(func(s *native.Stream) error {
		f(s)
		return nil
	})
}

// zeros allocates a matrix that lives as long as the device.
func zeros(s *native.Stream, t native.Type, rows, cols int) native.Matrix {
	var b native.Buffer
	m := b.Matrix(t, rows, cols)
	s.Alloc(&b)
	return m
}

func floats(s *native.Stream, m native.Matrix) []float32 {
	values := make([]float32, m.Rows()*m.Cols())
	s.Floats(m, values)
	return values
}

func TestOpenRefusesBadOptions(t *testing.T) {
	for _, o := range []native.Options{{Device: "tpu"}, {Device: "cuda:99"}, {Threads: -1}, {Threads: 1 << 20}} {
		_, err := native.Open(o)
		assert.ErrorIs(t, err, fault.ErrInput, "%+v", o)
	}
}

func TestFirstErrorStopsTheRestOfOneRun(t *testing.T) {
	device := open(t)
	var x native.Matrix
	err := device.Run(func(s *native.Stream) error {
		x = zeros(s, native.F32, 1, 2)
		s.SetFloats(x, []float32{1, 2})
		s.Convert(x, x.Top(0))
		s.ColumnSums(x.Top(0), x)
		s.Zero(x)
		return errors.New("a consequence")
	})
	require.ErrorContains(t, err, "convert: ")
	require.NoError(t, run(device, func(s *native.Stream) { assert.Equal(t, []float32{1, 2}, floats(s, x)) }))
}

func TestRunReturnsTheCallersError(t *testing.T) {
	own := errors.New("own")
	require.ErrorIs(t, open(t).Run(func(*native.Stream) error { return own }), own)
}

func TestPanicReachesTheCallerAndSparesTheDevice(t *testing.T) {
	device := open(t)
	assert.PanicsWithValue(t, "oops", func() { _ = run(device, func(*native.Stream) { panic("oops") }) })
	require.NoError(t, run(device, func(s *native.Stream) { s.Zero(zeros(s, native.F32, 1, 1)) }))
}

func TestRunsTakeTurns(t *testing.T) {
	device := open(t)
	var one, sum native.Matrix
	require.NoError(t, run(device, func(s *native.Stream) {
		one, sum = zeros(s, native.F32, 1, 1), zeros(s, native.F32, 1, 1)
		s.SetFloats(one, []float32{1})
	}))
	var group sync.WaitGroup
	for range 50 {
		group.Go(func() { assert.NoError(t, run(device, func(s *native.Stream) { s.ColumnSums(sum, one) })) })
	}
	group.Wait()
	require.NoError(t, run(device, func(s *native.Stream) { assert.Equal(t, []float32{50}, floats(s, sum)) }))
}

func TestClosedDeviceRefusesWork(t *testing.T) {
	device := open(t)
	device.Close()
	device.Close()
	require.ErrorContains(t, run(device, func(*native.Stream) { t.Error("it ran") }), "closed")
}

func TestAllocRefusesMoreThanTheDeviceHas(t *testing.T) {
	device := open(t)
	for _, shapes := range [][][2]int{
		{{1, int(device.Info().Memory/4) + 1}},
		{{1 << 31, 1 << 31}}, // 2^64 bytes
		slices.Repeat([][2]int{{1 << 30, 1 << 30}}, 4),
		{{1, 1<<63 - 1}},
	} {
		var b native.Buffer
		for _, shape := range shapes {
			b.Matrix(native.F32, shape[0], shape[1])
		}
		assert.Regexp(t, "^alloc: .* do not fit", run(device, func(s *native.Stream) { s.Alloc(&b) }), "%v", shapes)
	}
}

func TestMatrixIsUsableOnlyWhileAllocatedOnItsDevice(t *testing.T) {
	device := open(t)
	var b native.Buffer
	x := b.Matrix(native.F32, 1, 2)
	use, alloc := func(s *native.Stream) { s.SetFloats(x, []float32{1, 2}) }, func(s *native.Stream) { s.Alloc(&b) }
	require.ErrorContains(t, run(device, use), "not allocated")
	require.NoError(t, run(device, alloc))
	require.NoError(t, run(device, use))
	require.ErrorContains(t, run(device, alloc), "already allocated")
	require.ErrorContains(t, run(open(t), use), "not allocated")
	require.NoError(t, run(device, func(s *native.Stream) { s.Free(&b); s.Free(&b) }))
	require.ErrorContains(t, run(device, use), "not allocated")
	require.NoError(t, run(device, func(s *native.Stream) {
		s.Alloc(&b)
		assert.Equal(t, []float32{0, 0}, floats(s, x))
	}))
}

func TestViewOutOfRangePanics(t *testing.T) {
	var b native.Buffer
	x := b.Matrix(native.F32, 2, 8)
	assert.Panics(t, func() { x.RowRange(1, 3) })
	assert.Panics(t, func() { x.ColRange(4, 9) })
	assert.Panics(t, func() { x.ColRange(1, 5) })
	assert.Panics(t, func() { x.Reshape(1, 8) })
	assert.Panics(t, func() { x.Top(1).Reshape(3, 2) })
}

// eachProduct runs f in each type that the device multiplies, with a function that sums the rows of a constant B.
func eachProduct(t *testing.T, f func(s *native.Stream, kind native.Type, sum func(b native.Matrix) []float32)) {
	t.Helper()
	device := open(t)
	kinds := []native.Type{native.F32}
	if device.Info().Products != "" {
		kinds = append(kinds, native.BF16)
	}
	for _, kind := range kinds {
		require.NoError(t, run(device, func(s *native.Stream) {
			ones, c := zeros(s, kind, 1, 2), zeros(s, kind, 1, 8)
			s.SetFloats(ones, []float32{1, 1})
			f(s, kind, func(b native.Matrix) []float32 {
				s.MatMul(native.MatMul{A: ones, B: b, C: c, ConstantB: true})
				return floats(s, c)
			})
		}))
	}
}

func TestFreeForgetsConstantOperands(t *testing.T) {
	eachProduct(t, func(s *native.Stream, kind native.Type, sum func(native.Matrix) []float32) {
		var plan native.Buffer
		plan.Matrix(kind, 1, 1)
		b := plan.Matrix(kind, 2, 8)
		for _, value := range []float32{1, 2, 3} { // the allocator tends to give the same address again
			s.Alloc(&plan)
			s.SetFloats(b, slices.Repeat([]float32{value}, 16))
			assert.Equal(t, slices.Repeat([]float32{2 * value}, 8), sum(b), "%v", kind)
			s.Free(&plan)
		}
	})
}

func TestConstantOperandsMayDifferInStrideAlone(t *testing.T) {
	eachProduct(t, func(s *native.Stream, kind native.Type, sum func(native.Matrix) []float32) {
		flat := zeros(s, kind, 1, 32)
		s.SetFloats(flat.ColRange(8, 16), slices.Repeat([]float32{1}, 8))
		assert.Equal(t, slices.Repeat([]float32{1}, 8), sum(flat.Reshape(2, 8)), "%v", kind)
		assert.Equal(t, make([]float32, 8), sum(flat.Reshape(2, 16).ColRange(0, 8)), "%v", kind)
	})
}
