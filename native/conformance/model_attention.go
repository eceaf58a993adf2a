package conformance

import (
	"math"
	"slices"

	"github.com/godali/godali/native"
)

// A glance is one query of one head, attending to some keys and values.
type glance struct {
	keys, values [][]float64
	p            []float64 // the probabilities
	lse          float64
	out, size    []float64 // the sums of p v and of p |v|
	lseSlack     float64
	slack        float64 // relative, of a probability, which a device may round to the working type
}

func attend(t native.Type, q []float64, keys, values [][]float64) glance {
	g := glance{keys: keys, values: values, p: make([]float64, len(keys)), out: make([]float64, len(q)), size: make([]float64, len(q))}
	if len(keys) == 0 {
		return g
	}
	scale, largest := 1/math.Sqrt(float64(len(q))), 0.0
	for j, k := range keys {
		g.p[j], largest = scale*dot(q, k), max(largest, scale*dotSizes(q, k))
	}
	g.lse = logSumExp(g.p)
	g.lseSlack = sumSlack(len(q), largest) + softmaxSlack(len(keys), largest, g.lse)
	g.slack = 2*g.lseSlack + rounding(t)
	for j, v := range values {
		g.p[j] = math.Exp(g.p[j] - g.lse)
		for c, x := range v {
			g.out[c] += g.p[j] * x
			g.size[c] += g.p[j] * math.Abs(x)
		}
	}
	return g
}

func dotSizes(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += math.Abs(x * b[i])
	}
	return sum
}

func (g glance) expect(out *operand, i, column int) {
	for c, want := range g.out {
		out.expect(i, column+c, want, g.slack*g.size[c])
	}
}

// An attentionCase is a case of attention_forward and attention_backward.
type attentionCase struct {
	heads, width  int      // of a head
	lengths       [][2]int // queries and keys of each sentence
	causal, noLSE bool
	scattered     bool    // spans come in reverse order, between rows that are in none
	sharpen       float64 // q is multiplied by 1 plus this
}

// sentences gives n lengths from least to most; with cross, those of queries and keys differ.
func sentences(n, least, most int, cross bool) [][2]int {
	lengths := make([][2]int, n)
	for i := range lengths {
		lengths[i][0] = least + i*7%(most-least+1)
		lengths[i][1] = lengths[i][0]
		if cross {
			lengths[i][1] = least + (3+i*5)%(most-least+1)
		}
	}
	return lengths
}

func attentionCases() {
	add := func(name string, traits trait, c attentionCase) {
		register("attention_forward", name, traits, func(p *problem) { c.forward(p) })
		if !c.noLSE {
			register("attention_backward", name, traits, c.backward)
		}
	}
	add("no_spans", 0, attentionCase{heads: 1, width: 8, scattered: true})
	add("one", 0, attentionCase{heads: 1, width: 8, lengths: [][2]int{{1, 1}}})
	add("empty_spans", 0, attentionCase{heads: 2, width: 8, lengths: [][2]int{{3, 0}, {0, 0}, {2, 5}, {0, 4}}})
	add("only_empty_spans", 0, attentionCase{heads: 2, width: 8, lengths: [][2]int{{0, 0}}, scattered: true})
	add("cross", quick, attentionCase{heads: 3, width: 24, lengths: [][2]int{{5, 17}, {18, 3}}, scattered: true})
	add("causal", quick, attentionCase{heads: 2, width: 64, lengths: [][2]int{{17, 17}, {1, 1}, {4, 4}}, causal: true})
	add("causal_uneven", 0, attentionCase{heads: 2, width: 16, lengths: [][2]int{{19, 5}, {3, 18}, {2, 0}}, causal: true, scattered: true})
	add("beams", 0, attentionCase{heads: 2, width: 64, lengths: [][2]int{{5, 37}, {8, 16}, {1, 1}}})
	add("no_lse", 0, attentionCase{heads: 2, width: 32, lengths: sentences(3, 2, 9, true), noLSE: true})
	add("block_edges", 0, attentionCase{heads: 1, width: 40, lengths: [][2]int{{15, 16}, {16, 33}, {32, 15}, {33, 32}}})
	add("widest_head", 0, attentionCase{heads: 2, width: native.MaxHeadWidth, lengths: [][2]int{{16, 16}, {3, 7}}})
	add("wide_tiles", 0, attentionCase{heads: 1, width: 72, lengths: [][2]int{{35, 49}}})
	add("causal_tiles", quick, attentionCase{heads: 1, width: 64, lengths: [][2]int{{50, 50}}, causal: true})
	add("causal_uneven_tiles", 0, attentionCase{heads: 1, width: 8, lengths: [][2]int{{70, 20}, {20, 70}, {40, 0}, {0, 40}}, causal: true})
	add("long", 0, attentionCase{heads: 1, width: 8, lengths: [][2]int{{65, 257}, {2, 2}}})
	add("long_causal", 0, attentionCase{heads: 1, width: 8, lengths: [][2]int{{131, 131}}, causal: true})
	add("many_spans", 0, attentionCase{heads: 2, width: 8, lengths: sentences(70, 0, 5, true), scattered: true})
	add("uniform", 0, attentionCase{heads: 1, width: 8, lengths: [][2]int{{3, 19}}, sharpen: -1})
	add("sharp", 0, attentionCase{heads: 1, width: 16, lengths: [][2]int{{19, 19}}, causal: true, sharpen: 60})
	batch := attentionCase{heads: modelHeads, width: modelWidth / modelHeads, lengths: sentences(batchRows/20, 15, 25, true)}
	add("batch_cross", realistic, batch)
	batch.lengths, batch.causal = sentences(batchRows/20, 15, 25, false), true
	add("batch_causal", realistic, batch)
}

// An attentionPass is the operands of attention_forward.
type attentionPass struct {
	attentionCase
	spans, q, k, v, out, lse *operand
	longest                  int
}

func (f *attentionPass) arguments() native.Attention {
	return native.Attention{
		Spans: f.spans.matrix(), Q: f.q.matrix(), K: f.k.matrix(), V: f.v.matrix(), Out: f.out.matrix(), LSE: f.lse.matrix(),
		Heads: f.heads, Longest: f.longest, Causal: f.causal,
	}
}

func (f *attentionPass) span(s int) (queryStart, queries, keyStart, keys int) {
	row := f.spans.row(s)
	return int(row[0]), int(row[1]), int(row[2]), int(row[3])
}

// glances calls visit for each query row and head; the glance's keys begin at row keyStart.
func (f *attentionPass) glances(visit func(i, column, keyStart int, g glance)) {
	for s := range f.spans.rows {
		queryStart, queries, keyStart, n := f.span(s)
		for column := 0; column < f.q.cols; column += f.width {
			var keys, values [][]float64
			for j := keyStart; j < keyStart+n; j++ {
				keys, values = append(keys, f.k.row(j)[column:][:f.width]), append(values, f.v.row(j)[column:][:f.width])
			}
			for i := range queries {
				seen := n
				if f.causal {
					seen = min(n, i+1)
				}
				visit(queryStart+i, column, keyStart, attend(f.q.kind, f.q.row(queryStart + i)[column:][:f.width], keys[:seen], values[:seen]))
			}
		}
	}
}

func (c attentionCase) forward(p *problem) *attentionPass {
	f := &attentionPass{attentionCase: c}
	gap, d := 0, c.heads*c.width
	if c.scattered {
		gap = 1
	}
	m, n := gap, 2*gap
	var spans [][4]int
	for _, l := range c.lengths {
		spans = append(spans, [4]int{m, l[0], n, l[1]})
		m, n, f.longest = m+l[0]+gap, n+l[1]+gap, max(f.longest, l[0], l[1])
		p.flops += 4 * float64(l[0]*l[1]*d) // hidden keys count too
	}
	if c.scattered {
		slices.Reverse(spans)
	}
	f.spans = p.given("spans", native.I32, len(spans), 4, func(i, j int) float64 { return float64(spans[i][j]) })
	// Rows in no span hold NaN.
	packed := func(name string, rows, side int, sd float64) *operand {
		x := p.given(name, p.t, rows, d, func(int, int) float64 { return math.NaN() })
		for _, s := range spans {
			for at := s[side] * d; at < (s[side]+s[side+1])*d; at++ {
				x.set(at/d, at%d, sd*p.random.NormFloat64())
			}
		}
		return x
	}
	f.q, f.k, f.v = packed("q", m, 0, 1+c.sharpen), packed("k", n, 2, 1), packed("v", n, 2, 1)
	f.out = p.output("out", p.t, m, d)
	if !c.noLSE {
		f.lse = p.output("lse", native.F32, m, c.heads)
	}
	p.run = func(s *native.Stream) { s.AttentionForward(f.arguments()) }
	p.reference = func() {
		f.glances(func(i, column, _ int, g glance) {
			g.expect(f.out, i, column)
			f.lse.expect(i, column/c.width, g.lse, g.lseSlack)
		})
	}
	return f
}

// A tally sums the terms of a gradient, and their slack.
type tally struct {
	*operand
	sum, slack []float64
}

func newTally(x *operand) tally {
	return tally{x, make([]float64, x.rows*x.cols), make([]float64, x.rows*x.cols)}
}

// add adds x times a factor, which has the given slack, from [i][column] on.
func (t tally) add(i, column int, factor, slack float64, x []float64) {
	for c, value := range x {
		t.sum[i*t.cols+column+c] += factor * value
		t.slack[i*t.cols+column+c] += (slack + 1e-37) * math.Abs(value)
	}
}

func (t tally) expectRows(first, rows int) {
	for at := first * t.cols; at < (first+rows)*t.cols; at++ {
		t.expect(at/t.cols, at%t.cols, t.sum[at], t.slack[at])
	}
}

func (c attentionCase) backward(p *problem) {
	f := c.forward(p)
	forwardReference := p.reference
	p.prepare, p.flops = p.run, 2.5*p.flops
	m, n, d := f.q.rows, f.k.rows, f.q.cols
	dOut := p.input("d_out", p.t, m, d)
	dq, dk, dv := p.output("dq", p.t, m, d), p.output("dk", p.t, n, d), p.output("dv", p.t, n, d)
	p.run = func(s *native.Stream) {
		s.AttentionBackward(f.arguments(), native.AttentionGradients{Out: dOut.matrix(), Q: dq.matrix(), K: dk.matrix(), V: dv.matrix()})
	}
	p.reference = func() {
		forwardReference()
		q, k, v, scale := newTally(dq), newTally(dk), newTally(dv), 1/math.Sqrt(float64(c.width))
		f.glances(func(i, column, keyStart int, g glance) {
			given := dOut.row(i)[column:][:c.width]
			// A device may take this mean from the stored out, and round a score's gradient to the working type.
			mean := dot(given, g.out)
			meanSlack := g.slack*dotSizes(given, g.size) + rounding(p.t)*dotSizes(given, g.out)
			for j, probability := range g.p {
				ds := scale * probability * (dot(given, g.values[j]) - mean)
				slack := math.Abs(ds)*(g.slack+rounding(p.t)) +
					scale*probability*(meanSlack+sumSlack(c.width, dotSizes(given, g.values[j])))
				q.add(i, column, ds, slack, g.keys[j])
				k.add(keyStart+j, column, ds, slack, f.q.row(i)[column:][:c.width])
				v.add(keyStart+j, column, probability, probability*g.slack, given)
			}
		})
		for s := range f.spans.rows {
			queryStart, queries, keyStart, keys := f.span(s)
			q.expectRows(queryStart, queries)
			k.expectRows(keyStart, keys)
			v.expectRows(keyStart, keys)
		}
	}
	loss := func() (total float64) {
		f.glances(func(i, column, _ int, g glance) { total += dot(g.out, dOut.row(i)[column:]) })
		return total
	}
	p.differentiate(dq, f.q, false, loss)
	p.differentiate(dk, f.k, false, loss)
	p.differentiate(dv, f.v, false, loss)
}

// A decodingStep is a case of cached_attention.
type decodingStep struct {
	m, heads, width int
	first, last     int // the range of positions
	beam            int // neighbours that are at one position, and share slots of their past
}

func cachedAttentionCases() {
	add := func(name string, traits trait, c decodingStep) { register("cached_attention", name, traits, c.build) }
	add("no_rows", 0, decodingStep{0, 1, 8, 0, 3, 1})
	add("first_step", 0, decodingStep{3, 2, 8, 0, 0, 1})
	add("shared_past", quick, decodingStep{9, 3, 24, 2, 17, 3})
	add("every_position", 0, decodingStep{35, 1, 16, 0, 34, 1})
	add("many_heads", 0, decodingStep{4, 9, 64, 15, 17, 2})
	add("widest_head", 0, decodingStep{2, 2, native.MaxHeadWidth, 4, 4, 2})
	add("long", 0, decodingStep{2, 1, 8, 256, 300, 1})
	add("beam", realistic, decodingStep{beamRows, modelHeads, modelWidth / modelHeads, 5, 24, 4})
}

func (c decodingStep) build(p *problem) {
	d, longest := c.heads*c.width, c.last+1
	position := func(i int) int { return c.last - i/c.beam%(longest-c.first) }
	tokens, slots := p.tokens(c.m, 1, 1), p.random.Perm(c.m*longest)
	for i := range c.m {
		tokens.set(i, tokenPosition, float64(position(i)))
	}
	// Slots that hold no past are NaN, and a history's unused end is -1.
	cache := p.given("cache", p.t, len(slots), 2*d, func(int, int) float64 { return math.NaN() })
	p.bytes = 0
	history := p.given("history", native.I32, c.m, longest, func(i, t int) float64 {
		if t > position(i) {
			return -1
		}
		p.bytes += float64(2 * d * p.t.Size())
		if t == position(i) {
			return float64(slots[i*longest+t])
		}
		slot := slots[(i-i%c.beam+p.random.IntN(c.beam))*longest+t]
		for j := range 2 * d {
			cache.set(slot, j, p.random.NormFloat64())
		}
		return float64(slot)
	})
	q, k, v, out := p.input("q", p.t, c.m, d), p.input("k", p.t, c.m, d), p.input("v", p.t, c.m, d), p.output("out", p.t, c.m, d)
	p.run = func(s *native.Stream) {
		s.CachedAttention(native.CachedAttention{
			Tokens: tokens.matrix(), History: history.matrix(), Q: q.matrix(), K: k.matrix(), V: v.matrix(),
			Out: out.matrix(), Cache: cache.matrix(), Heads: c.heads,
		})
	}
	p.reference = func() {
		for i := range c.m {
			var entries [][]float64
			for _, slot := range history.row(i)[:position(i)] {
				entries = append(entries, cache.row(int(slot)))
			}
			entries = append(entries, slices.Concat(k.row(i), v.row(i)))
			for j, x := range entries[position(i)] {
				cache.expectExactly(int(history.at(i, position(i))), j, x)
			}
			for column := 0; column < d; column += c.width {
				var keys, values [][]float64
				for _, entry := range entries {
					keys, values = append(keys, entry[column:][:c.width]), append(values, entry[d+column:][:c.width])
				}
				attend(p.t, q.row(i)[column:][:c.width], keys, values).expect(out, i, column)
			}
		}
	}
}
