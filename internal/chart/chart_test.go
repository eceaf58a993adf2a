package chart

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func labels(ticks []Tick) (all []string) {
	for _, tick := range ticks {
		all = append(all, tick.Label)
	}
	return all
}

func TestSizesGetALogarithmicAxis(t *testing.T) {
	c := New("", "", "", []Series{
		{Points: [][2]float64{{2e4, 11.2}, {2e5, 12}, {2e6, 19.5}}},
		{Points: [][2]float64{{0, 10}}, Level: true},
	})
	assert.Equal(t, []Tick{{left + 8, "20k"}, {(left + right) / 2, "200k"}, {right - 8, "2M"}}, c.XTicks)
	assert.Equal(t, []string{"10", "12", "14", "16", "18", "20"}, labels(c.YTicks))
	assert.Equal(t, c.YTicks[1].At, c.Lines[0].Dots[1].Y)
	assert.Equal(t, "54,206 404,206", c.Lines[1].Path)
}

func TestTicksAreRound(t *testing.T) {
	c := New("", "", "", []Series{{Points: [][2]float64{{0, 0.61}, {146436, 0.35}, {292955, 0.31}}}})
	assert.Equal(t, []string{"0", "100k", "200k", "300k"}, labels(c.XTicks))
	assert.Equal(t, []string{"0.3", "0.4", "0.5", "0.6", "0.7"}, labels(c.YTicks))

	c = New("", "", "", []Series{{Points: [][2]float64{{0, 0}}}})
	assert.Equal(t, "54,206", c.Lines[0].Path, "one point has no range")
}
