package floats

import (
	"flag"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

var exhaustive = flag.Bool("exhaustive", false, "try every number that Append writes itself")

func TestAppendWritesWhatStrconvDoes(t *testing.T) {
	var got, want []byte
	check := func(x float32, format byte) {
		got, want = Append(append(got[:0], ' '), x, format), strconv.AppendFloat(append(want[:0], ' '), float64(x), format, -1, 32)
		if string(got) != string(want) {
			t.Fatalf("%b gives %s and not %s", x, got, want)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 100_000 {
		for _, x := range []float32{math.Float32frombits(random.Uint32()), float32(random.NormFloat64()), float32(i) / 1e4, float32(-i) / 4096} {
			check(x, "fg"[i%2])
		}
	}
	for stored := math.Float32bits(1.0 / (1 << -leastQuick)); *exhaustive && stored <= math.Float32bits(2<<mostQuick); stored++ {
		check(math.Float32frombits(stored), 'g')
	}
}
