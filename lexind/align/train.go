package align

import (
	"context"
	"slices"

	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/resume"
)

var (
	// looseJumps let the words decide while the translation probabilities are still vague.
	looseJumps = jumps{stay: 0.1, next: 0.3, ahead: 0.2, aheadDecay: 0.75, back: 0.1, backDecay: 0.75, anywhere: 0.03}
	tightJumps = jumps{stay: 0.15, next: 0.5, ahead: 0.12, aheadDecay: 0.55, back: 0.04, backDecay: 0.7, anywhere: 0.003}

	// jumpSchedule has an entry for each round of expectation maximisation.
	jumpSchedule = []*jumps{&looseJumps, &looseJumps, &tightJumps}
)

const (
	band       = 2     // how far from the diagonal the first counts reach
	alikeCount = unit  // is added to the count of two stems that are spelled alike
	minCount   = 0.001 // a link that is less likely is not counted, which keeps the table small
	minLink    = 0.05  // the product of its two posteriors that makes a link
)

type trainer struct {
	text    *bitext
	grow    bool
	threads int
	task    *progress.Task
}

func (t *trainer) train(ctx context.Context) (*model, error) {
	const name = "alignment"
	m, rounds := new(model), int64(0)
	state := func(f *resume.File) {
		resume.Value(f, &rounds)
		resume.Slices(f, &m.links)
		resume.Slice(f, &m.source)
		resume.Slice(f, &m.target)
	}
	found, err := resume.Load(ctx, name, state)
	if found {
		progress.Logf(ctx, "resuming after round %d", rounds)
		t.task.Resume(rounds * int64(t.text.len()))
	}
	for err == nil && rounds <= int64(len(jumpSchedule)) {
		count := countDiagonal
		if rounds > 0 {
			count = func(p *pairing, counts *tally) {
				p.infer(m, jumpSchedule[rounds-1])
				countAgreed(p, counts)
			}
		}
		if m, err = t.estimate(ctx, count); err == nil {
			rounds++
			err = resume.Keep(ctx, name, state)
		}
	}
	return m, err
}

// estimate makes a model from what count adds for each pair.
func (t *trainer) estimate(ctx context.Context, count func(*pairing, *tally)) (*model, error) {
	links, err := t.text.count(ctx, t.threads, t.task, func(counts *tally) func(int) {
		var p pairing
		return func(pair int) {
			p.load(t.text, pair)
			count(&p, counts)
		}
	})
	if err != nil {
		return nil, err
	}
	alike := tally{table: links}
	for s, stem := range t.text.source.stemIDs.Words {
		if target := t.text.target.stemIDs.Find(stem); target >= 0 {
			alike.add(keyOf(int32(s), target), alikeCount)
		}
	}
	alike.flush()
	return newModel(t.text, links), nil
}

// countDiagonal shares a link for each source token among the target tokens at about its place.
func countDiagonal(p *pairing, counts *tally) {
	for i, s := range p.source {
		centre := (2*i + 1) * len(p.target) / (2 * len(p.source))
		for j := max(centre-band, 0); j < min(centre+band+1, len(p.target)); j++ {
			nearness := band + 1 - max(j-centre, centre-j)
			counts.add(keyOf(s, p.target[j]), int64(unit*nearness/((band+1)*(band+1))))
		}
	}
}

// countAgreed counts each link by the probability that both directions make it.
func countAgreed(p *pairing, counts *tally) {
	for i, s := range p.source {
		for j, t := range p.target {
			if forward, backward := p.link(i, j); forward*backward >= minCount {
				counts.add(keyOf(s, t), int64(forward*backward*unit))
			}
		}
	}
}

// decode symmetrises the links, and counts the words that either links.
func (t *trainer) decode(ctx context.Context, m *model) (*Alignment, error) {
	a := &Alignment{text: t.text, threads: t.threads, links: make([][]link, t.text.len())}
	linked, err := t.text.count(ctx, t.threads, t.task, func(linked *tally) func(int) {
		var p pairing
		var proposed grid
		var links []link
		return func(pair int) {
			p.load(t.text, pair)
			p.infer(m, &tightJumps)
			links = links[:0]
			proposed.reset(len(p.source), len(p.target))
			for i, source := range t.text.source.Sentence(pair) {
				for j, target := range t.text.target.Sentence(pair) {
					forward, backward := p.link(i, j)
					if forward*backward >= minLink {
						links = append(links, link{uint8(i), uint8(j)})
					}
					if forward > 0.5 || backward > 0.5 {
						linked.add(keyOf(source, target), 1)
						proposed.propose(i, j, forward > 0.5, backward > 0.5)
					}
				}
			}
			if t.grow {
				links = proposed.growDiagFinalAnd(links[:0])
			}
			a.links[pair] = slices.Clone(links)
		}
	})
	if err != nil {
		return nil, err
	}
	a.linked = newIndex(linked, len(t.text.source.Words))
	return a, nil
}
