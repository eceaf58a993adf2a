// Package phrase is phrase-based statistical translation, after Koehn et al. (2003, 2005): a table of phrase pairs
// from word alignments, lexicalised reordering, a 5-gram model of the target, and weights from minimum error rate training.
// Text goes in and comes out raw. Results are the same on any number of threads.
package phrase

import (
	"cmp"
	"context"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/ngram"
	"github.com/godali/godali/lexind/align"
)

// defaultBeam is the width of the search for a model that is not given one.
const defaultBeam = 5

// A Model translates. Goroutines may share it.
type Model struct {
	Config
	weights     vector
	table       *table
	language    *ngram.Model
	forms       []word  // the words of the table's text
	languageIDs []int32 // by form
}

// TrainOptions say what to train on.
type TrainOptions struct {
	Langs   [2]string
	Train   corpus.Pairs // is ranged over once
	Dev     corpus.Pairs // tunes the weights, unless it is nil
	Beam    int          // of tuning, and the model's own; 0 means defaultBeam
	Seed    uint64       // of tuning
	Threads int          // at least 1
}

// A Summary records how a model was trained.
type Summary struct {
	Pairs        int    `json:"pairs"`
	SkippedPairs int    `json:"skipped_pairs"` // blank or over-long
	Tokens       int    `json:"tokens"`        // target words
	Seed         uint64 `json:"seed"`
	TuningPairs  int    `json:"tuning_pairs,omitempty"`
	// TuningBLEU is the score of those dev pairs before tuning, and after each round. The best round's weights are kept.
	TuningBLEU []float64 `json:"tuning_bleu,omitempty"`
}

// Train learns a model.
func Train(ctx context.Context, o TrainOptions) (*Model, error) {
	dev, err := sampleDev(ctx, o.Dev, o.Seed)
	if err != nil {
		return nil, err
	}
	b, err := readBitext(ctx, o.Train)
	if err != nil {
		return nil, err
	}
	m := &Model{
		weights: defaultWeights,
		Langs:   o.Langs, Beam: cmp.Or(o.Beam, defaultBeam), Longest: [2]int32{5, 5}, DistortionLimit: 6, Style: b.style,
		Training: Summary{Pairs: b.source.Len(), SkippedPairs: b.skipped, Tokens: len(b.target.Tokens), Seed: o.Seed},
	}
	if b.source.unspaced() { // a word has about two characters
		m.Longest[0], m.DistortionLimit = maxPhrase, 10
	}
	if b.target.unspaced() {
		m.Longest[1] = maxPhrase
	}
	alignment, err := align.Train(ctx, b.tokenized, align.Options{Tokenized: true, Grow: true, Threads: o.Threads})
	if err != nil {
		return nil, err
	}
	if m.table, err = newTable(ctx, b, alignment.Links, m.Longest); err != nil {
		return nil, err
	}
	if m.language, err = ngram.Train(ctx, b.targets, ngram.DefaultOrder); err != nil {
		return nil, err
	}
	if m.setForms(b.target.Words); dev != nil {
		err = m.tune(ctx, dev, o)
	}
	return m, err
}

func (m *Model) setForms(forms []string) {
	m.forms, m.languageIDs = make([]word, len(forms)), make([]int32, len(forms))
	for id, form := range forms {
		m.forms[id], m.languageIDs[id] = parseForm(form), m.language.ID(form)
	}
}
