package gonmt

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/metric"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/native"
)

// A Score is how well a model does on a dev set.
type Score struct {
	Loss float64 `json:"loss"` // unsmoothed, in nats a token
	// BLEU is that of greedy translations. It is measured only where the recipe needs it.
	BLEU *float64 `json:"bleu,omitempty"`
}

func (s Score) String() string {
	if s.BLEU == nil {
		return fmt.Sprintf("loss %.4g", s.Loss)
	}
	return fmt.Sprintf("loss %.4g, BLEU %.1f", s.Loss, *s.BLEU)
}

// beats reports whether s is the better by ByLoss or ByBLEU. Loss settles a tie in BLEU, which is 0 for long at the start.
func (s Score) beats(other Score, by string) bool {
	if by == ByBLEU && *s.BLEU != *other.BLEU {
		return *s.BLEU > *other.BLEU
	}
	return s.Loss < other.Loss
}

// A Validation holds the scores after a step: on the dev set, and by name on those that are only watched.
type Validation struct {
	Step   int   `json:"step"`
	Tokens int64 `json:"tokens"`
	Score
	Watched map[string]Score `json:"watched,omitempty"`
}

// A devSet is pairs to validate on.
type devSet struct {
	name string
	data *dataset
	text []devText // for BLEU
}

// A devText is all the pairs of a corpus, however long.
type devText struct {
	domain string
	pairs  [][2]string
}

// readDevs reads the dev set that decides, and those that are watched.
func (t *trainer) readDevs(ctx context.Context, o TrainOptions) error {
	if len(o.devCorpora()) == 0 {
		return nil
	}
	err := t.readDev(ctx, "dev", o.devCorpora(), o.Recipe.MaxLength)
	for _, c := range o.Watch {
		if err == nil {
			err = t.readDev(ctx, c.Name, []Corpus{c}, o.Recipe.MaxLength)
		}
	}
	return err
}

// readDev joins corpora into a dev set.
func (t *trainer) readDev(ctx context.Context, name string, corpora []Corpus, maxLength int) error {
	dev := devSet{name: name, data: new(dataset)}
	for _, c := range corpora {
		text := devText{domain: c.Domain}
		for pair, err := range c.Pairs {
			if err != nil {
				return err
			}
			text.pairs = append(text.pairs, [2]string{strings.Clone(pair[0]), strings.Clone(pair[1])})
		}
		c.Pairs, dev.text = seq.Of(text.pairs...), append(dev.text, text)
		if err := dev.data.read(ctx, c, t.model, maxLength); err != nil {
			return err
		}
	}
	t.devs = append(t.devs, dev)
	return nil
}

// The weights that training keeps on the host are named by these and by the measures, whose best they are.
const (
	lastWeights   = "last"
	recentWeights = "recent." // and a place in the ring of those that are averaged
)

// measures lists what the dev sets are scored by.
func (r Recipe) measures() []string {
	if r.StopOn == ByBLEU || r.Ensemble {
		return []string{ByLoss, ByBLEU}
	}
	return []string{ByLoss}
}

// best is the place of the best validation so far.
func (t *trainer) best(by string) (best int) {
	for i, v := range t.Validations {
		if v.beats(t.Validations[best].Score, by) {
			best = i
		}
	}
	return best
}

// impatient reports whether the last Patience validations all failed to beat the best.
func (t *trainer) impatient() bool {
	return t.Recipe.Patience > 0 && len(t.Validations)-1-t.best(t.Recipe.StopOn) >= t.Recipe.Patience
}

// validationDue reports whether the weights as they stand are still to be validated.
func (t *trainer) validationDue() bool {
	return t.validated != t.Steps && (t.Steps%t.Recipe.ValidateEvery == 0 || t.spent())
}

func (t *trainer) download(device *native.Device) ([]float32, error) {
	weights := make([]float32, t.optimiser.size)
	return weights, device.Run(func(s *native.Stream) error {
		s.Floats(t.optimiser.weights, weights)
		return nil
	})
}

// validate scores the weights, and keeps them where they are the best yet or may be averaged.
// It changes nothing if it fails.
func (t *trainer) validate(ctx context.Context, device *native.Device) error {
	r := t.Recipe
	if len(t.devs) == 0 && (r.Average == 0 || t.Steps == 0) {
		t.validated = t.Steps
		return nil
	}
	weights, err := t.download(device)
	if err != nil {
		return err
	}
	if len(t.devs) > 0 {
		v, err := t.score(ctx, device, weights, fmt.Sprintf("step %d", t.Steps))
		if err != nil {
			return err
		}
		t.Validations = append(t.Validations, v)
		for _, by := range r.measures() {
			if t.best(by) == len(t.Validations)-1 {
				t.kept[by] = weights
			}
		}
		t.log.write("validation", v)
	}
	if r.Average > 0 && t.Steps > 0 {
		t.kept[recentWeights+fmt.Sprint((t.Steps-1)/r.ValidateEvery%r.Average)] = weights
	}
	t.validated = t.Steps
	return nil
}

// score measures the weights, which are also those on the device, on every dev set.
func (t *trainer) score(ctx context.Context, device *native.Device, weights []float32, label string) (Validation, error) {
	v, report := Validation{Step: t.Steps, Tokens: t.Tokens}, []string(nil)
	var model *Model
	if slices.Contains(t.Recipe.measures(), ByBLEU) && finite(weights) {
		f := *t.model
		f.weights, f.Domain = weights, "" // each dev corpus has its own tag, or none
		var err error
		if model, err = loadFolder(device, &f, t.optimiser.working); err != nil {
			return v, err
		}
		defer model.Close()
	}
	for i, dev := range t.devs {
		score, err := t.scoreOn(ctx, device, dev, model)
		if err != nil {
			return v, err
		}
		report = append(report, dev.name+" "+score.String())
		if i == 0 {
			v.Score, v.Watched = score, map[string]Score{}
		} else {
			v.Watched[dev.name] = score
		}
	}
	progress.Logf(ctx, "%s: %s", label, strings.Join(report, "; "))
	return v, nil
}

// scoreOn takes BLEU from model. Without one, as for weights that are not finite, it is 0.
func (t *trainer) scoreOn(ctx context.Context, device *native.Device, dev devSet, model *Model) (score Score, err error) {
	err = device.Run(func(s *native.Stream) error {
		t.objective.run(s, dev.data, dev.data.all(), lesson{})
		_, score.Loss = t.objective.takeTotals(s)
		return nil
	})
	score.Loss = jsonNumber(score.Loss / float64(dev.data.tokens[targetSide]))
	if slices.Contains(t.Recipe.measures(), ByBLEU) {
		score.BLEU = new(float64)
	}
	if err != nil || model == nil {
		return score, err
	}
	var translations, references []string
	for _, text := range dev.text {
		for line, err := range model.Translate(ctx, corpus.Side(seq.Of(text.pairs...), sourceSide), TranslateOptions{Beam: 1, Domain: text.domain}) {
			if err != nil {
				return score, err
			}
			translations = append(translations, line)
		}
		for _, pair := range text.pairs {
			references = append(references, pair[targetSide])
		}
	}
	result, err := metric.Corpus(metric.Options{Lang: t.model.Langs[targetSide]}, translations, references)
	*score.BLEU = result.BLEU
	return score, err
}

// jsonNumber turns NaN and infinity, which JSON lacks, into the largest float32.
func jsonNumber(x float64) float64 {
	if x < math.MaxFloat32 {
		return x
	}
	return math.MaxFloat32
}
