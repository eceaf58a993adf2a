package phrase

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/lexind/align"
)

func spans(words, longest int32) (all []span) {
	for start := range words {
		for end := start + 1; end <= min(words, start+longest); end++ {
			all = append(all, span{start, end})
		}
	}
	return all
}

func TestExtractionEqualsBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var m matrix
	for range 400 {
		sources, targets, longest := 1+random.Int32N(7), 1+random.Int32N(7), [2]int32{1 + random.Int32N(5), 1 + random.Int32N(5)}
		var links []align.Link
		for range random.IntN(7) {
			links = append(links, align.Link{Source: random.IntN(int(sources)), Target: random.IntN(int(targets))})
		}
		want, got := map[[2]span]int{}, map[[2]span]int{}
		for _, s := range spans(sources, longest[0]) {
			for _, u := range spans(targets, longest[1]) {
				inside, leaving := false, false
				for _, l := range links {
					a, b := int(s.start) <= l.Source && l.Source < int(s.end), int(u.start) <= l.Target && l.Target < int(u.end)
					inside, leaving = inside || a && b, leaving || a != b
				}
				if inside && !leaving {
					want[[2]span{s, u}] = 1
				}
			}
		}
		m.reset(int(sources), int(targets), links)
		m.extract(longest, func(s, u span) { got[[2]span{s, u}]++ })
		require.Equal(t, want, got, links)
	}
}

func linksOf(pairs ...[2]int) (links []align.Link) {
	for _, p := range pairs {
		links = append(links, align.Link{Source: p[0], Target: p[1]})
	}
	return links
}

func TestOrientations(t *testing.T) {
	var m matrix
	m.reset(4, 4, linksOf([2]int{0, 0}, [2]int{1, 2}, [2]int{2, 1}, [2]int{3, 3}))
	assert.Equal(t, [2]orientation{monotone, discontinuous}, m.orient(span{0, 1}, span{0, 1}))
	assert.Equal(t, [2]orientation{discontinuous, swap}, m.orient(span{2, 3}, span{1, 2}))
	assert.Equal(t, [2]orientation{swap, discontinuous}, m.orient(span{1, 2}, span{2, 3}))
	assert.Equal(t, [2]orientation{discontinuous, monotone}, m.orient(span{3, 4}, span{3, 4}))
	assert.Equal(t, [2]orientation{monotone, monotone}, m.orient(span{1, 3}, span{1, 3}))
}

func TestScoresOfASmallTable(t *testing.T) {
	b, err := readBitext(t.Context(), seq.Of([][2]string{{"a", "x"}, {"a", "x"}, {"a", "y"}, {"b c", "x"}, {"d", "z v"}, {"e", "z w"}}...))
	require.NoError(t, err)
	one := linksOf([2]int{0, 0})
	links := [][]align.Link{one, one, one, linksOf([2]int{0, 0}, [2]int{1, 0}), one, one}
	table, err := newTable(t.Context(), b, func(n int) []align.Link { return links[n] }, [2]int32{5, 5})
	require.NoError(t, err)
	// x has four links, and five sightings, as b and c each get it as their spare.
	for pair, want := range map[[2]string][4]float64{
		{"a", "x"}:   {1.25 / 3, 1.25 / 5, 2.0 / 3, 2.0 / 4},
		{"a", "y"}:   {0.25 / 3, 0.25 / 1, 1.0 / 3, 1},
		{"b c", "x"}: {0.25 / 1, 0.25 / 5, 1, 1.0 / 4 * 1.0 / 4},
		{"b", "x"}:   {0.25 / 1, 0.25 / 5, 1, 1.0 / 4},
		{"d", "z v"}: {0.25 / 2, 0.25 / 1, 1.0 / 2, 1.0 / 2},
	} {
		var hash uint64
		for key := range strings.FieldsSeq(pair[0]) {
			hash = extend(hash, hashWord(key))
		}
		found := 0
		for _, e := range table.find(hash) {
			var forms []string
			for _, id := range table.text[e.at:][:e.length] {
				forms = append(forms, b.target.Words[id])
			}
			if strings.Join(forms, " ") == pair[1] {
				found++
				for i, p := range want {
					assert.InDelta(t, -math.Log(p), float64(e.scores[i])*scoreStep, scoreStep/2, "%v %s", pair, featureNames[i])
				}
				for _, order := range e.order {
					var sum float64
					for _, o := range order {
						sum += math.Exp(-float64(o) * orderStep)
					}
					assert.InDelta(t, 1, sum, 0.02)
				}
			}
		}
		assert.Equal(t, 1, found, pair)
	}
}
