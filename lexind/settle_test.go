package lexind

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/native"
)

func TestCeilingIsTheMaximumOverAllWords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() float32 { return float32(random.IntN(2003)-1001) / 1000 } // with ties, and a little past 1
	for _, n := range []int{1, 2, 30, 2000} {
		y := language{vectors: new(native.Buffer).Matrix(native.F32, n, 1)}
		for range n {
			u := draw()
			y.last, y.penalty = append(y.last, u), append(y.penalty, u/2+draw()/20)
		}
		c := newCeiling(y)
		for range 300 {
			last, want := draw(), float32(math.Inf(-1))
			for j, u := range y.last {
				want = max(want, min(last, u)-y.penalty[j])
			}
			require.Equal(t, math.Float32bits(want), math.Float32bits(c.at(last)), "%d words, at %v", n, last)
		}
	}
}

func TestHostThreadsChangeNothing(t *testing.T) {
	source, target := randomVectors(1, "s", 3*wordGrain+5, 48), randomVectors(2, "t", 2*wordGrain+1, 48)
	one, three := openDevice(t, 1), openDevice(t, 3)
	for _, o := range []CSLSOptions{{}, {Top: 3, Direction: Backward}} {
		want, err := CSLS(t.Context(), one, source, target, o)
		require.NoError(t, err)
		got, err := CSLS(t.Context(), three, source, target, o)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	source.Row(7000)[3], source.Row(12000)[0] = float32(math.NaN()), float32(math.Inf(-1))
	_, err := CSLS(t.Context(), three, source, target, CSLSOptions{})
	require.ErrorContains(t, err, `"s7000" is not finite`)
}
