package gonmt

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/native"
)

const (
	// DefaultBeam is the beam width that [TranslateOptions] fall back on.
	DefaultBeam = 5
	// MaxBeam is the widest beam.
	MaxBeam = 200

	defaultWindow = 2048
	windowTokens  = 1 << 18 // ends a window of very long lines early
)

// TranslateOptions say how to search.
type TranslateOptions struct {
	Beam int // 1 is greedy; 0 means DefaultBeam
	// Window is how many lines are read, and sorted into batches, before the first of them is answered.
	// 0 means 2,048; 1 suits a dialogue.
	Window int
}

// Check reports, as bad input, a setting that is out of range.
func (o TranslateOptions) Check() error {
	if o.Beam < 0 || o.Beam > MaxBeam {
		return fault.Input("the beam must be 1 to %d wide", MaxBeam)
	}
	if o.Window < 0 {
		return fault.Input("the window must be at least 1 line")
	}
	return nil
}

// Translate yields one translation for each line, in order; a blank line gives an empty one.
// A line longer than the model's training sentences is split, translated and joined.
// An error is the last element, and follows the translations of the lines before it.
func (m *Model) Translate(ctx context.Context, lines iter.Seq2[string, error], o TranslateOptions) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if err := o.Check(); err != nil {
			yield("", err)
			return
		}
		t := m.newTranslator(cmp.Or(o.Beam, DefaultBeam))
		defer m.free(&t.plan)
		w := window{splitter: splitter{encoder: m.subwords.encoder(sourceSide), eos: m.subwords.special().eos, maxLength: m.config.MaxLength}}
		flush := func() bool {
			translations, err := t.translate(ctx, w.sources)
			if err != nil {
				yield("", err)
				return false
			}
			for line := range w.join(m.subwords, translations) {
				if !yield(line, nil) {
					return false
				}
			}
			w = window{splitter: w.splitter}
			return true
		}
		for line, err := range lines {
			if err != nil {
				_ = flush() && yield("", err)
				return
			}
			w.add(line)
			if (len(w.parts) >= cmp.Or(o.Window, defaultWindow) || w.tokens >= windowTokens) && !flush() {
				return
			}
		}
		flush()
	}
}

// A translator sorts sentences into batches and searches each.
type translator struct {
	*Model
	beam     int
	limit    batchLimit
	plan     native.Buffer
	searcher *searcher
}

func (m *Model) newTranslator(beam int) *translator {
	t := &translator{Model: m, beam: beam}
	longest := max(m.config.MaxLength, t.maxLength(make([]int32, m.config.MaxLength)))
	// As many rows as keep their logits within the device's tile.
	rows := max(beam, min(int(m.device.Info().TileBytes)/(4*m.config.Vocabulary), 8192))
	for ; ; rows = max(beam, rows/2) { // the cache of so many may not fit on a card
		t.plan = native.Buffer{}
		t.limit = batchLimit{rows: rows, sourceRows: max(16*rows, longest), slots: max(128*rows, beam*longest), length: longest}
		t.searcher = planSearcher(&t.plan, m.network, t.limit, beam, m.subwords.special())
		if t.plan.Bytes() <= (m.device.Info().FreeMemory-m.plan.Bytes())/2 || rows == beam {
			return t
		}
	}
}

// maxLength caps a translation at half as long again as training leads one to expect, and a little more.
func (t *translator) maxLength(source []int32) int {
	return int(min(1.5*max(t.config.LengthRatio, 1)*float64(len(source))+10, maxPositions))
}

// translate returns the translation of each source. Sentences of like length share a batch, as they end together.
func (t *translator) translate(ctx context.Context, sources [][]int32) ([][]int32, error) {
	order := make([]int, len(sources))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return len(sources[j]) - len(sources[i]) })
	translations := make([][]int32, len(sources))
	for len(order) > 0 {
		var batch [][]int32
		var used batchLimit
		for _, i := range order {
			used.rows += t.beam
			used.sourceRows += len(sources[i])
			used.slots += t.beam * t.maxLength(sources[i])
			if used.rows > t.limit.rows || used.sourceRows > t.limit.sourceRows || used.slots > t.limit.slots {
				break
			}
			batch = append(batch, sources[i])
		}
		err := t.device.Run(func(s *native.Stream) error {
			if !t.plan.Allocated() {
				s.Alloc(&t.plan)
			}
			results, err := t.searcher.search(ctx, s, batch, t.beam, t.maxLength)
			for i, ids := range results {
				translations[order[i]] = ids
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		order = order[len(batch):]
	}
	return translations, nil
}
