package gonmt

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/native"
)

func withDecoder(t *testing.T, device *native.Device, working native.Type, width int, f func(*native.Stream, *searcher) error) {
	layout, weights := smallModel()
	var plan native.Buffer
	n := planNetwork(&plan, layout, working, false)
	d := planSearcher(&plan, n, batchLimit{rows: 400, sourceRows: 200, slots: 4000, length: 40}, width, bpeSpecial)
	require.NoError(t, device.Run(func(s *native.Stream) error {
		s.Alloc(&plan)
		defer s.Free(&plan)
		n.load(s, weights)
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

// uncachedSearch drives a beam with the reference, which reads each hypothesis from its start at every step.
func uncachedSearch(r *reference, source []int32, width, maxLength int) []int32 {
	b := beam{specialIDs: bpeSpecial, width: width, maxLength: maxLength, live: []*hypothesis{{}}}
	for length := 1; len(b.live) > 0; length++ {
		var ids []int32
		var scores []float32
		for _, h := range b.live {
			for id, score := range r.logProbabilities(0, source, h.tokens())[length-1] {
				ids, scores = append(ids, int32(id)), append(scores, float32(score))
			}
		}
		b.advance(length, ids, scores)
	}
	return b.best.tokens()
}

func TestCachedStepsMatchTheReference(t *testing.T) {
	eachType(t, 1e-4, 0.15, func(t *testing.T, device *native.Device, working native.Type, tolerance float64) {
		r, sources := newReference(smallModel()), someSources(19) // enough for spare rows
		target := slices.Repeat([]int32{5, 9, 3, 20, 11}, 7)      // past the first width of the history
		withDecoder(t, device, working, r.vocabulary-bpeSpecial.continuations(0), func(s *native.Stream, d *searcher) error {
			d.decoder.begin(s, sources)
			var want []rows
			for i, source := range sources {
				want = append(want, r.logProbabilities(i, source, target))
			}
			var st step
			for position, last := range append([]int32{bpe.BOS}, target[:len(target)-1]...) {
				st.reset(position)
				for i := range sources {
					st.add(i, i, last)
				}
				st.pad()
				ids, scores := d.best(s, &st)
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
	maxLength := func(source []int32) int { return len(source) + 2 }
	for _, width := range []int{1, 4} {
		withDecoder(t, device, native.F32, width, func(s *native.Stream, d *searcher) error {
			got, err := d.search(t.Context(), s, sources, width, maxLength)
			for i := range got {
				assert.Equal(t, uncachedSearch(r, sources[i], width, maxLength(sources[i])), got[i], "beam %d, sentence %d", width, i)
			}
			return err
		})
	}
}

func TestBeamFindsWhatGreedyMisses(t *testing.T) {
	const a, b = 3, 4
	// After a, the likelier first token, nothing is likely; after b the sentence all but surely ends.
	next := map[int32][]float32{0: {-9, -0.5, -1}, a: {-2, -3, -3}, b: {-0.1, -5, -5}}
	run := func(width int) []int32 {
		search := beam{specialIDs: bpeSpecial, width: width, maxLength: 9, live: []*hypothesis{{}}}
		for length := 1; len(search.live) > 0; length++ {
			var scores []float32
			for _, h := range search.live {
				scores = append(scores, next[h.last]...)
			}
			search.advance(length, slices.Repeat([]int32{bpe.EOS, a, b}, len(search.live)), scores)
		}
		return search.best.tokens()
	}
	assert.Equal(t, []int32{a, bpe.EOS}, run(1))
	assert.Equal(t, []int32{b, bpe.EOS}, run(2))
}
