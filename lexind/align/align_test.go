package align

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
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/seq"
)

// generated makes pairs in which word sN translates as tN. The source's second word
// moves to the end of the target, and the target gains a word that translates nothing.
func generated(n int) (pairs [][2]string, links [][]Link) {
	random := rand.New(rand.NewPCG(1, 2))
	for range n {
		words := random.Perm(150)[:4+random.IntN(8)]
		var source, target []string
		var truth []Link
		for i, word := range words {
			source, target = append(source, fmt.Sprint("S", word)), append(target, fmt.Sprint("t", word))
			truth = append(truth, Link{i, i - min(i, 1)})
		}
		truth[1].Target = len(words) - 1
		target = append(slices.Delete(slices.Clone(target), 1, 2), target[1], "filler")
		pairs, links = append(pairs, [2]string{strings.Join(source, " "), strings.Join(target, " ")}), append(links, truth)
	}
	return pairs, links
}

func train(t *testing.T, pairs [][2]string, o Options) *Alignment {
	t.Helper()
	a, err := Train(t.Context(), seq.Of(pairs...), o)
	require.NoError(t, err)
	return a
}

func pharaoh(t *testing.T, a *Alignment) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, a.WritePharaoh(&text))
	return text.String()
}

func seedOf(t *testing.T, a *Alignment) []WordPair {
	t.Helper()
	seed, err := a.SeedLexicon(t.Context())
	require.NoError(t, err)
	return seed
}

func TestFindsReorderedWords(t *testing.T) {
	pairs, truth := generated(2000)
	a := train(t, pairs, Options{Tokenized: true})
	for n := range pairs {
		if len(truth[n]) <= 6 {
			require.Equal(t, truth[n], a.Links(n))
		} else { // among so few words, a long move is less likely than two words without a link
			require.Subset(t, truth[n], a.Links(n))
			require.GreaterOrEqual(t, len(a.Links(n)), len(truth[n])-1)
		}
	}

	seed := seedOf(t, a)
	require.Len(t, seed, 150)
	for _, p := range seed {
		assert.Equal(t, "t"+p.Source[1:], p.Target)
	}
}

func TestSameOnAnyThreadCount(t *testing.T) {
	pairs, _ := generated(1500)
	for n := 0; n < len(pairs); n += 3 { // noise, so that there are close calls
		pairs[n][1] = pairs[n+1][1]
	}
	one, many := train(t, pairs, Options{Tokenized: true, Threads: 1}), train(t, pairs, Options{Tokenized: true, Threads: 5})
	assert.Equal(t, pharaoh(t, one), pharaoh(t, many))
	assert.Equal(t, seedOf(t, one), seedOf(t, many))
}

func TestEveryPairGetsALine(t *testing.T) {
	var log strings.Builder
	longest := strings.Repeat("a ", MaxWords-1) + "z"
	pairs := [][2]string{{"a b", "a b"}, {"", "a"}, {"a", " \t"}, {longest + " a", "a"}, {longest, longest}, {"|||", "|||"}}
	a, err := Train(progress.With(t.Context(), &log), seq.Of(pairs...), Options{Tokenized: true})
	require.NoError(t, err)
	lines := strings.Split(pharaoh(t, a), "\n")
	require.Len(t, lines, len(pairs)+1)
	assert.Equal(t, []string{"0-0 1-1", "", "", ""}, lines[:4])
	assert.True(t, strings.HasSuffix(lines[4], "255-255"), lines[4])
	assert.Equal(t, "0-0", lines[5])
	assert.Contains(t, log.String(), "2 with a blank side, 1 with a side of over 256 tokens")

	assert.Equal(t, "\n", pharaoh(t, train(t, [][2]string{{"", ""}}, Options{})))
}

func TestTokenized(t *testing.T) {
	pairs := [][2]string{{"e-mail\tx\u00a0y", "e-mail x\u00a0y"}}
	assert.Equal(t, "0-0 1-1\n", pharaoh(t, train(t, pairs, Options{Tokenized: true})))
	assert.Equal(t, "0-0 1-1 2-2 3-3 4-4\n", pharaoh(t, train(t, pairs, Options{})))
}

func TestSeedLexiconIsOneToOneWithoutStrayPunctuation(t *testing.T) {
	pairs := slices.Concat(
		slices.Repeat([][2]string{{"Haus .", "house ."}}, 9),
		slices.Repeat([][2]string{{"Haus Haus", "home home"}}, 7), // more links, but fewer pairs
		slices.Repeat([][2]string{{"Heim", "home"}}, 5),
		slices.Repeat([][2]string{{"und", "&"}, {"„", "“"}}, 20),
	)
	assert.Equal(t, []WordPair{{"haus", "house", 9}, {".", ".", 9}, {"heim", "home", 5}}, seedOf(t, train(t, pairs, Options{})))
}

func TestErrors(t *testing.T) {
	pairs, _ := generated(10)
	_, err := Train(t.Context(), seq.Of[[2]string](), Options{})
	require.ErrorIs(t, err, fault.ErrInput)
	_, err = Train(t.Context(), seq.Of(pairs...), Options{Threads: -1})
	require.ErrorIs(t, err, fault.ErrInput)

	broken := errors.New("broken")
	_, err = Train(t.Context(), func(yield func([2]string, error) bool) { yield([2]string{}, broken) }, Options{})
	require.ErrorIs(t, err, broken)

	ctx, cancel := context.WithCancel(t.Context())
	_, err = Train(ctx, func(yield func([2]string, error) bool) {
		seq.Of(pairs...)(yield)
		cancel()
	}, Options{})
	require.ErrorIs(t, err, context.Canceled)
}

func (w *jumps) weight(d int) float64 {
	weight := float64(w.stay)
	switch {
	case d == 1:
		weight = float64(w.next)
	case d > 1:
		weight = float64(w.ahead) * math.Pow(float64(w.aheadDecay), float64(d-2))
	case d < 0:
		weight = float64(w.back) * math.Pow(float64(w.backDecay), float64(-d-1))
	}
	return weight + float64(w.anywhere)
}

func TestPosteriorsMatchASumOverAllPaths(t *testing.T) {
	const observed, positions = 4, 5
	random := rand.New(rand.NewPCG(3, 4))
	var l lattice
	l.reset(observed, positions)
	for j := range observed {
		l.null[j] = random.Float32()
		for i := 1; i <= positions; i++ {
			l.cells[j*l.width+i] = random.Float32()
		}
	}
	jump := func(from, to int) float64 {
		var total float64
		for i := 1; i < l.width; i++ {
			total += tightJumps.weight(i - from)
		}
		return (1 - nullShare) * tightJumps.weight(to-from) / total
	}
	want := make([]float64, len(l.cells))
	var walk func(j, at int, p float64) float64
	walk = func(j, at int, p float64) float64 {
		if j == observed {
			return p * jump(at, positions+1)
		}
		total := walk(j+1, at, p*nullShare*float64(l.null[j]))
		for i := 1; i <= positions; i++ {
			through := walk(j+1, i, p*jump(at, i)*float64(l.cells[j*l.width+i]))
			want[j*l.width+i] += through
			total += through
		}
		return total
	}
	total := walk(0, 0, 1)

	l.posteriors(&tightJumps)
	for at, got := range l.cells {
		assert.InDelta(t, want[at]/total, got, 1e-5)
	}
}
