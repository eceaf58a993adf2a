package align

// unit is a count of one link in a model's table.
const unit = 1 << 16

// smoothing is how many links each stem is taken to have had with stems drawn at random.
const smoothing = 10

// A model gives translation probabilities in both directions from one table of expected links:
//
//	P(t|s) = (links(s,t) + smoothing P(t)) / (links(s) + smoothing)
//
// P(t|nothing) is t's share of the tokens that are left without a link.
type model struct {
	links          index
	source, target []marginal // by stem
}

type marginal struct {
	inverse float32 // 1 / (links + smoothing)
	prior   float32 // smoothing P(stem)
	null    float32 // P(stem|nothing)
}

func newModel(text *bitext, links *table) *model {
	source, target := make([]int64, len(text.source.frequency)), make([]int64, len(text.target.frequency))
	for k, count := range links.all() {
		s, t := k.split()
		source[s] += count
		target[t] += count
	}
	return &model{newIndex(links, len(source)), marginals(&text.source, source), marginals(&text.target, target)}
}

func marginals(s *side, links []int64) []marginal {
	all := make([]marginal, len(links))
	var unlinked float64
	for id, frequency := range s.frequency {
		linked := float32(links[id]) / unit
		all[id] = marginal{
			inverse: 1 / (linked + smoothing),
			prior:   smoothing * frequency / float32(len(s.Tokens)),
			null:    max(frequency-linked, frequency/1000),
		}
		unlinked += float64(all[id].null)
	}
	for id := range all {
		all[id].null /= float32(unlinked)
	}
	return all
}

// A pairing is one thread's working memory for the pair at hand.
type pairing struct {
	source, target    []int32 // stems
	forward, backward lattice // the source emits the target; the target emits the source
}

func (p *pairing) load(text *bitext, pair int) {
	p.source, p.target = text.source.stems(p.source[:0], pair), text.target.stems(p.target[:0], pair)
}

// infer works out the posteriors of the loaded pair.
func (p *pairing) infer(m *model, w *jumps) {
	forward, backward := &p.forward, &p.backward
	forward.reset(len(p.target), len(p.source))
	backward.reset(len(p.source), len(p.target))
	for j, t := range p.target {
		forward.null[j] = m.target[t].null
	}
	for i, s := range p.source {
		from, known, row := m.source[s], m.links[s], backward.cells[i*backward.width+1:][:len(p.target)]
		backward.null[i] = from.null
		for j, t := range p.target {
			links, to := known.find(t).count*(1.0/unit), &m.target[t]
			forward.cells[j*forward.width+i+1] = (links + to.prior) * from.inverse
			row[j] = (links + from.prior) * to.inverse
		}
	}
	forward.posteriors(w)
	backward.posteriors(w)
}

// link is the probability, in each direction, that source token i and target token j are linked.
func (p *pairing) link(i, j int) (forward, backward float32) {
	return p.forward.cells[j*p.forward.width+i+1], p.backward.cells[i*p.backward.width+j+1]
}
