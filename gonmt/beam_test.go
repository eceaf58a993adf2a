package gonmt

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/native"
)

func rulesFor(width int) *searchRules { return &searchRules{bpeSpecial, width, 1} }

func withSearcher(t *testing.T, device *native.Device, working native.Type, width, k int, f func(*native.Stream, *searcher) error) {
	layout, weights := smallModel()
	m, err := loadFolder(device, &folder{layout: layout, weights: weights}, working)
	require.NoError(t, err)
	defer m.Close()
	var plan native.Buffer
	d := planSearcher(&plan, m.members, batchLimit{rows: 400, sourceRows: 200, slots: 4000, length: 40}, *rulesFor(width), k, false)
	require.NoError(t, device.Run(func(s *native.Stream) error {
		s.Alloc(&plan)
		defer s.Free(&plan)
		return f(s, d)
	}))
}

func someSources(n int) (sources [][]int32) {
	data := randomPairs(n, 12, 21)
	for i := range n {
		source, _ := data.pair(i)
		sources = append(sources, source)
	}
	return sources
}

// searchBy drives a beam with the log probabilities that next gives for all tokens.
func searchBy(t task, next func(*hypothesis) []float64) []int32 {
	b := newBeam(t, rulesFor(t.width))
	for length := 1; len(b.live) > 0; length++ {
		var ids []int32
		var scores []float32
		for _, h := range b.live {
			all, first := next(h), len(ids)
			for id := range all {
				ids = append(ids, int32(id))
			}
			slices.SortStableFunc(ids[first:], func(x, y int32) int { return cmp.Compare(all[y], all[x]) })
			for _, id := range ids[first:] {
				scores = append(scores, float32(all[id]))
			}
		}
		b.advance(length, ids, scores)
	}
	return b.ended[0].ids
}

func TestCachedStepsMatchTheReference(t *testing.T) {
	eachType(t, 1e-4, 0.15, func(t *testing.T, device *native.Device, working native.Type, tolerance float64) {
		r, sources := newReference(smallModel()), someSources(19) // enough for spare rows
		target := slices.Repeat([]int32{5, 9, 3, 20, 11}, 7)      // past the first width of the history
		withSearcher(t, device, working, 1, r.vocabulary, func(s *native.Stream, d *searcher) error {
			d.decoders[0].begin(s, sources)
			var want []rows
			for i, source := range sources {
				want = append(want, r.logProbabilities(i, source, target))
			}
			st := &d.step
			for position, last := range append([]int32{bpe.BOS}, target[:len(target)-1]...) {
				st.reset(position)
				for i := range sources {
					st.add(i, i, last)
				}
				st.pad()
				ids, scores := d.best(s)
				worst := 0.0
				for j, id := range ids {
					worst = max(worst, math.Abs(want[j/r.vocabulary][position][id]-float64(scores[j])))
				}
				assert.Less(t, worst, tolerance, "position %d", position)
			}
			return nil
		})
	})
}

func TestCachedSearchMatchesUncached(t *testing.T) {
	device, r, sources := openDevice(t, 2), newReference(smallModel()), someSources(7)
	for _, width := range []int{1, 4} {
		var tasks []task
		for _, source := range sources {
			tasks = append(tasks, task{source: source, width: width, maxLength: len(source) + 2})
		}
		withSearcher(t, device, native.F32, width, bpeSpecial.continuations(width), func(s *native.Stream, d *searcher) error {
			got, err := d.search(t.Context(), s, tasks)
			for i := range got {
				want := searchBy(tasks[i], func(h *hypothesis) []float64 { // the reference reads each hypothesis from its start
					return r.logProbabilities(0, sources[i], h.tokens())[len(h.tokens())]
				})
				assert.Equal(t, want, got[i][0].ids, "beam %d, sentence %d", width, i)
			}
			return err
		})
	}
}

func TestBeamFindsWhatGreedyMisses(t *testing.T) {
	const a, b = 3, 4
	// After a, the likelier first token, nothing is likely; after b the sentence all but surely ends.
	next := map[int32][]float64{bpe.BOS: {0, 0, -9, -0.5, -1}, a: {0, 0, -2, -3, -3}, b: {0, 0, -0.1, -5, -5}}
	run := func(width int) []int32 {
		return searchBy(task{width: width, maxLength: 9}, func(h *hypothesis) []float64 { return next[h.last] })
	}
	assert.Equal(t, []int32{a, bpe.EOS}, run(1))
	assert.Equal(t, []int32{b, bpe.EOS}, run(2))
}
