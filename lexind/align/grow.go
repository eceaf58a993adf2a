package align

import "slices"

// A grid holds the links that each direction proposes for one pair.
type grid struct {
	width                      int
	cells                      []uint8 // source x target
	sourceLinked, targetLinked [MaxWords]bool
}

// What a cell may hold.
const (
	byForward = 1 << iota
	byBackward
	kept
)

// neighbours are in the order of Koehn et al.: the sides first, then the corners.
var neighbours = [8][2]int{{-1, 0}, {0, -1}, {1, 0}, {0, 1}, {-1, -1}, {-1, 1}, {1, -1}, {1, 1}}

func (g *grid) reset(sources, targets int) {
	*g = grid{width: targets, cells: slices.Grow(g.cells[:0], sources*targets)[:sources*targets]}
	clear(g.cells)
}

func (g *grid) propose(i, j int, forward, backward bool) {
	if forward {
		g.cells[i*g.width+j] |= byForward
	}
	if backward {
		g.cells[i*g.width+j] |= byBackward
	}
}

// each visits, by source and then target, the cells that have all the bits.
func (g *grid) each(bits uint8, visit func(i, j int)) {
	for at, cell := range g.cells {
		if cell&bits == bits {
			visit(at/g.width, at%g.width)
		}
	}
}

func (g *grid) keep(i, j int) {
	g.cells[i*g.width+j] |= kept
	g.sourceLinked[i], g.targetLinked[j] = true, true
}

// growDiagFinalAnd appends the links of Koehn et al. (2005) to dst: those that both directions propose; then, while there
// are any, proposals next to a link that give a token its first; then proposals between two tokens that still have none.
func (g *grid) growDiagFinalAnd(dst []link) []link {
	g.each(byForward|byBackward, g.keep)
	for grown := true; grown; {
		grown = false
		g.each(kept, func(i, j int) {
			for _, step := range neighbours {
				i, j := i+step[0], j+step[1]
				inside := i >= 0 && j >= 0 && j < g.width && i*g.width < len(g.cells)
				if inside && g.cells[i*g.width+j] != 0 && (!g.sourceLinked[i] || !g.targetLinked[j]) {
					g.keep(i, j)
					grown = true
				}
			}
		})
	}
	for _, direction := range []uint8{byForward, byBackward} {
		g.each(direction, func(i, j int) {
			if !g.sourceLinked[i] && !g.targetLinked[j] {
				g.keep(i, j)
			}
		})
	}
	g.each(kept, func(i, j int) { dst = append(dst, link{uint8(i), uint8(j)}) })
	return dst
}
