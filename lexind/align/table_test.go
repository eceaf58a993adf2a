package align

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALargeTableAndItsIndexAreDenseAndLoseNothing(t *testing.T) {
	const sources, targets = 2200, 4000 // just past half of largeTable
	counts := tally{table: newTable()}
	for s := range int32(sources) {
		for target := range int32(targets) {
			counts.add(keyOf(s, target), int64(s+target+1))
		}
	}
	counts.flush()
	require.Len(t, counts.table[0].slots, largeTable>>shardBits)
	x := newIndex(counts.table, sources)
	for _, s := range []int32{0, sources - 1} {
		require.Len(t, x[s], 8192)
		for target := range int32(targets) {
			require.Equal(t, float32(s+target+1), x[s].find(target).count)
			require.Zero(t, x[s].find(targets+target).count)
		}
	}
}
