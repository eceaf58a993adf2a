package phrase

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/godali/godali/internal/metric"
)

// A candidate is a translation of a dev sentence.
type candidate struct {
	features vector
	bleu     metric.BLEU
}

// A pool holds the candidates of each dev sentence.
type pool [][]candidate

const (
	sweeps = 2
	// reach is the longest step along a direction. The lists say little about weights far from those that made them.
	reach = 0.05
	// worthwhile is the least gain in BLEU that moves the weights.
	worthwhile = 0.01
)

// optimise climbs from some weights, along each feature's axis and as many random directions in each sweep.
func (p pool) optimise(ctx context.Context, weights vector, random *rand.Rand) vector {
	for range sweeps {
		for _, axis := range random.Perm(2 * features) {
			if ctx.Err() != nil {
				return weights
			}
			var direction vector
			for i := range direction {
				if axis >= features {
					direction[i] = float32(random.NormFloat64() / math.Sqrt(float64(features)))
				} else if i == axis {
					direction[i] = 1
				}
			}
			if step, gain := p.lineSearch(&weights, &direction, reach); gain >= worthwhile {
				for i := range weights {
					weights[i] += float32(step) * direction[i]
				}
				weights = weights.normalised()
			}
		}
	}
	return weights
}

// A line is a candidate's score as a function of the step.
type line struct{ height, slope float64 }

// A change is a step at which one candidate overtakes another.
type change struct {
	step     float64
	from, to *metric.BLEU
}

// lineSearch finds, exactly, the step within ±limit along a direction that gives the highest BLEU, and how much higher that is than
// at no step. BLEU is constant between changes: the step is the middle of the best stretch, or of the nearest of equal ones.
func (p pool) lineSearch(weights, direction *vector, limit float64) (step, gain float64) {
	var total metric.BLEU
	var changes []change
	var lines []line
	for _, list := range p {
		lines = lines[:0]
		for i := range list {
			lines = append(lines, line{list[i].features.dot(weights), list[i].features.dot(direction)})
		}
		envelope(lines, limit, func(step float64, from, to int) {
			if from < 0 {
				total.Add(&list[to].bleu, 1)
			} else {
				changes = append(changes, change{step, &list[from].bleu, &list[to].bleu})
			}
		})
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.step, b.step) })
	from, best, present := -limit, -1.0, 0.0
	for _, c := range append(changes, change{limit, new(metric.BLEU), new(metric.BLEU)}) {
		if c.step > from {
			bleu, middle := total.Score(), (from+c.step)/2
			if bleu > best || bleu == best && middle*middle < step*step {
				best, step = bleu, middle
			}
			if from <= 0 {
				present = bleu
			}
		}
		total.Add(c.from, -1)
		total.Add(c.to, 1)
		from = c.step
	}
	return step, best - present
}

// envelope visits the highest line at -limit, as coming from -1, and then each change of the highest up to limit.
func envelope(lines []line, limit float64, visit func(step float64, from, to int)) {
	top, at := 0, -limit
	for i, l := range lines {
		if l.height+at*l.slope > lines[top].height+at*lines[top].slope {
			top = i
		}
	}
	for from := -1; top >= 0; {
		visit(at, from, top)
		highest, earliest := lines[top], limit
		from, top = top, -1
		for i, l := range lines {
			if behind, faster := highest.height-l.height, l.slope-highest.slope; behind < earliest*faster && faster > 0 {
				top, earliest = i, behind/faster
			}
		}
		at = max(at, earliest)
	}
}
