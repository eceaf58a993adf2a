package conformance

import (
	"cmp"
	"fmt"
	"math"

	"github.com/godali/godali/native"
)

// A product is a case of matmul.
type product struct {
	m, k, n                        int
	ta, tb, wide                   bool // wide: c is F32 whatever the working type
	addend, accumulate, bias, gate bool
	relu, constant, gram           bool // gram: b is a
	gradient                       bool // c is a gradient, to be checked as one
	set, int8s                     bool // b is made by set_constant
	rounded                        bool // the bias comes as BF16 too
	alpha, beta                    float32
	// a and b replace the random element x, at place k in row or column `lane` of A or B.
	a, b func(lane, k int, x float64) float64
}

func matmulCases() {
	add := func(name string, traits trait, c product) { register("matmul", name, traits|products, c.build) }
	for _, ta := range []bool{false, true} {
		for _, tb := range []bool{false, true} {
			for _, s := range [][3]int{{1, 1, 1}, {1, 40, 33}, {7, 13, 1}, {6, 1, 9}, {16, 16, 16}, {11, 255, 17}, {37, 275, 35}, {67, 33, 261}} {
				c := product{m: s[0], k: s[1], n: s[2], ta: ta, tb: tb}
				var traits trait
				if c.m == 37 {
					traits = quick
				}
				add(c.shape(), traits, c)
			}
			c := product{m: 21, k: 300, n: 70, ta: ta, tb: tb, constant: true, bias: true}
			add("constant_b_"+c.shape(), 0, c)
		}
	}
	add("no_rows", 0, product{k: 8, n: 8, bias: true})
	add("no_columns", 0, product{m: 8, k: 8})
	add("tall", 0, product{m: 401, k: 18, n: 19, bias: true})
	add("flat", 0, product{m: 3, k: 18, n: 1700, tb: true, bias: true})
	add("uneven_split", 0, product{m: 8, k: 3*4096 + 1, n: 16})
	add("rounded_bias", quick, product{m: 21, k: 32, n: 45, tb: true, bias: true, rounded: true})
	add("layer", quick, product{m: 21, k: 32, n: 48, tb: true, bias: true})
	add("layer_relu", quick, product{m: 21, k: 32, n: 48, tb: true, bias: true, relu: true})
	add("layer_relu_to_fp32", onlyBF16, product{m: 21, k: 32, n: 48, tb: true, bias: true, relu: true, wide: true})
	add("layer_one_row", 0, product{m: 1, k: 32, n: 48, tb: true, bias: true})
	add("layer_no_bias", 0, product{m: 21, k: 32, n: 48, relu: true})
	add("layer_gradient", quick, product{m: 48, k: 21, n: 32, ta: true, wide: true, accumulate: true})
	add("gram", 0, product{m: 19, k: 45, n: 19, tb: true, gram: true})
	add("gram_of_rows", 0, product{m: 150, k: 270, n: 150, tb: true, gram: true})
	add("gram_of_columns", 0, product{m: 133, k: 40, n: 133, ta: true, gram: true, wide: true, alpha: 0.7})
	add("two_large_elements", 0, product{m: 5, k: 16, n: 5, a: peaks(0, 2), b: peaks(2, 0)})
	add("gradient_by_input", 0, product{m: 9, k: 21, n: 17, gate: true, gradient: true})
	add("gradient_by_weights", 0, product{m: 9, k: 21, n: 17, ta: true, wide: true, accumulate: true, gradient: true})
	for _, e := range []struct {
		name string
		product
	}{
		{"bias", product{bias: true}},
		{"relu", product{relu: true}},
		{"bias_relu", product{bias: true, relu: true}},
		{"alpha", product{alpha: -0.37}},
		{"addend", product{addend: true}},
		{"accumulate", product{accumulate: true}},
		{"accumulate_beta", product{accumulate: true, beta: 0.6}},
		{"accumulate_bias_relu", product{accumulate: true, bias: true, relu: true}},
		{"gate", product{gate: true}},
		{"everything", product{addend: true, bias: true, relu: true, gate: true, constant: true, alpha: 1.7, beta: -0.3}},
	} {
		c := e.product
		c.m, c.k, c.n = 13, 24, 43
		var traits trait
		if c.bias && c.relu {
			traits = quick
		}
		add(e.name, traits, c)
		c.wide = true
		add(e.name+"_to_fp32", onlyBF16, c)
	}

	add("projection", realistic, product{m: batchRows, k: modelWidth, n: modelWidth, tb: true, bias: true})
	add("hidden", realistic, product{m: batchRows, k: modelWidth, n: hiddenWidth, tb: true, bias: true, relu: true})
	add("hidden_out", realistic, product{m: batchRows, k: hiddenWidth, n: modelWidth, tb: true, bias: true})
	add("hidden_gradient", realistic, product{m: batchRows, k: modelWidth, n: hiddenWidth, gate: true})
	add("weight_gradient", realistic, product{m: hiddenWidth, k: batchRows, n: modelWidth, ta: true, wide: true, accumulate: true})
	add("logits", realistic, product{m: logitRows, k: modelWidth, n: vocabulary, tb: true})
	add("logits_gradient", realistic, product{m: logitRows, k: vocabulary, n: modelWidth})
	add("decoding_logits", realistic, product{m: beamRows, k: modelWidth, n: vocabulary, tb: true, wide: true, constant: true})
	setConstantCases()
}

// peaks gives one place nearly all of a vector's length, and another most of the rest.
func peaks(first, second int) func(lane, k int, x float64) float64 {
	return func(_, k int, x float64) float64 { return map[int]float64{first: 1, second: 0.25}[k] + x/256 }
}

// setConstantCases check, and time, a product with the constant.
func setConstantCases() {
	add := func(name string, traits trait, c product) {
		c.tb, c.constant, c.set = true, true, true
		register("set_constant", name, traits|products, c.build)
		c.int8s = true
		register("set_constant", name+"_int8", traits|int8s, c.build)
	}
	for m := 1; m <= 7; m++ {
		add(fmt.Sprint("rows_", m), 0, product{m: m, k: 24, n: 70, bias: m%2 == 0, relu: m%3 == 0, wide: m > 4})
	}
	add("decoding_logits", realistic, product{m: beamRows, k: modelWidth, n: vocabulary, wide: true})
	add("one_sentence", realistic, product{m: 5, k: modelWidth, n: hiddenWidth, bias: true, relu: true})
	add("one_element", 0, product{m: 1, k: 1, n: 1})
	add("no_columns", 0, product{m: 8, k: 8})
	add("odd", quick, product{m: 13, k: 37, n: 131, bias: true, relu: true})
	add("blocks_and_parts", 0, product{m: 83, k: 4098, n: 65})
	add("everything", 0, product{m: 13, k: 24, n: 67, addend: true, bias: true, relu: true, gate: true, alpha: 1.7, beta: -0.3})
	add("accumulate", 0, product{m: 13, k: 24, n: 67, accumulate: true})
	extreme := func(lane, _ int, _ float64) float64 { return float64(lane%3 - 1) } // saturates 16-bit sums, if anything does
	add("extremes", 0, product{m: 6, k: 512, n: 64, wide: true, a: extreme, b: extreme})
	add("nan", 0, product{m: 6, k: 40, n: 64, a: func(lane, k int, x float64) float64 {
		if lane == 1 && k == 33 {
			return math.NaN()
		}
		return x
	}})
}

// hardMatmulCases strain products that go through scaled integers.
func hardMatmulCases() {
	type change = func(lane, k int, x float64) float64
	times := func(factor float64) change { return func(_, _ int, x float64) float64 { return factor * x } }
	constant := func(lane, _ int, _ float64) float64 { return float64(2*lane-17) * 0.37 }
	spike := func(size, rest float64) change {
		return func(lane, k int, x float64) float64 {
			if k == lane%3*128 {
				return math.Copysign(size, x)
			}
			return rest * x
		}
	}
	poison := func(value float64) change {
		return func(lane, k int, x float64) float64 {
			if lane%16 == 1 && k == 16*lane {
				return value
			}
			return x
		}
	}
	byLane := func(lane, _ int, x float64) float64 { return math.Ldexp(x, 4*lane-36) }
	byRun := func(_, k int, x float64) float64 { return math.Ldexp(x, 12*(k/256)) }
	againstRun := func(_, k int, x float64) float64 { return math.Ldexp(x, -12*(k/256)) }
	for _, e := range []struct {
		name string
		k    int
		a, b change
	}{
		{"constant_rows", 512, constant, constant}, // parallel vectors: the largest integer sums
		{"one_huge_element", 300, spike(1e4, 1), spike(1e4, 1)},
		{"one_element_only", 300, spike(3, 0), spike(5, 0)}, // the largest integers
		{"zeros", 300, times(0), nil},
		{"tiny", 300, times(1e-14), times(1e-14)},
		{"vanishing", 300, times(1e-25), nil},
		{"large", 300, times(1e15), times(1e15)},
		{"scales_by_row", 300, byLane, byLane},
		{"scales_along_k", 700, byRun, againstRun},
		{"long", 4099, nil, nil},
		{"nan", 300, poison(math.NaN()), poison(math.NaN())},
		{"infinity", 300, poison(math.Inf(1)), poison(math.Inf(-1))},
	} {
		for i := range 4 {
			c := product{m: 18, k: e.k, n: 19, ta: i&1 != 0, tb: i&2 != 0, wide: true, a: e.a, b: e.b}
			traits := products
			if i > 0 {
				traits |= onlyBF16
			}
			register("matmul", e.name+"_"+c.shape(), traits, c.build)
		}
	}
}

func (c product) shape() string {
	letter := map[bool]string{false: "n", true: "t"}
	return fmt.Sprintf("%dx%dx%d_%s%s", c.m, c.k, c.n, letter[c.ta], letter[c.tb])
}

// factor declares A or B as `lanes` vectors of length k, and gives a function that reads one.
func (p *problem) factor(name string, lanes, k int, byRows bool, change func(lane, k int, x float64) float64) (*operand, func(int) []float64) {
	value := func(lane, k int) float64 {
		if change == nil {
			return p.random.NormFloat64()
		}
		return change(lane, k, p.random.NormFloat64())
	}
	if byRows {
		x := p.given(name, p.t, lanes, k, value)
		return x, x.row
	}
	x := p.given(name, p.t, k, lanes, func(i, j int) float64 { return value(j, i) })
	return x, func(lane int) []float64 {
		column := make([]float64, k)
		for i := range column {
			column[i] = x.at(i, lane)
		}
		return column
	}
}

func (c product) build(p *problem) {
	a, aRow := p.factor("a", c.m, c.k, !c.ta, c.a)
	b, bColumn := a, aRow
	if !c.gram {
		b, bColumn = p.factor("b", c.n, c.k, c.tb, c.b)
	}
	t := p.t
	if c.wide {
		t = native.F32
	}
	var out, addend, bias, roundedBias, gate *operand
	if c.accumulate {
		out = p.updated(p.input("c", t, c.m, c.n))
		addend = out
	} else {
		out = p.output("c", t, c.m, c.n)
	}
	if c.addend {
		addend = p.input("addend", t, c.m, c.n)
	}
	if c.bias {
		bias = p.input("bias", native.F32, 1, c.n)
	}
	if c.rounded {
		roundedBias = p.given("rounded bias", native.BF16, 1, c.n, bias.at)
	}
	if c.gate {
		gate = p.given("gate", t, c.m, c.n, func(int, int) float64 { return float64(p.random.IntN(4)-1) / 64 })
	}
	if c.gradient {
		// c is the gradient of the layer act(x) B' by x, given A as that of its output.
		x, least := &operand{cols: c.n, values: make([]float64, c.m*c.n)}, math.Inf(-1)
		if c.gate {
			gate.fill(func(int, int) float64 { return float64(p.random.IntN(2)) - 0.5 })
			x, least = gate, 0
		}
		p.differentiate(out, x, c.accumulate, func() (loss float64) {
			out.each(func(i, j int) { loss += max(x.at(i, j), least) * dot(aRow(i), bColumn(j)) })
			return loss
		})
	}
	p.flops = 2 * float64(c.m) * float64(c.k) * float64(c.n)
	if c.set {
		from := p.given("from", native.F32, c.n, c.k, b.at)
		b = p.input("to", p.t, c.n, c.k)
		p.prepare = func(s *native.Stream) { s.SetConstant(b.matrix(), from.matrix(), c.int8s) }
	}
	p.run = func(s *native.Stream) {
		s.MatMul(native.MatMul{
			A: a.matrix(), B: b.matrix(), C: out.matrix(), TransposeA: c.ta, TransposeB: c.tb,
			Addend: addend.matrix(), Bias: bias.matrix(), RoundedBias: roundedBias.matrix(), Gate: gate.matrix(),
			Alpha: c.alpha, Beta: c.beta, ReLU: c.relu, ConstantB: c.constant,
		})
	}
	p.reference = func() {
		alpha, beta := float64(cmp.Or(c.alpha, 1)), float64(cmp.Or(c.beta, 1))
		var levels float64
		if p.t == native.BF16 {
			levels = map[string]float64{"int16": 32_000, "int15": 16_000}[p.device.Products]
		}
		if c.set {
			b.each(b.expectAnything)
		}
		rows := make([]vector, c.m)
		for i := range rows {
			rows[i] = c.vector(aRow(i), levels)
		}
		every := int(p.flops/5e7) | 1 // a large product is checked along diagonals
		for j := range c.n {
			column := c.vector(bColumn(j), levels)
			for i, row := range rows {
				if (i+j)%every != 0 {
					out.expectAnything(i, j)
					continue
				}
				sum, slack := row.dot(column)
				want := alpha*sum + beta*addend.at(i, j) + bias.at(0, j)
				slack = math.Abs(alpha)*slack + sumSlack(3, math.Abs(beta*addend.at(i, j))+math.Abs(bias.at(0, j)))
				if t == native.BF16 && p.device.Device != "cpu" { // cuBLASLt takes a bias of c's type
					slack += roundBF16 * math.Abs(bias.at(0, j))
				}
				switch {
				case c.gate && gate.at(i, j) <= 0:
					out.expectExactly(i, j, 0)
				case c.relu:
					out.expect(i, j, max(want, 0), slack)
				case !finite(want):
					out.expectNotFinite(i, j)
				default:
					out.expect(i, j, want, slack)
				}
			}
		}
	}
}

// A vector is a row of A or a column of B. A device that multiplies integers rounds each run
// of 256 elements to multiples of 1/levels of the run's length, taken to be at least 1e-17.
type vector struct {
	values     []float64
	off, total []float64       // by runs: how far that moves an element, and the sum of the elements' sizes
	ties       map[int]float64 // by how much single elements may differ
}

func newVector(values []float64, levels float64) vector {
	v := vector{values: values}
	for from := 0; levels > 0 && from < len(values); from += 256 {
		run := values[from:min(from+256, len(values))]
		squares, total := dot(run, run)+1e-34, 0.0
		off := math.Sqrt(squares) / (2 * levels)
		for _, x := range run {
			total += math.Abs(x) + off
		}
		v.off, v.total = append(v.off, off), append(v.total, total)
	}
	return v
}

// vector is a row or column as the product sees it. In int8, an element within
// fp32's error of a tie may round either way.
func (c product) vector(values []float64, levels float64) vector {
	if !c.int8s {
		return newVector(values, levels)
	}
	unit := 1e-30
	for _, x := range values {
		unit = max(unit, math.Abs(x))
	}
	unit /= 127
	v := vector{values: make([]float64, len(values)), ties: map[int]float64{}}
	for i, x := range values {
		if v.values[i] = math.Round(x/unit) * unit; math.Abs(x-v.values[i]) > 0.49995*unit {
			v.ties[i] = unit
		}
	}
	return v
}

func (v vector) dot(w vector) (sum, slack float64) {
	var total float64
	for i, x := range v.values {
		sum += x * w.values[i]
		total += math.Abs(x * w.values[i])
	}
	// Roundings of a growing sum need not cancel.
	slack = sumSlack(len(v.values), total) + roundF32*float64(len(v.values))*math.Abs(sum)/2
	for i, unit := range v.ties {
		slack += unit * (math.Abs(w.values[i]) + w.ties[i])
	}
	for i, unit := range w.ties {
		slack += unit * math.Abs(v.values[i])
	}
	for run := range v.off {
		slack += v.off[run]*w.total[run] + w.off[run]*v.total[run]
	}
	return sum, slack
}
