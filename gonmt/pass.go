package gonmt

import "github.com/godali/godali/native"

const normEpsilon = 1e-5

// activations are what one sublayer, with the norm before it, computes from its rows.
type activations struct {
	x       native.Matrix // the residual stream, F32
	stats   native.Matrix
	y       native.Matrix // x normalised
	hidden  native.Matrix // in(y)
	memory  native.Matrix // cross-attention's keys and values
	context native.Matrix // attention's output, or the swish of hidden
	lse     native.Matrix
	cache   native.Matrix // of self-attention, where the pass takes one decoding step at a time
}

// A pass runs a stack over packed sentences. Its matrices are planned for the largest batch,
// and each run uses their top rows.
type pass struct {
	*network
	*stack
	source  *pass // the encoder's, in a decoder's
	longest int
	dropout float32

	tokens, selfSpans, crossSpans native.Matrix
	history                       native.Matrix // of the current decoding step
	rows, spans                   int           // in use

	at     []activations // one for each norm
	branch native.Matrix // a sublayer's output, or its gradient
}

// planPass reserves a pass of up to that many rows and spans. Only for a backward pass does each
// sublayer need memory of its own.
func planPass(plan *native.Buffer, n *network, st *stack, source *pass, rows, spans, longest int) *pass {
	p := &pass{network: n, stack: st, source: source, longest: longest, at: make([]activations, len(st.norms))}
	d, t, keep := n.Width, n.working, !n.gradient.Absent()
	p.tokens = plan.Matrix(native.I32, rows, 4)
	p.selfSpans, p.crossSpans = plan.Matrix(native.I32, spans, 4), plan.Matrix(native.I32, spans, 4)
	p.branch = plan.Matrix(t, rows, d)
	shared := map[sublayerKind]activations{}
	for i := range p.at {
		a := &p.at[i]
		if keep || i == 0 {
			a.x, a.stats, a.y = plan.Matrix(native.F32, rows, d), plan.Matrix(native.F32, rows, 2), plan.Matrix(t, rows, d)
		} else {
			a.x, a.stats, a.y = p.at[0].x, p.at[0].stats, p.at[0].y
		}
		if i == len(st.sublayers) {
			break
		}
		sub := st.sublayers[i]
		own, found := shared[sub.kind]
		if keep || !found {
			own.hidden = plan.Matrix(t, rows, sub.in.weight.rows)
			switch {
			case sub.kind != feedForward:
				if own.context = plan.Matrix(t, rows, d); keep {
					own.lse = plan.Matrix(native.F32, rows, n.Heads)
				}
			case n.Swish && keep:
				own.context = plan.Matrix(t, rows, n.FeedForward)
			default:
				own.context = own.hidden
			}
			shared[sub.kind] = own
		}
		a.hidden, a.context, a.lse = own.hidden, own.context, own.lse
		if sub.kind == crossAttention {
			a.memory = plan.Matrix(t, source.tokens.Rows(), 2*d)
		}
	}
	return p
}

func (p *pass) top(m native.Matrix) native.Matrix { return m.Top(p.rows) }

// output is the stack's result.
func (p *pass) output() native.Matrix { return p.top(p.at[len(p.at)-1].y) }

func (p *pass) dropoutAt(i int) native.Dropout {
	return native.Dropout{Tokens: p.top(p.tokens), Rate: p.dropout, Site: p.firstSite + uint32(i)}
}

func (p *pass) embed() native.Embed {
	return native.Embed{
		Tokens: p.top(p.tokens), Table: p.embedding.in(p.weights), Positions: p.positions,
		X: p.top(p.at[0].x), Dropout: p.dropoutAt(0), Scale: float32(p.embeddingScale()),
	}
}

// norm describes norm i, which first adds the branch of the sublayer before it.
func (p *pass) norm(i int) native.Norm {
	a := p.at[i]
	n := native.Norm{
		X: p.top(a.x), Y: p.top(a.y), Stats: p.top(a.stats), Epsilon: normEpsilon,
		Gain: p.norms[i].gain.in(p.weights), Shift: p.norms[i].shift.in(p.weights),
	}
	if i > 0 {
		n.X, n.Branch, n.Sum, n.Dropout = p.top(p.at[i-1].x), p.top(p.branch), n.X, p.dropoutAt(i)
	}
	if p.PostNorm { // the stream runs through the first x, which has no norm that would need it kept
		n.X, n.Residual = p.top(p.at[0].x), p.top(p.at[0].x)
	}
	return n
}

// normalise sets the input of sublayer i.
func (p *pass) normalise(s *native.Stream, i int) {
	if p.PostNorm && i == 0 {
		s.Convert(p.top(p.at[0].y), p.top(p.at[0].x))
	} else {
		s.NormForward(p.norm(i))
	}
}

// split finds the queries, keys and values of attention sublayer i, or their gradients.
func (p *pass) split(i int, hidden, memory native.Matrix) (q, k, v native.Matrix) {
	d := p.Width
	hidden = p.top(hidden)
	if p.sublayers[i].kind == crossAttention {
		memory = p.source.top(memory)
	} else {
		memory = hidden.ColRange(d, 3*d)
	}
	return hidden.ColRange(0, d), memory.ColRange(0, d), memory.ColRange(d, 2*d)
}

func (p *pass) attention(i int) native.Attention {
	a := p.at[i]
	at := native.Attention{
		Spans: p.crossSpans.Top(p.spans), Out: p.top(a.context), LSE: p.top(a.lse), Heads: p.Heads, Longest: p.longest,
	}
	if p.sublayers[i].kind == selfAttention {
		at.Spans, at.Causal = p.selfSpans.Top(p.spans), p.causal
	}
	at.Q, at.K, at.V = p.split(i, a.hidden, a.memory)
	return at
}

// inner is the input of sublayer i's last linear layer.
func (p *pass) inner(i int) native.Matrix { return p.top(p.at[i].context) }

// encode runs the encoder, and gives each cross-attention of p its keys and values.
func (p *pass) encode(s *native.Stream) {
	p.source.run(s)
	for i, sub := range p.sublayers {
		if sub.kind == crossAttention {
			p.forward(s, sub.memory, p.source.output(), p.source.top(p.at[i].memory), false)
		}
	}
}

// run is the forward pass. A decoder's comes after encode.
func (p *pass) run(s *native.Stream) {
	s.EmbedForward(p.embed())
	for i, sub := range p.sublayers {
		a := p.at[i]
		p.normalise(s, i)
		p.forward(s, sub.in, p.top(a.y), p.top(a.hidden), sub.kind == feedForward && !p.Swish)
		switch {
		case !a.cache.Absent():
			q, k, v := p.split(i, a.hidden, a.memory)
			s.CachedAttention(native.CachedAttention{
				Tokens: p.top(p.tokens), History: p.history, Q: q, K: k, V: v, Out: p.top(a.context), Cache: a.cache, Heads: p.Heads,
			})
		case sub.kind != feedForward:
			s.AttentionForward(p.attention(i))
		case p.Swish:
			s.SwishForward(p.inner(i), p.top(a.hidden))
		}
		p.forward(s, sub.out, p.inner(i), p.top(p.branch), false)
	}
	s.NormForward(p.norm(len(p.sublayers)))
}
