package conformance

import (
	"math"
	"slices"

	"github.com/godali/godali/native"
)

func init() {
	embedCases()
	normCases()
	attentionCases()
	cachedAttentionCases()
	crossEntropyCases()
}

// The columns of a tokens matrix.
const (
	tokenID = iota
	tokenPosition
	tokenKey
	tokenLabel
)

// tokens declares m random tokens, with ids and labels below words and positions below longest.
func (p *problem) tokens(m, words, longest int) *operand {
	return p.given("tokens", native.I32, m, 4, func(_, j int) float64 {
		limit := [...]int64{tokenID: int64(words), tokenPosition: int64(longest), tokenKey: 1 << 32, tokenLabel: int64(words)}
		return float64(p.random.Int64N(limit[j]))
	})
}

// A dropout is the reference for gd_dropout.
type dropout struct {
	tokens *operand
	rate   float32
}

const dropoutSite = 5

func (d dropout) argument() native.Dropout {
	if d.rate == 0 {
		return native.Dropout{}
	}
	return native.Dropout{Tokens: d.tokens.matrix(), Rate: d.rate, Site: dropoutSite}
}

func (d dropout) factor(i, j int) float64 {
	key := hashCounter(uint32(int32(d.tokens.at(i, tokenKey))), dropoutSite)
	if hashCounter(key, uint32(j))>>8 < uint32(d.rate*(1<<24)) {
		return 0
	}
	return 1 / (1 - float64(d.rate))
}

// hashCounter is random_bits of csrc/common/random.h.
func hashCounter(key, counter uint32) uint32 {
	x := key + counter*0x9e3779b9
	x = (x ^ x>>16) * 0x7feb352d
	x = (x ^ x>>15) * 0x846ca68b
	return x ^ x>>16
}

// A lookup is a case of embed_forward and embed_backward.
type lookup struct {
	m, d, words int
	rate        float32
}

const (
	lookupScale   = 1.75
	lookupLongest = 25
)

func embedCases() {
	add := func(name string, traits trait, c lookup) {
		register("embed_forward", name, traits|onlyF32, c.forward)
		register("embed_backward", name, traits|onlyF32, c.backward)
	}
	add("no_rows", 0, lookup{0, 8, 5, 0.1})
	add("one", 0, lookup{1, 1, 1, 0})
	add("odd", 0, lookup{13, 37, 29, 0})
	add("dropout", quick, lookup{13, 37, 7, 0.3})
	add("nearly_all_dropped", 0, lookup{9, 300, 7, 0.99})
	add("one_id", 0, lookup{1031, 19, 1, 0.1})
	add("batch", realistic, lookup{batchRows, modelWidth, vocabulary, 0.1})
}

func (c lookup) forward(p *problem) {
	tokens := p.tokens(c.m, c.words, lookupLongest)
	table, positions := p.input("table", native.F32, c.words, c.d), p.input("positions", native.F32, lookupLongest, c.d)
	x, drop := p.output("x", native.F32, c.m, c.d), dropout{tokens, c.rate}
	p.bytes = 2 * x.bytes()
	p.run = func(s *native.Stream) {
		s.EmbedForward(native.Embed{
			Tokens: tokens.matrix(), Table: table.matrix(), Positions: positions.matrix(), X: x.matrix(),
			Dropout: drop.argument(), Scale: lookupScale,
		})
	}
	p.reference = func() {
		x.each(func(i, j int) {
			word, place := lookupScale*table.at(int(tokens.at(i, tokenID)), j), positions.at(int(tokens.at(i, tokenPosition)), j)
			x.expect(i, j, drop.factor(i, j)*(word+place), sumSlack(2, drop.factor(i, j)*(math.Abs(word)+math.Abs(place))))
		})
	}
}

func (c lookup) backward(p *problem) {
	tokens := p.tokens(c.m, c.words, lookupLongest)
	dx, dTable := p.input("dx", native.F32, c.m, c.d), p.input("d_table", native.F32, c.words, c.d)
	drop := dropout{tokens, c.rate}
	p.bytes = 3 * dx.bytes()
	p.run = func(s *native.Stream) {
		s.EmbedBackward(native.Embed{Tokens: tokens.matrix(), Dropout: drop.argument(), Scale: lookupScale}, dx.matrix(), dTable.matrix())
	}
	p.reference = func() {
		uses := map[int][]int{}
		for i := range c.m {
			id := int(tokens.at(i, tokenID))
			uses[id] = append(uses[id], i)
		}
		for id, rows := range uses {
			for j, sum := range dTable.row(id) {
				total := math.Abs(sum)
				for _, i := range rows {
					term := lookupScale * drop.factor(i, j) * dx.at(i, j)
					sum, total = sum+term, total+math.Abs(term)
				}
				dTable.expect(id, j, sum, sumSlack(len(rows), total))
			}
		}
	}
	table := &operand{cols: c.d, values: make([]float64, c.words*c.d)}
	p.differentiate(dTable, table, true, func() (loss float64) {
		dx.each(func(i, j int) {
			loss += dx.at(i, j) * drop.factor(i, j) * lookupScale * table.at(int(tokens.at(i, tokenID)), j)
		})
		return loss
	})
}

// logSumExp is the log of the sum of e^x.
func logSumExp(x []float64) float64 {
	top, sum := slices.Max(x), 0.0
	for _, v := range x {
		sum += math.Exp(v - top)
	}
	return top + math.Log(sum)
}

// softmaxSlack is the error allowed in the log of a softmax of n terms, at an entry x of a row with that lse.
func softmaxSlack(n int, x, lse float64) float64 {
	return 2e-6 + sumSlack(n, 1) + 4*roundF32*(math.Abs(x)+math.Abs(lse))
}

// A logitsCase is a case of cross_entropy or top_k.
type logitsCase struct {
	m, n      int
	value     func(j int, x float64) float64 // optional: replaces the random logit x of column j
	smoothing float32
	lossOnly  bool
	k, asked  int
}

func (c logitsCase) logits(p *problem) *operand {
	return p.given("logits", p.t, c.m, c.n, func(_, j int) float64 {
		if c.value == nil {
			return 3 * p.random.NormFloat64()
		}
		return c.value(j, 3*p.random.NormFloat64())
	})
}

func crossEntropyCases() {
	add := func(name string, traits trait, c logitsCase) { register("cross_entropy", name, traits, c.crossEntropy) }
	add("no_rows", 0, logitsCase{n: 8})
	add("one_word", 0, logitsCase{m: 3, n: 1, smoothing: 0.1})
	add("odd", quick, logitsCase{m: 7, n: 37, smoothing: 0.1})
	add("unsmoothed", 0, logitsCase{m: 7, n: 64})
	add("loss_only", 0, logitsCase{m: 7, n: 37, smoothing: 0.1, lossOnly: true})
	add("many_rows", 0, logitsCase{m: 523, n: 35, smoothing: 0.2})
	add("long_rows", 0, logitsCase{m: 3, n: 16411, smoothing: 0.1})
	add("rows_past_shared_memory", 0, logitsCase{m: 3, n: 49157, smoothing: 0.1})
	add("uniform", 0, logitsCase{m: 5, n: 37, smoothing: 0.1, value: func(int, float64) float64 { return 2 }})
	add("far_apart", 0, logitsCase{m: 9, n: 37, smoothing: 0.1, value: func(_ int, x float64) float64 { return 40 * x }})
	add("all_negative", 0, logitsCase{m: 5, n: 37, smoothing: 0.1, value: func(_ int, x float64) float64 { return x - 200 }})
	add("tile", realistic, logitsCase{m: logitRows, n: vocabulary, smoothing: 0.1})
}

func (c logitsCase) crossEntropy(p *problem) {
	tokens, logits, losses := p.tokens(c.m, c.n, 1), c.logits(p), p.output("losses", native.F32, c.m, 2)
	for i, label := range []int{0, -1, c.n - 1}[:min(3, c.m)] {
		tokens.set(i, tokenLabel, float64(label))
	}
	var weight *operand
	if !c.lossOnly {
		weight = p.given("weight", native.F32, 1, 1, func(int, int) float64 { return 0.7 })
		p.updated(logits)
	}
	p.run = func(s *native.Stream) {
		s.CrossEntropy(native.CrossEntropy{
			Tokens: tokens.matrix(), Logits: logits.matrix(), Losses: losses.matrix(), Weight: weight.matrix(), Smoothing: c.smoothing,
		})
	}
	smoothing, n := float64(c.smoothing), float64(c.n)
	loss := func(i int) (smoothed, plain float64) {
		label := int(tokens.at(i, tokenLabel))
		if label < 0 {
			return 0, 0
		}
		lse, mean := logSumExp(logits.row(i)), 0.0
		for _, x := range logits.row(i) {
			mean += (lse - x) / n
		}
		plain = lse - logits.at(i, label)
		return (1-smoothing)*plain + smoothing*mean, plain
	}
	p.reference = func() {
		for i := range c.m {
			row, label := logits.row(i), int(tokens.at(i, tokenLabel))
			lse, largest, scale := logSumExp(row), max(slices.Max(row), -slices.Min(row)), 1.0
			if label < 0 {
				scale = 0
			}
			smoothed, plain := loss(i)
			losses.expect(i, 0, smoothed, scale*(softmaxSlack(c.n, largest, lse)+smoothing*sumSlack(c.n, largest)))
			losses.expect(i, 1, plain, scale*softmaxSlack(c.n, largest, lse))
			scale *= weight.at(0, 0)
			for j := 0; j < c.n && !c.lossOnly; j++ {
				probability, target := math.Exp(row[j]-lse), smoothing/n
				if j == label {
					target += 1 - smoothing
				}
				slack := probability*softmaxSlack(c.n, row[j], lse) + sumSlack(3, target) + 1e-37
				logits.expect(i, j, scale*(probability-target), scale*slack)
			}
		}
	}
	if !c.lossOnly {
		p.differentiate(logits, logits, false, func() (total float64) {
			for i := range c.m {
				smoothed, _ := loss(i)
				total += weight.at(0, 0) * smoothed
			}
			return total
		})
	}
}
