package phrase

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/metric"
	"github.com/godali/godali/internal/progress"
)

// These bound the time of tuning, whatever the size of the dev set.
const (
	tuningPairs  = 1500
	tuningWords  = 20_000 // of their sources
	tuningRounds = 6
	tuningNBest  = 100
)

// sampleDev draws the pairs to tune on. There are none without a dev set.
func sampleDev(ctx context.Context, dev corpus.Pairs, seed uint64) (sample [][2]string, _ error) {
	if dev == nil {
		return nil, nil
	}
	random, seen := rand.New(rand.NewPCG(seed, 0)), 0
	for pair, err := range dev {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return nil, err
		}
		if !usable(splitLine(pair[0]), splitLine(pair[1])) {
			continue
		}
		pair = [2]string{strings.Clone(pair[0]), strings.Clone(pair[1])} // the sample would hold all the file
		if seen++; seen <= tuningPairs {
			sample = append(sample, pair)
		} else if at := random.IntN(seen); at < tuningPairs {
			sample[at] = pair
		}
	}
	if seen == 0 {
		return nil, fault.Input("the dev set has no pair to tune on: all have a side that is blank or too long")
	}
	random.Shuffle(len(sample), func(i, j int) { sample[i], sample[j] = sample[j], sample[i] })
	words := 0
	return slices.DeleteFunc(sample, func(pair [2]string) bool {
		words += len(splitLine(pair[0]))
		return words > tuningWords
	}), nil
}

// tune is minimum error rate training (Och 2003). Each round translates the dev pairs, adds their n-best lists to those
// of the earlier rounds, and finds the weights under which the best of the lists have the highest BLEU.
func (m *Model) tune(ctx context.Context, dev [][2]string, o TrainOptions) error {
	task := progress.Start(ctx, "tuning", tuningRounds+1, "rounds")
	defer task.Done()
	t := m.NewTranslator(Options{Beam: m.Beam, Threads: o.Threads})
	scorers := map[*decoder]*metric.Scorer{}
	for i := range t.decoders {
		scorer, err := metric.NewScorer(metric.Options{Lang: m.Langs[1]}, 1)
		if err != nil {
			return err
		}
		scorers[&t.decoders[i]] = scorer
	}
	lists, random := make(pool, len(dev)), rand.New(rand.NewPCG(o.Seed, 1))
	weights, scores, firsts := m.weights, []float64(nil), make([]metric.BLEU, len(dev))
	for round := 0; ; round++ {
		n := tuningNBest
		if round == tuningRounds {
			n = 1
		}
		err := t.each(ctx, len(dev), func(d *decoder, i int) {
			source, first := t.split(dev[i][0]), true
			d.weights = weights
			d.translate(ctx, dev[i][0], source, n, func(found Translation, steps []step) {
				c := candidate{features: measure(steps, int32(len(source)))}
				known := slices.ContainsFunc(lists[i], func(old candidate) bool { return old.features == c.features })
				if first || !known {
					c.bleu = scorers[d].BLEU(found.Text, dev[i][1:])
				}
				if first {
					firsts[i], first = c.bleu, false
				}
				if !known {
					lists[i] = append(lists[i], c)
				}
			})
		})
		if err != nil {
			return err
		}
		var total metric.BLEU
		for i := range firsts {
			total.Add(&firsts[i], 1)
		}
		if round == 0 || total.Score() > slices.Max(scores) {
			m.weights = weights
		}
		scores = append(scores, total.Score())
		task.Add(1)
		task.Note(fmt.Sprintf("BLEU %.2f", total.Score()))
		if round == tuningRounds {
			break
		}
		before := weights
		if weights = lists.optimise(ctx, weights, random); weights == before {
			break
		}
	}
	m.Training.TuningPairs, m.Training.TuningBLEU = len(dev), scores
	progress.Logf(ctx, "tuning on %d dev pairs took their BLEU from %.2f to %.2f", len(dev), scores[0], slices.Max(scores))
	return ctx.Err()
}
