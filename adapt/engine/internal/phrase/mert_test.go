package phrase

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/metric"
)

// Between two neighbouring crossings of any candidates no ranking changes, so trying each such stretch finds the best step.
func TestLineSearchIsExact(t *testing.T) {
	scorer, err := metric.NewScorer(metric.Options{}, 1)
	require.NoError(t, err)
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		text := func() (line string) {
			for range 5 + random.IntN(5) {
				line += string('a'+random.Int32N(3)) + " "
			}
			return line
		}
		draw := func() (v vector) {
			for i := range v {
				v[i] = float32(random.NormFloat64())
			}
			return v
		}
		weights, direction, p := draw(), draw(), make(pool, 5)
		if seed%2 == 0 {
			direction = vector{wordCount: 1} // many lines are parallel
		}
		const limit = 3
		steps := []float64{-limit, limit}
		for i := range p {
			reference := []string{text()}
			for range 1 + random.IntN(8) {
				c := candidate{draw(), scorer.BLEU(text(), reference)}
				c.features[wordCount] = float32(random.IntN(4))
				for _, o := range p[i] {
					x := (c.features.dot(&weights) - o.features.dot(&weights)) / (o.features.dot(&direction) - c.features.dot(&direction))
					if x > -limit && x < limit {
						steps = append(steps, x)
					}
				}
				p[i] = append(p[i], c)
			}
		}
		bleuAt := func(step float64) float64 {
			var total metric.BLEU
			for _, list := range p {
				top := &list[0]
				for i, c := range list {
					if c.features.dot(&weights)+step*c.features.dot(&direction) > top.features.dot(&weights)+step*top.features.dot(&direction) {
						top = &list[i]
					}
				}
				total.Add(&top.bleu, 1)
			}
			return total.Score()
		}
		slices.Sort(steps)
		var best float64
		for i := range steps[1:] {
			best = max(best, bleuAt((steps[i]+steps[i+1])/2))
		}
		step, gain := p.lineSearch(&weights, &direction, limit)
		require.Equal(t, best, bleuAt(step), "seed %d", seed)
		require.Equal(t, best-bleuAt(0), gain, "seed %d", seed)
	}
}
