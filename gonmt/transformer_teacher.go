package gonmt

import "github.com/godali/godali/native"

// A transformerTeacher reads all positions of its packed sentences at once.
type transformerTeacher struct {
	decoder   *pass
	gradients gradients

	source, target packed
	cross          []native.Span
}

func (t *transformer) planTeacher(plan *native.Buffer, n *network, rows, longest int) teacher {
	encoder := planPass(plan, n, &t.encoder, nil, rows, maxSpans(rows), longest)
	return &transformerTeacher{
		decoder:   planPass(plan, n, &t.decoder, encoder, rows, maxSpans(rows), longest),
		gradients: planGradients(plan, n, rows),
	}
}

func (t *transformerTeacher) upload(s *native.Stream, r reading) (taken int, shape any) {
	p := t.decoder
	p.dropout, p.source.dropout = r.dropout, r.dropout
	t.source.reset()
	t.target.reset()
	t.target.start = r.start
	for _, i := range r.pairs {
		source, target := r.data.pair(i)
		if max(len(t.source.tokens)+len(source), len(t.target.tokens)+len(target)) > p.tokens.Rows() {
			break
		}
		t.source.add(source, hash(r.key, uint64(i)), false)
		t.target.add(target, hash(r.key, uint64(i)), true)
		taken++
	}
	t.source.pad(p.longest)
	t.target.pad(p.longest)
	spans := roundRows(max(len(t.source.spans), len(t.target.spans)), 1)
	t.source.upload(s, p.source, spans)
	t.target.upload(s, p, spans)
	t.cross = append(t.cross[:0], t.target.spans...)
	for i, source := range t.source.spans {
		t.cross[i].KeyStart, t.cross[i].Keys = source.KeyStart, source.Keys
	}
	s.SetSpans(p.crossSpans.Top(spans), t.cross)
	return taken, [3]int{p.source.rows, p.rows, spans}
}

func (t *transformerTeacher) read(s *native.Stream) (tokens, output, dOutput native.Matrix) {
	p := t.decoder
	p.encode(s)
	p.run(s)
	return p.top(p.tokens), p.output(), p.top(t.gradients.y)
}

func (t *transformerTeacher) learn(s *native.Stream) {
	t.decoder.runBackward(s, t.gradients, t.gradients.y)
	t.decoder.source.runBackward(s, t.gradients, t.gradients.encoded)
}

// gradients are those of a pass's activations. One set serves every sublayer of both stacks in turn.
type gradients struct {
	x, y, context native.Matrix
	hidden        native.Matrix // one row, reshaped to each sublayer's width
	memory        native.Matrix
	encoded       native.Matrix // of the encoder's output
}

func planGradients(plan *native.Buffer, n *network, rows int) gradients {
	d, t := n.Width, n.working
	return gradients{
		x: plan.Matrix(native.F32, rows, d), y: plan.Matrix(t, rows, d), context: plan.Matrix(t, rows, d),
		hidden: plan.Matrix(t, 1, rows*max(3*d, n.FeedForward)), memory: plan.Matrix(t, rows, 2*d), encoded: plan.Matrix(t, rows, d),
	}
}

// runBackward adds to the weights' gradient, given that of the output. A decoder's sets g.encoded.
func (p *pass) runBackward(s *native.Stream, g gradients, dOutput native.Matrix) {
	last := len(p.sublayers)
	dx, dy, dBranch := p.top(g.x), p.top(g.y), p.top(p.branch)
	normBackward := func(i int, dy native.Matrix) {
		n := p.norm(i)
		dn := native.NormGradients{
			Y: dy, X: dx, Branch: n.Branch, Accumulate: i < last && !p.PostNorm,
			Gain: p.norms[i].gain.in(p.gradient), Shift: p.norms[i].shift.in(p.gradient),
		}
		if i < last && p.PostNorm {
			dn.Residual = dx
		}
		s.NormBackward(n, dn)
	}
	normBackward(last, p.top(dOutput))
	var dEncoded native.MatMul
	for i := last - 1; i >= 0; i-- {
		sub := p.sublayers[i]
		dHidden := g.hidden.Reshape(p.rows, sub.in.weight.rows)
		switch {
		case sub.kind == feedForward && p.Swish:
			p.backward(s, sub.out, p.inner(i), dBranch, native.MatMul{C: dHidden})
			s.SwishBackward(dHidden, p.top(p.at[i].hidden))
		case sub.kind == feedForward:
			p.backward(s, sub.out, p.inner(i), dBranch, native.MatMul{C: dHidden, Gate: p.inner(i)})
		default:
			da := native.AttentionGradients{Out: p.top(g.context)}
			da.Q, da.K, da.V = p.split(i, dHidden, g.memory)
			p.backward(s, sub.out, p.inner(i), dBranch, native.MatMul{C: da.Out})
			s.AttentionBackward(p.attention(i), da)
		}
		if sub.kind == crossAttention {
			dEncoded = native.MatMul{C: p.source.top(g.encoded), Addend: dEncoded.C}
			p.backward(s, sub.memory, p.source.output(), p.source.top(g.memory), dEncoded)
		}
		if p.PostNorm && i == 0 {
			p.backward(s, sub.in, p.top(p.at[i].y), dHidden, native.MatMul{C: dx, Addend: dx})
			break
		}
		p.backward(s, sub.in, p.top(p.at[i].y), dHidden, native.MatMul{C: dy})
		p.settle(s, sub.in.weight.offset)
		normBackward(i, dy)
	}
	p.settle(s, p.sublayers[0].in.weight.offset)
	s.EmbedBackward(p.embed(), dx, p.embedding.in(p.gradient))
}
