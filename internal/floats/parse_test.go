package floats

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// checkDecimal fails the test if Scan takes text and disagrees with strconv. It reports whether it was taken.
func checkDecimal(t *testing.T, text string) bool {
	got, end, ok := Scan([]byte(text+Padding), 0)
	if !ok {
		return false
	}
	field, _, _ := strings.Cut(text, " ")
	want, err := strconv.ParseFloat(field, 32)
	if err != nil || end != len(field) || math.Float32bits(got) != math.Float32bits(float32(want)) {
		t.Fatalf("%q gives %v and ends at %d, but strconv gives %v, %v", text, got, end, want, err)
	}
	return true
}

func TestDecimalsAreExactAndMostlyQuick(t *testing.T) {
	const trials = 100_000
	rng := rand.New(rand.NewPCG(1, 2))
	taken := 0
	for range trials {
		x := rng.NormFloat64() * math.Pow(10, 2-8*rng.Float64())
		if checkDecimal(t, strconv.FormatFloat(x, "efg"[rng.IntN(3)], rng.IntN(17)-1, 64)) {
			taken++
		}
		// Rounding twice goes wrong next to the midpoint of two float32s.
		midpoint := (float64(float32(x)) + float64(math.Nextafter32(float32(x), 0))) / 2
		checkDecimal(t, strconv.FormatFloat(midpoint, 'g', 13+rng.IntN(7), 64))
	}
	assert.Greater(t, taken, trials*99/100)
}

func FuzzDecimal(f *testing.F) {
	for text := range strings.SplitSeq("0|-0.0|1.|.5|-|+1|1e|1e+|1E5|1e-46|3.5e38|1e000000001|0.12345678|16777217|0x1p2|1_0|1.2.3|1.\xba|"+
		"999999999999999999e20|18446744073709551617|0.00000000000000000000000000000000000001|1.5 2||NaN|-inf", "|") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkDecimal(t, text)
		want, err := strconv.ParseFloat(text, 32)
		got, ok := Parse(text)
		assert.Equal(t, err == nil && !math.IsNaN(want) && !math.IsInf(want, 0), ok)
		assert.True(t, !ok || got == float32(want))
	})
}
