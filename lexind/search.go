package lexind

import (
	"context"
	"math"
	"slices"

	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
	_ "github.com/godali/godali/native/conformance" // checks a card on its first use
)

// lists hold k neighbours for each word of a space, by falling score, then by rising id.
type lists struct {
	k      int
	scores []float32
	ids    []int32
}

func emptyLists(words, k int) lists {
	return lists{k, slices.Repeat([]float32{float32(math.Inf(-1))}, words*k), make([]int32, words*k)}
}

func (l lists) of(word int) (scores []float32, ids []int32) {
	return l.scores[word*l.k:][:l.k], l.ids[word*l.k:][:l.k]
}

// offer puts a neighbour in its place, if it has one and is not there yet, in a word's list.
func (l lists) offer(word int, score float32, id int32) {
	scores, ids := l.of(word)
	at := l.k
	for at > 0 && (score > scores[at-1] || score == scores[at-1] && id < ids[at-1]) {
		at--
	}
	if at == l.k || at > 0 && ids[at-1] == id {
		return
	}
	copy(scores[at+1:], scores[at:])
	copy(ids[at+1:], ids[at:])
	scores[at], ids[at] = score, id
}

// A party is one side of a search.
type party struct {
	space
	k       int       // neighbours to find for each word, at most the other side's words; 0 for none
	penalty []float32 // optional, by word: taken off its cosines in the other side's lists
}

// A searcher finds exact nearest neighbours on a device, a tile of products at a time.
type searcher struct {
	dev                *native.Device
	tileRows, tileCols int // multiples of 4
}

func newSearcher(dev *native.Device) searcher {
	cells := int(dev.Info().TileBytes) / native.F32.Size()
	return searcher{dev, blockRows, max(cells/blockRows/blockRows, 1) * blockRows}
}

// search returns each party's neighbours among the other's words, from one pass over their products.
func (e searcher) search(ctx context.Context, label string, x, y party) (ofX, ofY lists, err error) {
	m, n := len(x.rows), len(y.rows)
	ofX, ofY = emptyLists(m, x.k), emptyLists(n, y.k)
	task := progress.Start(ctx, label, int64(m), "words")
	defer task.Done()
	err = e.dev.Run(func(s *native.Stream) error {
		defer s.Range("neighbours")()
		var memory native.Buffer
		defer s.Free(&memory)
		allX, allY := x.reserve(&memory), y.reserve(&memory)
		tile := memory.Matrix(native.F32, min(m, e.tileRows), min(n, e.tileCols))
		if s.Alloc(&memory); s.Err() != nil {
			return s.Err()
		}
		x.fill(s, allX, ofX)
		y.fill(s, allY, ofY)
		for i := 0; i < m; i += e.tileRows {
			for j := 0; j < n; j += e.tileCols {
				meet(s, part(allX, i, min(i+e.tileRows, m)), part(allY, j, min(j+e.tileCols, n)), tile)
				if err := ctx.Err(); err != nil {
					return err
				}
			}
			if err := s.Sync(); err != nil {
				return err
			}
			task.Add(int64(min(e.tileRows, m-i)))
		}
		ofX.download(s, allX)
		ofY.download(s, allY)
		return nil
	})
	return ofX, ofY, err
}

// meet screens the products of two blocks of unit vectors, and merges each block into the other's lists.
func meet(s *native.Stream, x, y native.NeighbourBlock, tile native.Matrix) {
	screen := tile.Top(x.Vectors.Rows()).ColRange(0, y.Vectors.Rows())
	s.MatMul(native.MatMul{A: x.Vectors, B: y.Vectors, TransposeB: true, C: screen})
	// In any order, an fp32 product of d terms is off by at most about d 2⁻²⁴: once in the screen, once in the score.
	slack := float32(x.Vectors.Cols()+2) * 0x1.1p-23
	s.Neighbours(native.Neighbours{X: x, Y: y, Screen: screen, Slack: slack})
}

func (p party) reserve(memory *native.Buffer) native.NeighbourBlock {
	n := len(p.rows)
	b := native.NeighbourBlock{Vectors: memory.Matrix(native.F32, n, p.Dim)}
	if p.k > 0 {
		b.Scores, b.IDs = memory.Matrix(native.F32, n, p.k), memory.Matrix(native.I32, n, p.k)
	}
	if p.penalty != nil {
		b.Penalty = memory.Matrix(native.F32, 1, n)
	}
	return b
}

func (p party) fill(s *native.Stream, b native.NeighbourBlock, empty lists) {
	p.upload(s, b.Vectors)
	if p.k > 0 {
		s.SetFloats(b.Scores, empty.scores)
	}
	if p.penalty != nil {
		s.SetFloats(b.Penalty, p.penalty)
	}
}

func (l lists) download(s *native.Stream, b native.NeighbourBlock) {
	if l.k > 0 {
		s.Floats(b.Scores, l.scores)
		s.Ints(b.IDs, l.ids)
	}
}

// part is rows [from, to) of b.
func part(b native.NeighbourBlock, from, to int) native.NeighbourBlock {
	return native.NeighbourBlock{
		Vectors: b.Vectors.RowRange(from, to), Penalty: b.Penalty.ColRange(from, to),
		Scores: b.Scores.RowRange(from, to), IDs: b.IDs.RowRange(from, to), FirstID: from,
	}
}
