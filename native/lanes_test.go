package native

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// ancestors places operators, and gives for each the set of those that a back end would finish before it.
func ancestors(operators [][]access) []map[int]bool {
	var s schedule
	var lanes [Lanes][]int
	before := make([]map[int]bool, len(operators))
	for i, accesses := range operators {
		s.next = accesses
		lane, waits := s.place()
		waits[lane], before[i] = int32(len(lanes[lane])), map[int]bool{}
		for other, count := range waits {
			for _, earlier := range lanes[other][:count] {
				before[i][earlier] = true
				for first := range before[earlier] {
					before[i][first] = true
				}
			}
		}
		lanes[lane] = append(lanes[lane], i)
	}
	return before
}

func TestOperatorsThatClashRunInOrder(t *testing.T) {
	var plans [2]Buffer
	whole := [2]Matrix{plans[0].Matrix(F32, 40, 8), plans[1].Matrix(F32, 40, 8)}
	type use struct {
		matrix, from, to int
		written          bool
	}
	anyUse := rapid.Custom(func(t *rapid.T) use {
		from := rapid.IntRange(0, 37).Draw(t, "from")
		return use{rapid.IntRange(0, 1).Draw(t, "matrix"), from, from + rapid.IntRange(1, 3).Draw(t, "rows"), rapid.Bool().Draw(t, "written")}
	})
	for seed := range 100 {
		uses := rapid.SliceOfN(rapid.SliceOfN(anyUse, 1, 3), 20, 60).Example(seed)
		operators := make([][]access, len(uses))
		for i := range uses {
			for _, u := range uses[i] {
				operators[i] = append(operators[i], accessOf(whole[u.matrix].RowRange(u.from, u.to), u.written))
			}
		}
		for i, before := range ancestors(operators) {
			for j := range i {
				for _, a := range uses[i] {
					for _, b := range uses[j] {
						clash := a.matrix == b.matrix && max(a.from, b.from) < min(a.to, b.to) && (a.written || b.written)
						require.True(t, before[j] || !clash, "operator %d may overtake %d", i, j)
					}
				}
			}
		}
	}
}

func TestChainsThatOnlyReadTheSameRunSideBySide(t *testing.T) {
	const length = 5
	var plan Buffer
	shared := plan.Matrix(F32, 2, 4)
	var operators [][]access
	for range Lanes {
		own := plan.Matrix(F32, 2, 4)
		for range length {
			operators = append(operators, []access{accessOf(shared, false), accessOf(own, true)})
		}
	}
	for i, before := range ancestors(operators) {
		assert.Len(t, before, i%length, "operator %d", i)
	}
}
