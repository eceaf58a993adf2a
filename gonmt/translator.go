package gonmt

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/godali/godali/native"
)

const (
	// fewestRows make a product worth the reading of its weights, however large the vocabulary.
	fewestRows = 320
	mostRows   = 8192
	// termsWidth is as far as a narrow beam widens to place a glossary's terms.
	termsWidth = 48
)

// A translator sorts sentences into batches and searches each.
type translator struct {
	*Model
	TranslateOptions // with the defaults filled in
	tagRoom          int
	limit            batchLimit
	plan             native.Buffer
	searcher         *searcher
}

// newTranslator takes each member's tag, or nil.
func (m *Model) newTranslator(o TranslateOptions, tags [][]int32) *translator {
	o.Beam = cmp.Or(o.Beam, max(o.NBest, cmp.Or(m.config.Decoding.Beam, DefaultBeam)))
	o.LengthCap = cmp.Or(o.LengthCap, m.config.Decoding.LengthCap)
	o.NBest = max(o.NBest, 1)
	t := &translator{Model: m, TranslateOptions: o}
	for _, tag := range tags {
		t.tagRoom = max(t.tagRoom, len(tag))
	}
	rules := searchRules{m.subwords.special(), o.Beam, *cmp.Or(o.LengthPenalty, new(1.0))}
	widest, longest := o.Beam, t.maxLength(m.config.MaxLength)
	if o.Glossary != nil {
		widest, longest = max(widest, termsWidth), min(longest+m.config.MaxLength, maxPositions)
	}
	longest = max(longest, m.config.MaxLength+t.tagRoom)
	// As many rows as keep their logits within the device's tile.
	rows := max(fewestRows, int(m.device.Info().TileBytes)/(4*m.config.Vocabulary))
	if o.Batch > 0 {
		rows = o.Batch * o.Beam
	}
	for rows = max(widest, min(rows, mostRows)); ; rows = max(widest, rows/2) { // the cache of so many may not fit
		t.plan = native.Buffer{}
		t.limit = batchLimit{rows: rows, sourceRows: max(64*rows/o.Beam, longest), slots: max(128*rows, widest*longest), length: longest}
		k := min(rules.continuations(o.Beam), m.config.Vocabulary)
		t.searcher = planSearcher(&t.plan, m.members, t.limit, rules, k, o.Glossary != nil)
		t.searcher.tags, t.searcher.threads = tags, m.device.Info().Threads
		if t.plan.Bytes() <= (m.device.Info().FreeMemory-m.bytes())/2 || rows == widest {
			return t
		}
	}
}

// maxLength caps the translation of that many subwords: by default at half as long again as
// training leads one to expect, and a little more.
func (t *translator) maxLength(source int) int {
	if t.LengthCap > 0 {
		return int(min(math.Ceil(t.LengthCap*float64(source)), maxPositions))
	}
	return int(min(1.5*max(t.config.LengthRatio, 1)*float64(source)+10, maxPositions))
}

func (t *translator) task(source []int32) task {
	return task{source: source, width: t.Beam, maxLength: t.maxLength(len(source))}
}

// translate returns the n-best list of each part. One that lacks a term is searched again under constraint.
func (t *translator) translate(ctx context.Context, parts []part) ([][]result, error) {
	tasks := make([]task, len(parts))
	for i, p := range parts {
		tasks[i] = t.task(p.source)
	}
	results, err := t.searchAll(ctx, tasks)
	if err != nil {
		return nil, err
	}
	var lacking []int
	tasks = tasks[:0]
	for i, p := range parts {
		if p.terms != nil && slices.ContainsFunc(results[i], func(r result) bool { return !p.terms.heldBy(t.text(r.ids)) }) {
			lacking, tasks = append(lacking, i), append(tasks, t.constrained(p))
		}
	}
	again, err := t.searchAll(ctx, tasks)
	for i := range again {
		results[lacking[i]] = again[i]
	}
	return results, err
}

// constrained is the search for a translation that holds the part's terms. A model that shares its subwords between
// the languages copies foreign words, so it is shown the terms in the source, and puts them where they belong.
func (t *translator) constrained(p part) task {
	source, length := p.hinted, p.terms.length()
	if t.config.Shape.SeparateVocabularies {
		source = p.source
	}
	return task{
		source: source, terms: p.terms, width: max(t.Beam, min(3*(length+1), termsWidth)),
		maxLength: min(t.maxLength(len(p.source))+length, t.limit.length),
	}
}

// searchAll returns the n-best list of each task. Sentences of like length share a batch, as they end together.
func (t *translator) searchAll(ctx context.Context, tasks []task) ([][]result, error) {
	order := make([]int, len(tasks))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return len(tasks[j].source) - len(tasks[i].source) })
	results := make([][]result, len(tasks))
	for len(order) > 0 {
		batch := t.nextBatch(tasks, order)
		var found [][]result
		err := t.device.Run(func(s *native.Stream) (err error) {
			if !t.plan.Allocated() {
				s.Alloc(&t.plan)
			}
			found, err = t.searcher.search(ctx, s, batch)
			return err
		})
		if err != nil {
			return nil, err
		}
		for i, ended := range found {
			if len(ended) == 0 || !(ended[0].score >= -math.MaxFloat32) {
				return nil, errors.New("the model gives no finite score to any translation of a sentence")
			}
			results[order[i]] = t.distinct(ended, t.NBest)
		}
		order = order[len(batch):]
	}
	return results, nil
}

// nextBatch takes as many tasks, in that order, as the limit allows.
func (t *translator) nextBatch(tasks []task, order []int) (batch []task) {
	var used batchLimit
	for _, i := range order {
		used.rows += tasks[i].width
		used.sourceRows += len(tasks[i].source) + t.tagRoom
		used.slots += tasks[i].width * tasks[i].maxLength
		if used.rows > t.limit.rows || used.sourceRows > t.limit.sourceRows || used.slots > t.limit.slots {
			break
		}
		if batch = append(batch, tasks[i]); len(batch) == t.Batch {
			break
		}
	}
	return batch
}
