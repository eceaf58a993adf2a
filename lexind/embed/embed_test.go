package embed

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/internal/wordid"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
)

func open(t testing.TB, threads int) *native.Device {
	dev, err := native.Open(native.Options{Device: "cpu", Threads: threads})
	require.NoError(t, err)
	t.Cleanup(dev.Close)
	return dev
}

// topical returns sentences in which every other word is "the" and the rest are of one topic.
// All words end alike, and nothing in their spelling tells their topic.
func topical(sentences, topics, wordsEach int) (lines []string, topicOf map[string]int) {
	rng, topicOf := rand.New(rand.NewPCG(1, 1)), map[string]int{}
	var words []string
	for len(words) < topics*wordsEach {
		word := fmt.Sprintf("%c%c%c%cungen", 'a'+rng.IntN(26), 'a'+rng.IntN(26), 'a'+rng.IntN(26), 'a'+rng.IntN(26))
		if _, taken := topicOf[word]; !taken {
			topicOf[word], words = len(words)/wordsEach, append(words, word)
		}
	}
	for range sentences {
		line, topic := "", rng.IntN(topics)
		for range 5 {
			line += " the " + words[topic*wordsEach+rng.IntN(wordsEach)]
		}
		lines = append(lines, line)
	}
	return lines, topicOf
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func nearest(v *vectors.Vectors, i int) (word string) {
	best := math.Inf(-1)
	for j := range v.Words {
		if score := dot(v.Row(i), v.Row(j)) / math.Sqrt(dot(v.Row(j), v.Row(j))); j != i && score > best {
			best, word = score, v.Words[j]
		}
	}
	return word
}

func TestLearnsTopicsFromATinyText(t *testing.T) {
	lines, topicOf := topical(2000, 20, 10)
	for _, o := range []Options{{Dim: 20}, {Dim: 20, Subsample: 1, Epochs: 5}, {Dim: 20, MaxN: -1}} {
		v, err := Train(t.Context(), open(t, 1), seq.Of(lines...), o)
		require.NoError(t, err)
		require.Equal(t, "the", v.Words[0])
		require.Len(t, v.Words, 201)
		right := 0
		for i, word := range v.Words {
			assert.Less(t, dot(v.Row(i), v.Row(i)), 100.0)
			if topic, known := topicOf[nearest(v, i)]; known && topic == topicOf[word] {
				right++
			}
		}
		assert.GreaterOrEqual(t, right, 195, "%+v", o)
	}
}

func TestOnlyTheSeedChangesTheBits(t *testing.T) {
	lines, _ := topical(20000, 50, 40) // enough for the links to be sorted in parts
	train := func(threads int, seed uint64) []float32 {
		v, err := Train(t.Context(), open(t, threads), seq.Of(lines...), Options{Dim: 8, Epochs: 1, Subsample: 1, Seed: seed})
		require.NoError(t, err)
		return v.Data
	}
	want := train(1, 1)
	assert.Equal(t, want, train(3, 1))
	assert.NotEqual(t, want, train(1, 2))
}

func TestTextKeepsFrequentWordsInOrder(t *testing.T) {
	got, err := readText(t.Context(), seq.Of("b A, once a", "", "rare a", "c b c"), 2)
	require.NoError(t, err)
	want := wordid.Text{Tokens: []int32{1, 0, 0, 2, 1, 2}, Ends: []int{3, 6}}
	want.Words = []string{"a", "b", "c"}
	assert.Equal(t, &text{want, []int64{3, 2, 2}}, got)
}

func TestBatchesHoldEveryWordOnceAnEpoch(t *testing.T) {
	lines, _ := topical(500, 5, 5)
	text, err := readText(t.Context(), seq.Of(append(lines, strings.Repeat("long line ", 1500))...), 1)
	require.NoError(t, err)
	s := newSampler(text, Options{Subsample: 1, Epochs: 2, Window: 4}.withDefaults())
	counts := make([]int64, len(text.Words))
	for b := range s.batches() {
		require.Len(t, b.centres, s.size)
		for i, c := range b.centres {
			if c.Word >= 0 {
				counts[c.Word]++
				require.LessOrEqual(t, max(c.Before, c.After), int32(4))
				window := b.centres[i-int(c.Before) : i+int(c.After)+1]
				require.False(t, slices.ContainsFunc(window, func(c native.Centre) bool { return c.Word < 0 }))
			}
		}
	}
	for w, count := range text.counts {
		assert.Equal(t, 2*count, counts[w], text.Words[w])
	}
}

func TestNgrams(t *testing.T) {
	assert.Equal(t, []string{"<fü", "<für", "für", "für>", "ür>"}, slices.Collect(ngrams("für", 3, 4)))
	assert.Equal(t, []string{"<中", "中", "中>"}, slices.Collect(ngrams("中", 1, 2)))
	assert.Empty(t, slices.Collect(ngrams(strings.Repeat("a", maxSpelled+1), 3, 6)))
}

// A step on word a moves h(b) by the share of b that is n-grams of a. Merging rows must keep that.
func TestMergedRowsActAsTheirNgrams(t *testing.T) {
	words := strings.Fields("haus häuser hause rathaus maus aus aaaaaaa aaaa x")
	s := findSubwords(words, 3, 6)
	distinct := func(word string) []string { return slices.Compact(slices.Sorted(ngrams(word, 3, 6))) }
	for a := range words {
		for b := range words {
			var got, want float64
			for p := s.starts[b]; p < s.starts[b+1]; p++ {
				if slices.Contains(s.pieces[s.starts[a]:s.starts[a+1]], s.pieces[p]) {
					got += float64(s.shares[p])
				}
			}
			for _, gram := range distinct(words[b]) {
				if slices.Contains(distinct(words[a]), gram) {
					want += 1 / float64(1+len(distinct(words[b])))
				}
			}
			if a == b {
				want = 1
			}
			assert.InDelta(t, want, got, 1e-6, "%s on %s", words[a], words[b])
		}
	}
	assert.Less(t, s.rows, 2*len(words))
}

func TestErrors(t *testing.T) {
	dev := open(t, 1)
	for _, o := range []Options{{Dim: -1}, {Window: 1000}, {MinN: 7}, {Subsample: math.NaN()}, {Rate: -1}, {MinCount: 9}} {
		_, err := Train(t.Context(), dev, seq.Of("a b a b"), o)
		require.ErrorIs(t, err, fault.ErrInput, "%+v", o)
	}
	broken := errors.New("broken")
	_, err := Train(t.Context(), dev, func(yield func(string, error) bool) { yield("", broken) }, Options{})
	require.ErrorIs(t, err, broken)

	ctx, cancel := context.WithCancel(t.Context())
	_, err = Train(ctx, dev, func(yield func(string, error) bool) {
		defer cancel()
		yield("a b a b", nil)
	}, Options{Subsample: 1})
	require.ErrorIs(t, err, context.Canceled)
}

func BenchmarkTrain(b *testing.B) {
	lines, _ := topical(50000, 200, 100)
	dev := open(b, 0)
	for b.Loop() {
		_, err := Train(b.Context(), dev, seq.Of(lines...), Options{Dim: 300, Epochs: 2})
		require.NoError(b, err)
	}
	b.ReportMetric(float64(2*10*len(lines)*b.N)/b.Elapsed().Seconds(), "words/s")
}
