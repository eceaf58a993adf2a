package lexind

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
)

func openDevice(tb testing.TB, threads int) *native.Device {
	tb.Helper()
	dev, err := native.Open(native.Options{Device: "cpu", Threads: threads})
	require.NoError(tb, err)
	tb.Cleanup(dev.Close)
	return dev
}

// logged returns a context whose reports go to the builder.
func logged(t *testing.T) (context.Context, *strings.Builder) {
	t.Helper()
	log := new(strings.Builder)
	return progress.With(t.Context(), log), log
}

// randomVectors leans each vector towards one direction by its own amount, which makes hubs.
func randomVectors(seed uint64, prefix string, n, dim int) *vectors.Vectors {
	random := rand.New(rand.NewPCG(seed, 0))
	v := &vectors.Vectors{Dim: dim}
	for i := range n {
		v.Words = append(v.Words, fmt.Sprint(prefix, i))
		lean := random.Float64()
		for range dim {
			v.Data = append(v.Data, float32(lean+random.NormFloat64()))
		}
	}
	return v
}

func widen(x []float32) (wide []float64) {
	for _, v := range x {
		wide = append(wide, float64(v))
	}
	return wide
}

// ranked lists the positions of scores from the highest down, the earlier first among equals.
func ranked(scores []float64) []int {
	order := make([]int, len(scores))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return order
}

// bruteForce is CSLS from its definition, in float64.
func bruteForce(x, y space, o CSLSOptions) (lexicon Lexicon) {
	cosines := func(x, y space) (all [][]float64, means []float64) {
		xs, ys := widen(x.Data), widen(y.Data)
		for _, i := range x.rows {
			var row []float64
			for _, j := range y.rows {
				a, b := xs[i*x.Dim:][:x.Dim], ys[j*y.Dim:][:y.Dim]
				row = append(row, floats.Dot(a, b)/(floats.Norm(a, 2)*floats.Norm(b, 2)))
			}
			nearest := slices.Sorted(slices.Values(row))[max(len(row)-o.K, 0):]
			all, means = append(all, row), append(means, floats.Sum(nearest)/float64(len(nearest)))
		}
		return all, means
	}
	rows, rx := cosines(x, y)
	columns, ry := cosines(y, x)
	for i := range rows {
		for j := range columns {
			rows[i][j] = 2*rows[i][j] - rx[i] - ry[j]
			columns[j][i] = rows[i][j]
		}
	}
	var sourcesOf [][]int
	for _, column := range columns {
		sourcesOf = append(sourcesOf, ranked(column)[:min(o.Top, len(column))])
	}
	for i, row := range rows {
		for place, j := range ranked(row) {
			forward, backward := place < o.Top, slices.Contains(sourcesOf[j], i)
			if (forward || o.Direction == Backward) && (backward || o.Direction == Forward) {
				lexicon = append(lexicon, Entry{x.word(i), y.word(j), float32(row[j])})
			}
		}
	}
	return lexicon
}

func pairsOf(lexicon Lexicon) (pairs []string) {
	for _, e := range lexicon {
		pairs = append(pairs, e.Source+" "+e.Target)
	}
	return pairs
}

func TestCSLSMatchesBruteForce(t *testing.T) {
	one, three := openDevice(t, 1), openDevice(t, 3)
	for seed, size := range [][3]int{{1, 1, 3}, {3, 40, 5}, {40, 2, 4}, {211, 157, 21}, {90, 130, 70}} {
		source, target := randomVectors(uint64(2*seed), "s", size[0], size[2]), randomVectors(uint64(2*seed+1), "t", size[1], size[2])
		for _, v := range []*vectors.Vectors{source, target} {
			for i := 5; i < len(v.Words); i += 9 {
				copy(v.Row(i), v.Row(i/3)) // ties
				clear(v.Row(i - 1))
			}
		}
		x, y := spaceOf(source), spaceOf(target)
		for _, o := range []CSLSOptions{
			{10, 1, Mutual, nil}, {10, 1, Forward, nil}, {10, 1, Backward, nil}, {1, 1, Forward, nil},
			{2, 3, Mutual, nil}, {3, 12, Forward, nil}, {50, 4, Backward, nil}, {10, 30, Mutual, nil},
		} {
			t.Run(fmt.Sprint(size, o), func(t *testing.T) {
				got, err := CSLS(t.Context(), one, source, target, o)
				require.NoError(t, err)
				want := bruteForce(x, y, o)
				require.Equal(t, pairsOf(want), pairsOf(got))
				for i := range want {
					require.InDelta(t, want[i].Score, got[i].Score, 1e-5)
				}
				require.NoError(t, run(t.Context(), three, func(s *session) error {
					s.blockProducts = 48 * 36 * 128
					a, b := s.languages(s.unit(s.upload(x)), s.unit(s.upload(y)), o.K)
					assert.Equal(t, got, lexiconOf(3, s.csls(a, b, o.Direction, o.Top, everyWord), x, y), "on other blocks and threads")
					return nil
				}))
			})
		}
	}
}

// Where scores may be too close to order, each word's choice must score within 5e-6 of the best there is.
func TestCSLSIsExactOnHardVectors(t *testing.T) {
	for _, dim := range []int{67, 131} { // the screen has its own way for long vectors
		checkHardVectors(t, dim)
	}
}

func checkHardVectors(t *testing.T, dim int) {
	t.Helper()
	dev, random := openDevice(t, 2), rand.New(rand.NewPCG(1, 2))
	for name, change := range map[string]func(i, j int, x float32) float32{
		"uncentred":       func(_, j int, x float32) float32 { return float32(20*(j%3)) + x },
		"heavy tails":     func(_, _ int, x float32) float32 { return x / float32(random.NormFloat64()) },
		"near-duplicates": func(i, j int, x float32) float32 { return float32(math.Sin(float64((i%7+1)*j))) + x/300 },
		"one large axis":  func(_, j int, x float32) float32 { return x * float32(1+200*(1-min(j, 1))) },
		"hubs":            func(i, _ int, x float32) float32 { return 0.4 + x*float32(i%10)/9 },
		"full lengths":    func(i, j int, x float32) float32 { return float32((1-i%2*2)*(1-j/16%2*2)) + x/50 },
	} {
		source, target := randomVectors(1, "s", 60, dim), randomVectors(2, "t", 300, dim)
		for _, v := range []*vectors.Vectors{source, target} {
			for at, x := range v.Data {
				v.Data[at] = change(at/v.Dim, at%v.Dim, x)
			}
		}
		all := bruteForce(spaceOf(source), spaceOf(target), CSLSOptions{K: 10, Top: 300, Direction: Forward})
		exact, best := map[[2]string]float32{}, map[string]float32{}
		for _, e := range all {
			exact[[2]string{e.Source, e.Target}] = e.Score + 4
			best[e.Source], best[e.Target] = max(best[e.Source], e.Score+4), max(best[e.Target], e.Score+4)
		}
		for direction, words := range map[Direction]int{Forward: 60, Backward: 300} {
			got, err := CSLS(t.Context(), dev, source, target, CSLSOptions{Direction: direction})
			require.NoError(t, err)
			require.Len(t, got, words)
			for _, e := range got {
				word, score := map[Direction]string{Forward: e.Source, Backward: e.Target}[direction], exact[[2]string{e.Source, e.Target}]
				require.InDelta(t, best[word], score, 5e-6, "%s: %v", name, e)
				require.InDelta(t, score-4, e.Score, 5e-6, "%s: %v", name, e)
			}
		}
	}
}

// oneDNN reads its limit once, so each instruction set needs a process of its own.
func TestCSLSOnOtherInstructionSets(t *testing.T) {
	for _, isa := range []string{"AVX2", "SSE41"} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "TestCSLS(IsExact|MatchesBrute)")
		child.Env = append(os.Environ(), "ONEDNN_MAX_CPU_ISA="+isa)
		out, err := child.CombinedOutput()
		require.NoError(t, err, "%s: %s", isa, out)
	}
}

func TestChosenWordsKeepTheirRows(t *testing.T) {
	dev, source, target := openDevice(t, 1), randomVectors(1, "s", 90, 8), randomVectors(2, "t", 70, 8)
	for direction, words := range map[Direction][]string{Forward: {"S5", "s80", "t1"}, Mutual: {"s5", "s6", "s7", "s80"}, Backward: {"t3"}} {
		all, err := CSLS(t.Context(), dev, source, target, CSLSOptions{Top: 4, Direction: direction})
		require.NoError(t, err)
		got, err := CSLS(t.Context(), dev, source, target, CSLSOptions{Top: 4, Direction: direction, Words: words})
		require.NoError(t, err)
		assert.Equal(t, slices.DeleteFunc(all, func(e Entry) bool {
			word := map[bool]string{false: e.Source, true: e.Target}[direction == Backward]
			return !slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(w, word) })
		}), got)
	}
}

// The source word's best target is in nobody's list: all that are nearer to it are hubs, and that target has nearer sources.
func TestCSLSSearchesAgainWhereTheListsDoNotSettle(t *testing.T) {
	onCircle := func(prefix string, angles ...float64) *vectors.Vectors {
		v := &vectors.Vectors{Dim: 2}
		for i, angle := range angles {
			v.Words, v.Data = append(v.Words, fmt.Sprint(prefix, i)), append(v.Data, float32(math.Cos(angle)), float32(math.Sin(angle)))
		}
		return v
	}
	source := onCircle("s", append([]float64{0}, append(slices.Repeat([]float64{1}, 9), slices.Repeat([]float64{-2}, 9)...)...)...)
	target := onCircle("t", append(slices.Repeat([]float64{1}, 9), -1.05)...)
	got, err := CSLS(t.Context(), openDevice(t, 1), source, target, CSLSOptions{K: 1, Direction: Forward})
	require.NoError(t, err)
	assert.Equal(t, "s0 t9", pairsOf(got)[0])
}

func TestCSLSWarnsOfUnmappedSpaces(t *testing.T) {
	dev := openDevice(t, 1)
	source, target, seed := rotatedPair(400, 24, 0.5)
	ctx, log := logged(t)
	_, err := CSLS(ctx, dev, source, target, CSLSOptions{})
	require.NoError(t, err)
	assert.Contains(t, log.String(), "look unmapped")

	ctx, log = logged(t)
	_, err = Induce(ctx, dev, source, target, MapOptions{Seed: seed})
	require.NoError(t, err)
	assert.NotContains(t, log.String(), "unmapped")
}

func TestCSLSRefusesBadInput(t *testing.T) {
	dev, good := openDevice(t, 1), randomVectors(1, "w", 3, 2)
	for message, v := range map[string]*vectors.Vectors{
		"no target vectors":    nil,
		"do not fill":          {Words: good.Words, Dim: 2},
		"2 dimensions":         randomVectors(1, "w", 3, 4),
		`of "b" is not finite`: {Words: []string{"a", "b"}, Dim: 2, Data: []float32{1, 0, 0, float32(math.Inf(1))}},
		"all zero":             {Words: []string{"a"}, Dim: 2, Data: []float32{0, 0}},
	} {
		_, err := CSLS(t.Context(), dev, good, v, CSLSOptions{})
		require.ErrorIs(t, err, fault.ErrInput)
		require.ErrorContains(t, err, message)
	}
	for _, o := range []CSLSOptions{{K: -1}, {Top: MaxNeighbours + 1}, {Direction: "up"}} {
		_, err := CSLS(t.Context(), dev, good, good, o)
		require.ErrorIs(t, err, fault.ErrInput)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := CSLS(ctx, dev, good, good, CSLSOptions{})
	require.ErrorIs(t, err, context.Canceled)
}

func BenchmarkCSLS(b *testing.B) {
	const sources, targets, dim = 50_000, 35_000, 300
	dev, source, target := openDevice(b, 0), randomVectors(1, "s", sources, dim), randomVectors(2, "t", targets, dim)
	for b.Loop() {
		_, err := CSLS(b.Context(), dev, source, target, CSLSOptions{})
		require.NoError(b, err)
	}
}
