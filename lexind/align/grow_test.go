package align

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// In a picture a row is a source token. # is proposed by both directions; f and b by one, in capitals if it is to be kept.
func TestGrowDiagFinalAnd(t *testing.T) {
	for name, picture := range map[string]string{
		"a neighbour must give a token its first link":   "#f .#",
		"growing goes on from what has grown, backwards": "F.. .B. ..#",
		"one token takes a run":                          "#FF",
		"a side comes before a corner":                   "#. Bb .#",
		"a far link needs two free tokens":               "#.f. .... b..B",
		"the forward direction ends first":               "b.F",
		"a row's end is not next to the next row":        "..# f.. ... #..",
		"no proposals": ".. ..",
	} {
		rows := strings.Fields(picture)
		var g grid
		var want []link
		g.reset(len(rows), len(rows[0]))
		for i, row := range rows {
			for j, cell := range row {
				g.propose(i, j, strings.ContainsRune("#fF", cell), strings.ContainsRune("#bB", cell))
				if strings.ContainsRune("#FB", cell) {
					want = append(want, link{uint8(i), uint8(j)})
				}
			}
		}
		assert.Equal(t, want, g.growDiagFinalAnd(nil), name)
	}
}

func TestGrownLinksHoldTheRightOnes(t *testing.T) {
	pairs, truth := generated(2000)
	a := train(t, pairs, Options{Tokenized: true, Grow: true})
	for n, links := range truth {
		require.Subset(t, a.Links(n), links[2:], pairs[n]) // the words that keep their order
	}
}
