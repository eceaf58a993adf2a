package phrase

import (
	"math"
	"slices"

	"github.com/godali/godali/lexind/align"
)

// A span is the words from start up to, but without, end.
type span struct{ start, end int32 }

func (s span) len() int32 { return s.end - s.start }

// An orientation is where a phrase's source lies from that of its neighbour in the target.
type orientation uint8

const (
	monotone orientation = iota
	swap
	discontinuous
	orientations
)

// A matrix is the links of one sentence pair.
type matrix struct {
	links []align.Link
	// For each word, the other side's words from its first link to its last. Empty if it has none.
	ofSource, ofTarget []span
	linked             []bool // source x target
}

func zeroed[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

func (m *matrix) reset(sources, targets int, links []align.Link) {
	m.links, m.linked = links, zeroed(m.linked, sources*targets)
	m.ofSource, m.ofTarget = zeroed(m.ofSource, sources), zeroed(m.ofTarget, targets)
	for _, l := range links {
		i, j := int32(l.Source), int32(l.Target)
		m.ofSource[i], m.ofTarget[j] = hull(m.ofSource[i], span{j, j + 1}), hull(m.ofTarget[j], span{i, i + 1})
		m.linked[l.Source*targets+l.Target] = true
	}
}

func hull(a, b span) span {
	if a.end == 0 || b.end == 0 {
		return span{a.start + b.start, a.end + b.end}
	}
	return span{min(a.start, b.start), max(a.end, b.end)}
}

// extract visits each pair of spans, of at most those lengths, that holds a link and that no link leaves (Och et al. 1999).
func (m *matrix) extract(longest [2]int32, visit func(source, target span)) {
	sources, targets := int32(len(m.ofSource)), int32(len(m.ofTarget))
	for start := range sources {
		var core span
		for end := start + 1; end <= min(start+longest[0], sources); end++ {
			if core = hull(core, m.ofSource[end-1]); core.len() > longest[1] {
				break
			}
			leaves := func(s span) bool { return s.end > 0 && (s.start < start || s.end > end) }
			if core.end == 0 || slices.ContainsFunc(m.ofTarget[core.start:core.end], leaves) {
				continue
			}
			for from := core.start; from == core.start || from >= 0 && m.ofTarget[from].end == 0; from-- {
				for to := core.end; to-from <= longest[1] && (to == core.end || to <= targets && m.ofTarget[to-1].end == 0); to++ {
					visit(span{start, end}, span{from, to})
				}
			}
		}
	}
}

// at reports whether two words are linked. The places before both sentences are, and so are those after them.
func (m *matrix) at(i, j int32) bool {
	sources, targets := int32(len(m.ofSource)), int32(len(m.ofTarget))
	if i < 0 || j < 0 || i == sources || j == targets {
		return i < 0 && j < 0 || i == sources && j == targets
	}
	return m.linked[i*targets+j]
}

// orient gives a pair's orientations to the target words before and after it, from the links at its corners (Koehn et al. 2005).
func (m *matrix) orient(source, target span) [2]orientation {
	from := func(straight, crossed bool) orientation {
		switch {
		case straight == crossed:
			return discontinuous
		case crossed:
			return swap
		}
		return monotone
	}
	return [2]orientation{
		from(m.at(source.start-1, target.start-1), m.at(source.end, target.start-1)),
		from(m.at(source.end, target.end), m.at(source.start-1, target.end)),
	}
}

// wordCounts count the links between words, from which come the lexical weights.
type wordCounts struct {
	links    map[[2]int32]int32
	total    [2][]int32 // by side and word: its links, and once for each time that it has none
	unlinked [2][]int32
	nulls    [2]int32 // the sums of unlinked
}

func newWordCounts(sources, targets int) *wordCounts {
	counts := func() [2][]int32 { return [2][]int32{make([]int32, sources), make([]int32, targets)} }
	return &wordCounts{links: map[[2]int32]int32{}, total: counts(), unlinked: counts()}
}

func (c *wordCounts) add(m *matrix, words [2][]int32) {
	for _, l := range m.links {
		s, t := words[0][l.Source], words[1][l.Target]
		c.links[[2]int32{s, t}]++
		c.total[0][s]++
		c.total[1][t]++
	}
	for side, reaches := range [2][]span{m.ofSource, m.ofTarget} {
		for i, reach := range reaches {
			if w := words[side][i]; reach.end == 0 {
				c.total[side][w]++
				c.unlinked[side][w]++
				c.nulls[side]++
			}
		}
	}
}

// weigh sets sums[side][i] to the sum, over that side's first i words, of the log of the word's mean probability given the words that
// it is linked to, or given nothing. No link leaves a phrase pair, so its lexical weight (Koehn et al. 2003) is a difference of two sums.
func (c *wordCounts) weigh(sums *[2][align.MaxWords + 1]float64, m *matrix, words [2][]int32) {
	var links [2][align.MaxWords]uint16
	for side := range sums {
		clear(sums[side][:len(words[side])+1])
	}
	for _, l := range m.links {
		at, pair := [2]int{l.Source, l.Target}, [2]int32{words[0][l.Source], words[1][l.Target]}
		count := float64(c.links[pair])
		for side, i := range at {
			sums[side][i+1] += count / float64(c.total[1-side][pair[1-side]])
			links[side][i]++
		}
	}
	for side := range sums {
		for i, w := range words[side] {
			p := sums[side][i+1] / float64(links[side][i])
			if links[side][i] == 0 {
				p = float64(c.unlinked[side][w]) / float64(c.nulls[side])
			}
			sums[side][i+1] = sums[side][i] + math.Log(p)
		}
	}
}
