package conformance

import (
	"cmp"
	"math"
	"slices"

	"github.com/godali/godali/native"
)

func init() {
	mixSoftmaxCases()
	topKCases()
}

func mixSoftmaxCases() {
	add := func(name string, traits trait, share float32, c logitsCase) {
		register("mix_softmax", name, traits|onlyF32, func(p *problem) { c.mixSoftmax(p, share) })
	}
	add("no_rows", 0, 0.5, logitsCase{n: 8})
	add("one_word", 0, 0.5, logitsCase{m: 3, n: 1})
	add("odd", quick, 0.25, logitsCase{m: 7, n: 203})
	add("no_share", 0, 0, logitsCase{m: 3, n: 37})
	add("many_rows", 0, 0.5, logitsCase{m: 523, n: 35})
	add("long_rows", 0, 0.5, logitsCase{m: 2, n: 16411})
	add("far_apart", 0, 0.5, logitsCase{m: 9, n: 37, value: func(_ int, x float64) float64 { return 40 * x }})
	add("beam", realistic, 0.5, logitsCase{m: beamRows, n: vocabulary})
}

func (c logitsCase) mixSoftmax(p *problem, share float32) {
	mixed, logits := p.updated(c.logits(p)), c.logits(p)
	mixed.name = "mixed"
	p.run = func(s *native.Stream) { s.MixSoftmax(mixed.matrix(), logits.matrix(), share) }
	p.reference = func() {
		for i := range c.m {
			own, other := logSumExp(mixed.row(i)), logSumExp(logits.row(i))
			for j := range c.n {
				x, y := mixed.at(i, j), logits.at(i, j)
				sum := float64(1-share)*math.Exp(x-own) + float64(share)*math.Exp(y-other) + 1e-37
				// A probability below 2e-38 may count as 0.
				mixed.expect(i, j, math.Log(sum), softmaxSlack(c.n, x, own)+softmaxSlack(c.n, y, other)+2e-38/sum)
			}
		}
	}
}

func topKCases() {
	add := func(name string, traits trait, c logitsCase) { register("top_k", name, traits|onlyF32, c.topK) }
	with := func(name string, value func(j int, x float64) float64) {
		add(name, 0, logitsCase{m: 4, n: 203, k: 8, value: value})
	}
	every := func(n int, value float64) func(int, float64) float64 {
		return func(j int, x float64) float64 {
			if j%n == 0 {
				return value
			}
			return x
		}
	}
	add("no_rows", 0, logitsCase{n: 8, k: 2})
	add("one_word", 0, logitsCase{m: 3, n: 1, k: 1})
	add("best", 0, logitsCase{m: 9, n: 130, k: 1})
	add("odd", quick, logitsCase{m: 7, n: 203, k: 5})
	add("asked", quick, logitsCase{m: 7, n: 21, k: 5, asked: 35})
	add("all", 0, logitsCase{m: 3, n: 67, k: 67})
	add("many_rows", 0, logitsCase{m: 523, n: 35, k: 3})
	add("long_rows", 0, logitsCase{m: 2, n: 16411, k: 40})
	with("ties", func(_ int, x float64) float64 { return math.Round(x / 2) })
	with("signed_zeros", func(_ int, x float64) float64 { return 0 * x })
	with("best_is_zero", func(j int, _ float64) float64 { return -5 * float64(min(j%20, 1)) })
	with("rising", func(j int, _ float64) float64 { return float64(j) / 8 })
	with("falling", func(j int, _ float64) float64 { return -200 - float64(j) })
	with("masked", every(3, math.Inf(-1)))
	with("fewer_than_k_allowed", func(j int, x float64) float64 {
		if j%50 == 49 {
			return x
		}
		return math.Inf(-1)
	})
	with("all_masked", every(1, math.Inf(-1)))
	with("infinity", every(70, math.Inf(1)))
	with("some_nan", every(7, math.NaN()))
	with("all_nan", every(1, math.NaN()))
	add("beam", realistic, logitsCase{m: beamRows, n: vocabulary, k: 8})
}

func (c logitsCase) topK(p *problem) {
	logits := c.logits(p)
	ids, scores := p.output("ids", native.I32, c.m, c.k), p.output("scores", native.F32, c.m, c.k)
	var asked, answers *operand
	if c.asked > 0 {
		asked = p.given("asked", native.I32, c.m, c.asked, func(int, int) float64 { return float64(p.random.IntN(c.n+4) - 2) })
		answers = p.output("answers", native.F32, c.m, c.asked)
	}
	p.run = func(s *native.Stream) {
		s.TopK(native.TopK{Logits: logits.matrix(), IDs: ids.matrix(), Scores: scores.matrix(), Asked: asked.matrix(), Answers: answers.matrix()})
	}
	p.reference = func() {
		order := make([]int, c.n)
		for i := range c.m {
			row := logits.row(i)
			for j := range order {
				order[j] = j
			}
			slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(row[b], row[a]), a-b) })
			lse := logSumExp(row)
			for j := range c.asked {
				if id := int(asked.at(i, j)); id >= 0 && id < c.n {
					answers.expect(i, j, row[id]-lse, softmaxSlack(c.n, row[id], lse))
				} else {
					answers.expectExactly(i, j, math.Inf(-1))
				}
			}
			for j, id := range order[:c.k] {
				if math.IsNaN(lse) {
					middle := float64(c.n-1) / 2
					ids.expect(i, j, middle, middle) // any column
					scores.expectAnything(i, j)
					continue
				}
				ids.expectExactly(i, j, float64(id))
				scores.expect(i, j, row[id]-lse, softmaxSlack(c.n, row[id], lse))
			}
		}
	}
}
