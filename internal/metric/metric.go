// Package metric computes corpus BLEU and chrF as sacreBLEU 2.6.0 does with its
// default settings. Both are functions of per-sentence statistics that add up,
// which the bootstrap resamples.
package metric

import (
	"fmt"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/godali/godali/internal/fault"
)

// Options choose how text is compared. The zero value is cased, with the 13a tokeniser.
type Options struct {
	// Lang is the target language, which picks BLEU's tokeniser: zh for Chinese,
	// char for Japanese and Korean, and otherwise 13a.
	Lang string
	// Tokenize overrides that choice: "13a", "intl", "zh", "char" or "none".
	Tokenize string
	// Lowercase makes both metrics ignore case.
	Lowercase bool
}

// Result holds the scores of a corpus, each from 0 to 100.
type Result struct {
	BLEU          float64 `json:"bleu"`
	ChrF          float64 `json:"chrf"`
	BLEUSignature string  `json:"bleu_signature"`
	ChrFSignature string  `json:"chrf_signature"`
	Sentences     int64   `json:"sentences"`

	// The parts of BLEU.
	Precisions     [bleuOrder]float64 `json:"precisions"`
	BrevityPenalty float64            `json:"brevity_penalty"`
	HypLength      int64              `json:"hyp_length"`
	RefLength      int64              `json:"ref_length"`
}

// Corpus scores detokenised hypotheses. Each of refs is a whole reference
// translation, with one sentence for each hypothesis.
func Corpus(opts Options, hyps []string, refs ...[]string) (Result, error) {
	scorer, err := NewScorer(opts, len(refs))
	if err != nil {
		return Result{}, err
	}
	for i, ref := range refs {
		if len(ref) != len(hyps) {
			return Result{}, fault.Input("there are %d hypotheses but reference %d has %d sentences", len(hyps), i+1, len(ref))
		}
	}
	if len(hyps) == 0 {
		return Result{}, fault.Input("there are no sentences to score")
	}
	var total Stats
	row := make([]string, len(refs))
	for i, hyp := range hyps {
		for j, ref := range refs {
			row[j] = ref[i]
		}
		stats := scorer.Sentence(hyp, row)
		total.add(&stats)
	}
	return scorer.Result(total), nil
}

// Stats are the counts behind both metrics, for one sentence or summed over many.
type Stats struct {
	sentences int64
	bleu      bleuStats
	chrf      chrfStats
}

func (s *Stats) add(other *Stats) {
	s.sentences += other.sentences
	s.bleu.add(&other.bleu)
	s.chrf.add(&other.chrf)
}

// Scorer scores a stream a sentence at a time. Each goroutine needs its own.
type Scorer struct {
	opts      Options
	tokenizer tokenizer
	matcher   matcher
	lines     []string   // the hypothesis, then its references
	symbols   [][]uint64 // their tokens or characters
}

// NewScorer returns a Scorer for sentences that have refs references each.
func NewScorer(opts Options, refs int) (*Scorer, error) {
	if refs < 1 {
		return nil, fault.Input("scoring needs a reference")
	}
	if opts.Tokenize == "" {
		opts.Tokenize = tokenizerFor(opts.Lang)
	}
	tok, err := newTokenizer(opts.Tokenize)
	if err != nil {
		return nil, err
	}
	return &Scorer{opts: opts, tokenizer: tok, symbols: make([][]uint64, 1+refs)}, nil
}

// Sentence returns the statistics of one hypothesis. refs must have the length given to NewScorer.
func (s *Scorer) Sentence(hyp string, refs []string) Stats {
	bleu := s.BLEU(hyp, refs).stats
	for i, line := range s.lines {
		s.symbols[i] = characters(s.symbols[i][:0], line)
	}
	return Stats{sentences: 1, bleu: bleu, chrf: chrfSentence(&s.matcher, s.symbols[0], s.symbols[1:])}
}

// BLEU is the cheaper part of Sentence.
func (s *Scorer) BLEU(hyp string, refs []string) BLEU {
	s.lines = append(append(s.lines[:0], hyp), refs...)
	for i, line := range s.lines {
		if s.opts.Lowercase {
			s.lines[i] = lower(line)
		}
		s.symbols[i] = s.tokenizer(s.symbols[i][:0], s.lines[i])
	}
	return BLEU{bleuSentence(&s.matcher, s.symbols[0], s.symbols[1:])}
}

// Result turns summed statistics into scores.
func (s *Scorer) Result(total Stats) Result {
	letterCase := "mixed"
	if s.opts.Lowercase {
		letterCase = "lc"
	}
	signature := func(settings string) string {
		return fmt.Sprintf("nrefs:%d|case:%s|%s|compat:sacrebleu-2.6.0", len(s.symbols)-1, letterCase, settings)
	}
	return Result{
		BLEU:           total.bleu.score(),
		ChrF:           total.chrf.score(),
		BLEUSignature:  signature("eff:no|tok:" + s.opts.Tokenize + "|smooth:exp"),
		ChrFSignature:  signature("eff:yes|nc:6|nw:0|space:no"),
		Sentences:      total.sentences,
		Precisions:     total.bleu.precisions(),
		BrevityPenalty: total.bleu.brevityPenalty(),
		HypLength:      total.bleu.total[0],
		RefLength:      total.bleu.refLength,
	}
}

// lower is Python's str.lower, which differs from strings.ToLower on two letters.
func lower(s string) string {
	if strings.Contains(s, "Σ") || strings.Contains(s, "İ") {
		return cases.Lower(language.Und).String(s)
	}
	return strings.ToLower(s)
}
