package conformance

import (
	"fmt"
	"math"

	"github.com/godali/godali/native"
)

// The sizes of a training batch of the small Transformer.
const (
	batchRows   = 2500
	modelWidth  = 256
	hiddenWidth = 1024
	modelHeads  = 4
	vocabulary  = 8000
	logitRows   = 512 // the logits are made a tile at a time
	beamRows    = 256 // hypotheses in a step of decoding
)

func init() {
	matmulCases()
	hardMatmulCases()
	columnSumsCases()
	convertCases()
	zeroCases()
}

// sumSlack is the error allowed in an fp32 sum of n terms whose sizes add up to total.
func sumSlack(n int, total float64) float64 { return roundF32 * (4 + 2*math.Sqrt(float64(n))) * total }

func dot(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func columnSumsCases() {
	add := func(name string, traits trait, m, n int) {
		register("column_sums", name, traits, func(p *problem) {
			x, sums := p.input("x", p.t, m, n), p.updated(p.input("sums", native.F32, 1, n))
			p.run = func(s *native.Stream) { s.ColumnSums(sums.matrix(), x.matrix()) }
			p.reference = func() {
				for j := range n {
					sum, total := sums.at(0, j), math.Abs(sums.at(0, j))
					for i := range m {
						sum, total = sum+x.at(i, j), total+math.Abs(x.at(i, j))
					}
					sums.expect(0, j, sum, sumSlack(m, total))
				}
			}
			// The sums are the gradient of a bias, given x as that of the rows it was added to.
			bias := &operand{values: make([]float64, n)}
			p.differentiate(sums, bias, true, func() (loss float64) {
				for i := range m {
					loss += dot(x.row(i), bias.values)
				}
				return loss
			})
		})
	}
	eachShape(add)
	add("hidden", realistic, batchRows, hiddenWidth)
	register("column_sums", "side_by_side", quick, sumsSideBySide)
}

// sumsSideBySide fills every lane of a graph with a sum that needs working memory, and then adds those up.
func sumsSideBySide(p *problem) {
	const parts, m, n = native.Lanes + 1, 260, 5
	zero := func(int, int) float64 { return 0 }
	x := p.given("x", p.t, parts*m, n, func(int, int) float64 { return float64(p.random.IntN(9)) }) // whose sums are exact
	partial, sums := p.updated(p.given("partial", native.F32, parts, n, zero)), p.updated(p.given("sums", native.F32, 1, n, zero))
	p.run = func(s *native.Stream) {
		for i := range parts {
			s.ColumnSums(partial.matrix().RowRange(i, i+1), x.matrix().RowRange(i*m, (i+1)*m))
		}
		s.ColumnSums(sums.matrix(), partial.matrix())
	}
	p.reference = func() {
		partial.each(partial.expectAnything)
		for j := range n {
			var sum float64
			for i := range parts * m {
				sum += x.at(i, j)
			}
			sums.expectExactly(0, j, sum)
		}
	}
}

// eachShape adds the shapes that try an operator which treats all elements alike.
func eachShape(add func(name string, traits trait, m, n int)) {
	add("no_rows", 0, 0, 8)
	add("no_columns", 0, 3, 0)
	add("one", 0, 1, 1)
	add("odd", quick, 7, 37)
	add("aligned", 0, 5, 64)
	add("many_rows", 0, 1031, 19)
	add("long_rows", 0, 2, 16411)
}

func convertCases() {
	// Ties either way, their neighbours, the largest float, which rounds to infinity, and a NaN with only low bits set.
	edges := []uint32{
		0, 0x80000000, 0x3f808000, 0x3f818000, 0xbf808000, 0xbf818000, 0x3f807fff, 0x3f808001, 0x3fffffff,
		0x00800000, 0x7f7fffff, 0x7f800000, 0xff800000, 0x7f800001, 0x7fffffff, 0xffffffff,
	}
	for _, target := range []native.Type{native.F32, native.BF16} {
		add := func(name string, traits trait, m, n int) {
			register("convert", fmt.Sprintf("%s_to_%v", name, target), traits, func(p *problem) {
				from, to := p.input("from", p.t, m, n), p.output("to", target, m, n)
				for j := 0; m > 0 && j < min(n, len(edges)); j++ {
					from.set(m-1, n-1-j, float64(math.Float32frombits(edges[j])))
				}
				p.run = func(s *native.Stream) { s.Convert(to.matrix(), from.matrix()) }
				p.reference = func() { to.each(func(i, j int) { to.expectExactly(i, j, from.at(i, j)) }) }
			})
		}
		eachShape(add)
		if target == native.BF16 {
			add("table", realistic|onlyF32, vocabulary, modelWidth)
		}
	}
}

func zeroCases() {
	build := func(p *problem, t native.Type, m, n int) {
		x := p.output("x", t, m, n)
		p.run = func(s *native.Stream) { s.Zero(x.matrix()) }
		p.reference = func() { x.expectZero() }
	}
	add := func(name string, traits trait, m, n int) {
		register("zero", name, traits, func(p *problem) { build(p, p.t, m, n) })
	}
	eachShape(add)
	add("batch", realistic, batchRows, modelWidth)
	register("zero", "integers", onlyF32, func(p *problem) { build(p, native.I32, 5, 7) })
}
