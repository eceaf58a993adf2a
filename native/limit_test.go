package native

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheCPUHasOnlyTheMemoryThatItsCgroupGrants(t *testing.T) {
	defer func(usual func() (uint64, error)) { memoryLimit = usual }(memoryLimit)
	memoryLimit = func() (uint64, error) { return 1 << 20, nil }
	d, err := Open(Options{Device: "cpu", Threads: 1})
	require.NoError(t, err)
	defer d.Close()
	assert.EqualValues(t, 1<<20, d.Info().FreeMemory)
	var b Buffer
	b.Matrix(F32, 1024, 1024)
	assert.Error(t, d.Run(func(s *Stream) error { s.Alloc(&b); return nil }))
}
