package phrase

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/ngram"
)

// randomModel translates phrases of a, b and c, by random entries and under random weights.
func randomModel(t *testing.T, random *rand.Rand) *Model {
	t.Helper()
	forms := []string{"u", "v", "w", "x", "y"}
	b := new(bitext)
	b.target.Words = forms
	for len(b.target.Tokens) < 120 {
		for range 1 + random.IntN(6) {
			b.target.Tokens = append(b.target.Tokens, random.Int32N(5))
		}
		b.target.Ends = append(b.target.Ends, len(b.target.Tokens))
	}
	entries := map[uint64][]entry{}
	for range 14 {
		var source uint64
		for range 1 + random.IntN(3) {
			source = extend(source, hashWord(string('a'+random.Int32N(3))))
		}
		e := entry{at: random.Int32N(100), length: uint16(1 + random.IntN(3))}
		for _, bytes := range [][]uint8{e.scores[:], e.order[0][:], e.order[1][:]} {
			for i := range bytes {
				bytes[i] = uint8(random.IntN(60))
			}
		}
		entries[source] = append(entries[source], e)
	}
	m := &Model{table: &table{text: b.target.Tokens, starts: []uint32{0}, sources: slices.Sorted(maps.Keys(entries))}}
	for _, source := range m.table.sources {
		m.table.entries = append(m.table.entries, entries[source]...)
		m.table.starts = append(m.table.starts, uint32(len(m.table.entries)))
	}
	for i := range m.weights {
		m.weights[i] = random.Float32() - 0.3
	}
	var err error
	m.language, err = ngram.Train(t.Context(), b.targets, 3)
	require.NoError(t, err)
	m.setForms(forms)
	m.Longest[0], m.DistortionLimit = 3, random.Int32N(6)
	return m
}

// exhaust scores every way to cut, order and translate a sentence, and gives the best score of each text.
func exhaust(m *Model, source []string) map[string]float64 {
	n, best := int32(len(source)), map[string]float64{}
	var grow func(steps []step, done []bool, words []string)
	grow = func(steps []step, done []bool, words []string) {
		first, last := int32(slices.Index(done, false)), span{}
		if first < 0 {
			v, state := measure(steps, n), m.language.Begin()
			for _, w := range words {
				score, next := m.language.Score(state, m.language.ID(w))
				v[languageModel], state = v[languageModel]+score*math.Ln10, next
			}
			end, _ := m.language.Score(state, m.language.End())
			v[languageModel] += end * math.Ln10
			if old, seen := best[strings.Join(words, " ")]; !seen || v.dot(&m.weights) > old {
				best[strings.Join(words, " ")] = v.dot(&m.weights)
			}
			return
		}
		if len(steps) > 0 {
			last = steps[len(steps)-1].span
		}
		for start := range n {
			var hash uint64
			covered := slices.Clone(done)
			for end := start + 1; end <= n && !done[end-1]; end++ {
				hash, covered[end-1] = extend(hash, hashWord(source[end-1])), true
				if max(start-last.end, last.end-start) > m.DistortionLimit || start > first && end-first > m.DistortionLimit {
					continue
				}
				take := func(o option, target []string) {
					o.span, o.ids = span{start, end}, make([]int32, len(target))
					grow(append(slices.Clip(steps), step{option: &o}), covered, slices.Concat(words, target))
				}
				for _, e := range m.table.find(hash) {
					var target []string
					for _, form := range m.table.text[e.at:][:e.length] {
						target = append(target, m.forms[form].text)
					}
					take(option{entry: e}, target)
				}
				if end == start+1 && m.table.find(hash) == nil {
					take(option{entry: unseen, own: []word{}}, source[start:end])
				}
			}
		}
	}
	grow(nil, make([]bool, n), nil)
	return best
}

func TestSearchEqualsExhaustiveSearch(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := randomModel(t, random)
		source := make([]string, 1+random.IntN(6))
		for i := range source {
			source[i] = string('a' + random.Int32N(4))
		}
		scores := exhaust(m, source)
		ranked := slices.SortedFunc(maps.Values(scores), func(a, b float64) int { return cmp.Compare(b, a) })
		lists, err := m.NewTranslator(Options{Beam: 1 << 20, NBest: 20, Threads: 1}).Translate(t.Context(), []string{strings.Join(source, " ")})
		require.NoError(t, err)
		name := fmt.Sprint("seed ", seed, source)
		require.GreaterOrEqual(t, len(lists[0]), min(len(ranked), 5), name)
		for i, found := range lists[0] {
			require.InDelta(t, ranked[i], found.Score, 1e-3, name)
			require.InDelta(t, scores[found.Text], found.Score, 1e-3, name)
		}
	}
}

func TestANarrowSearchEndsAndScoresItsFeatures(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		m := randomModel(t, random)
		m.DistortionLimit = random.Int32N(maxDistortion + 1)
		var line string
		for range 60 {
			line += string('a'+random.Int32N(4)) + " "
		}
		d := decoder{Model: m, weights: m.weights, stack: 1, pops: 3}
		found := 0
		d.translate(t.Context(), line, splitLine(line), 5, func(translation Translation, steps []step) {
			v, times := measure(steps, 60), make([]int, 60)
			for _, s := range steps {
				for i := s.start; i < s.end; i++ {
					times[i]++
				}
			}
			assert.Equal(t, slices.Repeat([]int{1}, 60), times)
			assert.InDelta(t, v.dot(&m.weights), translation.Score, 0.02)
			found++
		})
		assert.Positive(t, found)
	}
}

func TestFutureIsTheBestCoverOfWhatIsLeft(t *testing.T) {
	m := randomModel(t, rand.New(rand.NewPCG(3, 2)))
	m.DistortionLimit, m.weights[distortion] = 6, 0
	d := decoder{Model: m, weights: m.weights}
	d.collect(splitLine("a b c a a d b c b"))
	d.estimateFutures(9)
	var cover func(done uint32, from int32) float32
	cover = func(done uint32, from int32) float32 {
		if from == 9 {
			return 0
		}
		if done>>from&1 == 1 {
			return cover(done, from+1)
		}
		best := float32(impossible)
		for _, o := range d.options {
			if o.start == from && done>>from&(1<<o.len()-1) == 0 {
				best = max(best, o.estimate+cover(done, o.end))
			}
		}
		return best
	}
	for mask := uint32(0); mask < 1<<6; mask += 2 {
		assert.InDelta(t, cover(mask<<2, 2), d.future(coverage{2, mask}, 2), 1e-3)
	}
}
