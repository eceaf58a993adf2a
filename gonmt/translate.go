package gonmt

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/glossary"
	"github.com/godali/godali/internal/seq"
)

const (
	// DefaultBeam is the beam width where neither the options nor the model name one.
	DefaultBeam = 5
	// MaxBeam is the widest beam.
	MaxBeam = 200
	// DefaultWindow is how many lines are translated together where the options name no number.
	DefaultWindow = 2048

	maxPenalty   = 10
	windowTokens = 1 << 18 // ends a window of very long lines early
)

// Decoding is how a model folder asks to be searched. [TranslateOptions] define its fields and override them.
type Decoding struct {
	Beam      int     `json:"beam,omitempty"`
	LengthCap float64 `json:"length_cap,omitempty"`
}

func (d Decoding) check() error {
	return TranslateOptions{Beam: d.Beam, LengthCap: d.LengthCap}.Check()
}

// TranslateOptions say how to search. The zero value takes the defaults.
type TranslateOptions struct {
	// Beam is 1 for greedy search. 0 means the model's own or DefaultBeam, or NBest if that is more.
	Beam int
	// NBest is the most translations of a line that [Model.Search] gives, up to Beam. 0 means 1.
	NBest int
	// LengthPenalty is the power of its length that divides a translation's log probability.
	// 0 ranks by probability, and more favours longer ones. nil means 1.
	LengthPenalty *float64
	// LengthCap is the most subwords of a translation for each of its source. 0 means the model's own,
	// or else 1.5 times what its training corpus leads one to expect, and 10 more.
	LengthCap float64
	// Glossary holds (source, target) words or phrases. Wherever a line holds a source, in any case and
	// the longest first, each of its translations holds the target, spelt as given.
	Glossary [][2]string
	// Domain picks one of the model's tags. "" means its default.
	Domain string

	// Batch is the most sentences that are searched at once. 0 suits the device.
	Batch int
	// Window is how many lines are read, and sorted into batches, before the first of them is answered.
	// 0 means 2,048; 1 suits a dialogue.
	Window int
	// Pause, unless 0, ends a window early once no line has come for that long. Lines are then read by
	// another goroutine, which may outlive the translation for as long as it waits for one.
	Pause time.Duration
}

// Check reports, as bad input, a setting that is out of range.
func (o TranslateOptions) Check() error {
	switch {
	case o.Beam < 0 || o.Beam > MaxBeam:
		return fault.Input("the beam must be 1 to %d wide", MaxBeam)
	case o.NBest < 0 || o.NBest > cmp.Or(o.Beam, MaxBeam):
		return fault.Input("an n-best list must have 1 to %d entries, as it comes from the beam", cmp.Or(o.Beam, MaxBeam))
	case o.LengthPenalty != nil && !(*o.LengthPenalty >= 0 && *o.LengthPenalty <= maxPenalty):
		return fault.Input("the length penalty must be 0 to %d", maxPenalty)
	case !(o.LengthCap >= 0) || math.IsInf(o.LengthCap, 0):
		return fault.Input("the length cap must be a ratio above 0")
	case o.Batch < 0 || o.Batch > mostRows:
		return fault.Input("a batch must be 1 to %d sentences", mostRows)
	case o.Window < 0:
		return fault.Input("the window must be at least 1 line")
	case o.Pause < 0:
		return fault.Input("the pause cannot be negative")
	}
	return nil
}

// Translate yields one translation for each line, in order; a blank line gives an empty one.
// A line longer than the model's training sentences is split, translated and joined.
// An error is the last element, and follows the translations of the lines before it.
func (m *Model) Translate(ctx context.Context, lines iter.Seq2[string, error], o TranslateOptions) iter.Seq2[string, error] {
	return seq.Map(m.Search(ctx, lines, o), func(list []Translation) string { return list[0].Text })
}

// Search is [Model.Translate] with scores: each line gets 1 to o.NBest different translations, best first.
func (m *Model) Search(ctx context.Context, lines iter.Seq2[string, error], o TranslateOptions) iter.Seq2[[]Translation, error] {
	return func(yield func([]Translation, error) bool) {
		s, err := m.newSplitter(o.Glossary)
		tags, tagErr := m.tags(o.Domain)
		if err = cmp.Or(o.Check(), tagErr, err); err != nil {
			yield(nil, err)
			return
		}
		t := m.newTranslator(o, tags)
		defer free(m.device, &t.plan)
		limit := corpus.WindowLimit{Lines: cmp.Or(o.Window, DefaultWindow), Weight: windowTokens, Pause: o.Pause}
		for window, err := range corpus.Windows(ctx, lines, limit, s.splitAndCount) {
			var results [][]result
			if err == nil {
				results, err = t.translate(ctx, slices.Concat(window...))
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, parts := range window {
				if !yield(m.join(results[:len(parts)], t.NBest), nil) {
					return
				}
				results = results[len(parts):]
			}
		}
	}
}

func (m *Model) newSplitter(entries [][2]string) (s splitter, err error) {
	s = splitter{encoder: m.subwords.encoder(sourceSide), eos: m.subwords.special().eos, maxLength: m.config.MaxLength}
	if entries != nil {
		s.glossary = glossary.New(entries, glossary.Source)
		s.speller, err = newSpeller(m.subwords, m.config.MaxLength, entries)
	}
	return s, err
}
