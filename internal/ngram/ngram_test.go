package ngram

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/seq"
)

func sentences(lines ...string) iter.Seq2[[]string, error] {
	return seq.Map(seq.Of(lines...), strings.Fields)
}

func train(t testing.TB, order int, lines ...string) *Model {
	t.Helper()
	m, err := Train(t.Context(), sentences(lines...), order)
	require.NoError(t, err)
	return m
}

// zipf makes lines of up to 11 words, some blank and some repeated.
func zipf(seed uint64, count int) []string {
	rng := rand.New(rand.NewPCG(seed, 1))
	words := rand.NewZipf(rng, 1.4, 1, 400)
	lines := make([]string, count)
	for i := range lines {
		for range rng.IntN(12) {
			lines[i] += strconv.FormatUint(words.Uint64(), 10) + " "
		}
		if rng.IntN(4) == 0 {
			lines[i] = lines[rng.IntN(i+1)]
		}
	}
	return lines
}

func (m *Model) after(s State, line string) State {
	for word := range strings.FieldsSeq(line) {
		_, s = m.Score(s, m.ID(word))
	}
	return s
}

func (m *Model) p(s State, id int32) float64 {
	log10, _ := m.Score(s, id)
	return math.Pow(10, float64(log10))
}

func TestByHand(t *testing.T) {
	// The discounts fall back to 0.5, 1 and 1.5. The words a, b and </s> follow 1, 1 and 2 different words,
	// which frees 2 of 4 counts for four words to share: p(a) = p(b) = 1/4, p(</s>) = 3/8, p(<unk>) = 1/8.
	m := train(t, 2, "a b", "a")
	assert.InDelta(t, 1.0/4, m.p(State{}, m.ID("b")), 1e-7)
	assert.InDelta(t, 3.0/8, m.p(State{}, m.End()), 1e-7)
	assert.InDelta(t, 1.0/2+1.0/2/4, m.p(m.Begin(), m.ID("a")), 1e-7)

	// p(a | <s>) = 5/8, p(<unk> | a) = 1/2 · 1/8, and </s> then has no context.
	got, err := m.Perplexity(t.Context(), sentences("a c"))
	require.NoError(t, err)
	assert.InDelta(t, math.Pow(5.0/8*1.0/16*3.0/8, -1.0/3), got.All, 1e-5)
	assert.InDelta(t, math.Pow(5.0/8*3.0/8, -1.0/2), got.Known, 1e-5)
	assert.Equal(t, [2]int64{3, 1}, [2]int64{got.Tokens, got.Unknown})
}

func TestThreadsChangeNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	lines, others := zipf(1, 2000), zipf(2, 12_000)
	want := train(t, DefaultOrder, lines...)
	var sums [2]float64 // of the known tokens and the unknown
	tokens := 0.0
	for _, line := range others {
		var ids []int32
		for word := range strings.FieldsSeq(line) {
			ids = append(ids, want.ID(word))
		}
		state := want.Begin()
		for _, id := range append(ids, want.End()) {
			var log10 float32
			log10, state = want.Score(state, id)
			sums[1-min(id, 1)] += float64(log10)
			tokens++
		}
	}
	for _, threads := range []int{1, 2, 7} {
		runtime.GOMAXPROCS(threads)
		m := train(t, DefaultOrder, lines...)
		require.True(t, slices.Equal(want.cells, m.cells), threads)
		p, err := m.Perplexity(t.Context(), sentences(others...))
		require.NoError(t, err)
		assert.Equal(t, math.Pow(10, -(sums[0]+sums[1])/tokens), p.All, threads)
	}
}

func TestDiscounts(t *testing.T) {
	d := newDiscounts([]int{0, 12, 4, 2, 1}) // Y = 0.6
	assert.InDeltaSlice(t, []float64{0, 0.6, 1.1, 1.8}, d[:], 1e-12)
	for _, tally := range [][]int{{0, 0, 0, 0, 0}, {0, 5, 0, 1, 1}, {0, 5, 2, 0, 0}, {0, 9, 1, 9, 1}} {
		assert.Equal(t, discounts{0, 0.5, 1, 1.5}, newDiscounts(tally), tally)
	}
}

// definition is the model as Heafield et al. (2013) state it, on maps of strings.
func definition(lines []string, order int) (p func(history []string, word string) float64) {
	counts := map[string]map[string]int{} // by context and word
	for _, line := range lines {
		words := strings.Fields("<s> " + line + " </s>")
		for end := 1; end < len(words); end++ {
			// An n-gram's first occurrence is a new word before its suffix.
			for start, isNew := max(0, end+1-order), true; start <= end && isNew; start++ {
				history := strings.Join(words[start:end], " ")
				if counts[history] == nil {
					counts[history] = map[string]int{}
				}
				counts[history][words[end]]++
				isNew = counts[history][words[end]] == 1
			}
		}
	}
	var tallies [MaxOrder][6]int
	for history, followers := range counts {
		for _, count := range followers {
			tallies[len(strings.Fields(history))][min(count, 5)]++
		}
	}
	return func(history []string, word string) float64 {
		p := 1 / float64(len(counts[""])+1)
		for n := range min(order, len(history)+1) {
			followers, d := counts[strings.Join(history[len(history)-n:], " ")], newDiscounts(tallies[n][:])
			var sum, taken float64
			for _, count := range followers {
				sum, taken = sum+float64(count), taken+d[min(count, 3)]
			}
			if count := followers[word]; sum > 0 {
				p = (float64(count) - d[min(count, 3)] + taken*p) / sum
			}
		}
		return p
	}
}

func TestFollowsTheDefinitionAndSumsToOne(t *testing.T) {
	for order := 1; order <= MaxOrder; order++ {
		for _, lines := range [][]string{{""}, {"0"}, zipf(1, 5), zipf(2, 600)} {
			m, want := train(t, order, lines...), definition(lines, order)
			for _, line := range slices.Concat(lines[:min(10, len(lines))], zipf(3, 20)) {
				state, words := m.Begin(), strings.Fields("<s> "+line+" </s>")
				for i := 1; i < len(words); i++ {
					sum := 0.0
					for id := range firstWord + int32(len(m.words.Words)) {
						sum += m.p(state, id)
					}
					require.InDelta(t, 1, sum, 1e-5)
					id := m.ID(words[i])
					if i == len(words)-1 {
						id = m.End()
					}
					require.InEpsilon(t, want(words[:i], words[i]), m.p(state, id), 1e-5, "order %d, %q", order, words[:i+1])
					_, state = m.Score(state, id)
				}
				require.Zero(t, state)
			}
		}
	}
}

func TestStatesForgetWhatCannotMatter(t *testing.T) {
	m := train(t, 3, "a b c d", "x b c", "y")
	assert.Equal(t, m.after(m.Begin(), "a b c"), m.after(State{}, "x b c"))
	assert.Equal(t, m.after(m.Begin(), "y b"), m.after(State{}, "b"))
	assert.NotEqual(t, m.after(State{}, "a b"), m.after(State{}, "x b"))
	assert.Zero(t, m.after(m.Begin(), "a unseen"))
}

func TestMarksArePlainWords(t *testing.T) {
	marks, plain := train(t, 3, "<s> </s> <unk> a", "a </s>"), train(t, 3, "x y z a", "a y")
	assert.Equal(t, plain.cells, marks.cells)
	assert.Equal(t, Unknown, plain.ID("</s>"))
}

func TestBadInput(t *testing.T) {
	for _, order := range []int{0, MaxOrder + 1} {
		_, err := Train(t.Context(), sentences("a"), order)
		require.ErrorIs(t, err, fault.ErrInput)
	}
	_, err := Train(t.Context(), sentences(), 3)
	require.ErrorIs(t, err, fault.ErrInput)
	_, err = train(t, 3, "a").Perplexity(t.Context(), sentences())
	require.ErrorIs(t, err, fault.ErrInput)
	_, err = Train(t.Context(), func(yield func([]string, error) bool) { yield(nil, io.ErrClosedPipe) }, 3)
	require.ErrorIs(t, err, io.ErrClosedPipe)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Train(ctx, sentences("a"), 3)
	require.ErrorIs(t, err, context.Canceled)
}

func saved(t testing.TB, m *Model) []byte {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, m.Save(&file))
	return file.Bytes()
}

func TestSaveAndLoad(t *testing.T) {
	m := train(t, DefaultOrder, zipf(1, 2000)...)
	require.Greater(t, len(m.cells), chunkItems)
	r := bytes.NewReader(append(saved(t, m), "more"...))
	got, err := Load(r)
	require.NoError(t, err)
	assert.Equal(t, m, got)
	assert.Equal(t, len("more"), r.Len())
}

func TestLoadRefusesDamage(t *testing.T) {
	file := saved(t, train(t, 3, "a b c", "a b", "c"))
	for i := range file {
		_, err := Load(bytes.NewReader(file[:i]))
		require.ErrorIs(t, err, fault.ErrInput, "cut at %d", i)
		for _, flip := range []byte{1, 2, 0x40, 0xff} {
			bad := slices.Clone(file)
			bad[i] ^= flip
			_, err = Load(bytes.NewReader(bad))
			require.ErrorIs(t, err, fault.ErrInput, "byte %d", i)

			// With its checksum put right, the file is still refused or else safe to query.
			body := bad[:len(bad)-4]
			m, err := Load(bytes.NewReader(binary.LittleEndian.AppendUint32(body, crc32.ChecksumIEEE(body))))
			if err == nil {
				_, err = m.Perplexity(t.Context(), sentences("a b c a b x c c b a", "c b"))
				require.NoError(t, err)
			}
		}
	}
}
