package metric

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// Samples is how many test sets the bootstrap draws.
const Samples = 1000

// Both holds a figure for each metric.
type Both[T any] struct {
	BLEU T `json:"bleu"`
	ChrF T `json:"chrf"`
}

// Interval describes a score's bootstrap samples: their mean, and the range of the middle 95%.
type Interval struct {
	Mean   float64 `json:"mean"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	Margin float64 `json:"margin"` // half the range, which is printed after ±
}

// System holds the scores of one system's translations, on the test set and on each bootstrap sample of it.
type System struct {
	Result
	samples Both[[]float64]
}

// Gather is Stream followed by the bootstrap (Koehn 2004). The draws depend only on the seed and
// the number of sentences, so a system is resampled once, however many it is compared with.
func Gather(ctx context.Context, opts Options, seed uint64, hyps Text, refs ...Text) (*System, error) {
	var sentences []Stats
	result, err := stream(ctx, opts, hyps, refs, func(s Stats) { sentences = append(sentences, s) })
	if err != nil {
		return nil, err
	}
	s := &System{Result: result}
	for _, signature := range []*string{&s.BLEUSignature, &s.ChrFSignature} {
		*signature = strings.Replace(*signature, "|", fmt.Sprintf("|bs:%d|seed:%d|", Samples, seed), 1)
	}
	rng := rand.New(rand.NewPCG(seed, 0))
	for range Samples {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		var total Stats
		for range sentences {
			total.add(&sentences[rng.IntN(len(sentences))])
		}
		s.samples.BLEU = append(s.samples.BLEU, total.bleu.score())
		s.samples.ChrF = append(s.samples.ChrF, total.chrf.score())
	}
	return s, nil
}

// Interval returns the 95% confidence intervals.
func (s *System) Interval() Both[Interval] {
	return Both[Interval]{interval(s.samples.BLEU), interval(s.samples.ChrF)}
}

func interval(scores []float64) Interval {
	sorted := slices.Sorted(slices.Values(scores))
	low, high := sorted[Samples/40], sorted[Samples-1-Samples/40]
	return Interval{Mean: mean(scores), Low: low, High: high, Margin: (high - low) / 2}
}

// Paired returns the p-values of the paired bootstrap, which are low where s is surely better or
// surely worse than the baseline. Both must be gathered with the same options, seed and references.
func (s *System) Paired(baseline *System) (Both[float64], error) {
	if s.Sentences != baseline.Sentences || s.BLEUSignature != baseline.BLEUSignature {
		return Both[float64]{}, errors.New("the paired bootstrap needs two systems scored on one test set, with the same settings and seed")
	}
	return Both[float64]{
		pValue(s.BLEU-baseline.BLEU, s.samples.BLEU, baseline.samples.BLEU),
		pValue(s.ChrF-baseline.ChrF, s.samples.ChrF, baseline.samples.ChrF),
	}, nil
}

// pValue is the share of samples whose absolute difference, less the mean of those, reaches the observed one.
// sacreBLEU counts only those that exceed it, and so finds a system to differ from itself.
func pValue(observed float64, a, b []float64) float64 {
	differences := make([]float64, Samples)
	for i := range differences {
		differences[i] = math.Abs(a[i] - b[i])
	}
	centre, count := mean(differences), 0
	for _, d := range differences {
		if d-centre >= math.Abs(observed) {
			count++
		}
	}
	return float64(count+1) / (Samples + 1)
}

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}
