package embed

import (
	"cmp"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/native"
)

// Options shape the model and its training. A field that is 0 takes its value from [Defaults].
type Options struct {
	Dim       int `json:"dim"`
	Window    int `json:"window"`    // each centre draws its reach to either side from 1 to Window
	Negatives int `json:"negatives"` // for each context
	Epochs    int `json:"epochs"`
	MinCount  int `json:"min_count"` // rarer words are left out
	// MinN and MaxN are the lengths of the character n-grams of "<word>". A negative MaxN means none.
	MinN int `json:"min_n"`
	MaxN int `json:"max_n"`
	// Subsample thins out frequent words: a word with share f of the text is kept with
	// probability sqrt(Subsample/f) + Subsample/f. 1 keeps every word.
	Subsample float64 `json:"subsample"`
	Rate      float64 `json:"rate"` // of the first step; it falls linearly to 0
	Seed      uint64  `json:"seed"` // 0 is a seed like any other
}

// Defaults are the settings that suit lexicon induction from a few million words.
func Defaults() Options {
	return Options{Dim: 160, Window: 5, Negatives: 20, Epochs: 8, MinCount: 2, MinN: 3, MaxN: 6, Subsample: 1e-3, Rate: 0.12}
}

func (o Options) withDefaults() Options {
	d := Defaults()
	return Options{
		Dim: cmp.Or(o.Dim, d.Dim), Window: cmp.Or(o.Window, d.Window), Negatives: cmp.Or(o.Negatives, d.Negatives),
		Epochs: cmp.Or(o.Epochs, d.Epochs), MinCount: cmp.Or(o.MinCount, d.MinCount),
		MinN: cmp.Or(o.MinN, d.MinN), MaxN: cmp.Or(o.MaxN, d.MaxN),
		Subsample: cmp.Or(o.Subsample, d.Subsample), Rate: cmp.Or(o.Rate, d.Rate), Seed: o.Seed,
	}
}

// draws is how many negatives a group of centres shares; together they weigh as much as Negatives
// for each context. Sharing fewer makes the gradients of rare words noisy.
func (o Options) draws() int { return max(o.Negatives, 32) }

// Check reports a setting that is out of range, as Train does before it reads any text.
func (o Options) Check() error {
	o = o.withDefaults()
	for _, f := range []struct {
		name       string
		value, max int
	}{
		{"dimensions", o.Dim, 4096},
		{"window", o.Window, native.MaxSkipgramWindow},
		{"negatives", o.Negatives, 256},
		{"epochs", o.Epochs, 100_000},
		{"minimum count", o.MinCount, 1 << 30},
		{"shortest n-gram", o.MinN, 16},
		{"longest n-gram", max(o.MaxN, 1), 16},
	} {
		if f.value < 1 || f.value > f.max {
			return fault.Input("%s: %d is not between 1 and %d", f.name, f.value, f.max)
		}
	}
	switch {
	case o.MaxN > 0 && o.MaxN < o.MinN:
		return fault.Input("the shortest n-gram, %d, is longer than the longest, %d", o.MinN, o.MaxN)
	case !(o.Subsample > 0 && o.Subsample <= 1):
		return fault.Input("subsampling threshold: %g is not above 0 and at most 1", o.Subsample)
	case !(o.Rate > 0 && o.Rate <= 10):
		return fault.Input("learning rate: %g is not above 0 and at most 10", o.Rate)
	}
	return nil
}
