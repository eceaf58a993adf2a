package gonmt

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRareSubwordsGoIntoBothSidesAtMatchingPlaces(t *testing.T) {
	source, target := []int32{3, 4, 7, 5, 2}, []int32{6, 7, 8, 2}
	const pairs = 2*blockPairs + 1
	repeated := func() *dataset {
		d := new(dataset)
		for range pairs {
			d.add(source, target)
		}
		return d
	}
	out := repeated().withRareSubwords(500.0/pairs, 50, 3, 20, 1)
	require.Equal(t, pairs, out.len())
	places, common := map[[2]int]int{}, 0
	for i := range out.len() {
		s, x := out.pair(i)
		n := len(s) - len(source)
		at := [2]int{2, 1}
		if n > 0 && slices.Equal(s[n:], source) {
			at = [2]int{}
		}
		require.Equal(t, slices.Insert(slices.Clone(target), at[1], s[at[0]:][:n]...), x)
		places[at] += min(n, 1)
		for _, id := range s[at[0]:][:n] {
			require.GreaterOrEqual(t, id, int32(3))
			if id <= 8 {
				common++
			}
		}
	}
	assert.InDelta(t, 250, places[[2]int{}], 60)
	assert.InDelta(t, 250, places[[2]int{2, 1}], 60)
	assert.Less(t, common, 20, "of about 1,750")
	assert.Equal(t, repeated().ids(), repeated().withRareSubwords(0.5, 50, 3, 10, 1).ids(), "no pair grows past the limit")
}
