package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/godali/godali/adapt/engine/internal/phrase"
	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/seq"
)

// refuse says what a phrase-based model lacks, if that was asked for.
func refuse(asked bool, reason string) error {
	if asked {
		return fault.Input("a phrase-based model %s", reason)
	}
	return nil
}

func refusePrecision(precision string) error {
	return refuse(precision != "" && precision != "auto", "has no matrix products, and so no choice of precision")
}

func trainPhrases(ctx context.Context, o gonmt.TrainOptions, threads int) (Summary, error) {
	beam, corpora := o.Recipe.Decoding.Beam, slices.Concat(o.Mix, o.DevMix)
	err := cmp.Or(
		refuse(o.Train == nil && len(o.Mix) == 0 || o.Out == "" || slices.ContainsFunc(corpora, func(c gonmt.Corpus) bool { return c.Pairs == nil }),
			"needs sentence pairs and a folder to write"),
		refuse(o.Base != "", "is not fine-tuned: train one on all the pairs"),
		refuse(o.Tokenizer != "", "has words, not subwords, and so takes no tokeniser"),
		refuse(o.Recipe != gonmt.Recipe{Decoding: gonmt.Decoding{Beam: beam}}, "has no network or token budget: of a recipe it takes only the beam"),
		refuse(o.Domain != "" || slices.ContainsFunc(corpora, func(c gonmt.Corpus) bool { return c.Domain != "" }), "has no domain tags"),
		refuse(slices.ContainsFunc(o.Mix, func(c gonmt.Corpus) bool { return c.Weight != 0 && c.Weight != 1 }), "counts each pair once, and so takes no weights"),
		refuse(len(o.Watch) > 0, "is tuned on one dev set"),
		refuse(o.Log != nil, "has no steps to log"),
		refusePrecision(o.Precision), gonmt.TranslateOptions{Beam: beam}.Check(),
	)
	if err = cmp.Or(err, phrase.CheckDestination(o.Out)); err != nil {
		return Summary{}, err
	}
	// There are no checkpoints to keep, so the folder may be a mount point with no room beside it.
	if _, release, err := atomicfile.Claim(ctx, o.Out, gonmt.CheckpointsSuffix); err == nil {
		defer release()
	} else if errors.Is(err, atomicfile.ErrClaimed) {
		return Summary{}, err
	}
	m, err := phrase.Train(ctx, phrase.TrainOptions{
		Langs: o.Langs, Train: joined(o.Train, o.Mix), Dev: joined(o.Dev, o.DevMix), Beam: beam, Seed: o.Seed, Threads: threads,
	})
	if err != nil {
		return Summary{}, err
	}
	s := m.Training
	figures := map[string]float64{"pairs": float64(s.Pairs), "skipped_pairs": float64(s.SkippedPairs), "tokens": float64(s.Tokens)}
	if s.TuningPairs > 0 {
		figures["untuned_bleu"], figures["tuned_bleu"] = s.TuningBLEU[0], slices.Max(s.TuningBLEU)
	}
	return Summary{Record: s, Figures: figures}, m.Save(o.Out)
}

// joined yields some pairs, which may be nil, and then those of more corpora.
func joined(first corpus.Pairs, more []gonmt.Corpus) corpus.Pairs {
	for _, c := range more {
		if first == nil {
			first = c.Pairs
		} else {
			first = seq.Concat(first, c.Pairs)
		}
	}
	return first
}

type phraseModel struct {
	model   *phrase.Model
	lexicon [][2]string
	threads int
}

func loadPhrases(dir string, o LoadOptions, threads int) (Model, error) {
	if err := refusePrecision(o.Precision); err != nil {
		return nil, err
	}
	m, err := phrase.Load(dir)
	if err != nil {
		return nil, err
	}
	return phraseModel{m, o.Lexicon, threads}, nil
}

func (phraseModel) Close() {}

func (m phraseModel) Translate(ctx context.Context, lines corpus.Lines, o gonmt.TranslateOptions) corpus.Lines {
	return seq.Map(m.Search(ctx, lines, o), func(list []gonmt.Translation) string { return list[0].Text })
}

// windowBytes ends a window of very long lines early.
const windowBytes = 1 << 20

func (m phraseModel) Search(ctx context.Context, lines corpus.Lines, o gonmt.TranslateOptions) iter.Seq2[[]gonmt.Translation, error] {
	return func(yield func([]gonmt.Translation, error) bool) {
		err := cmp.Or(o.Check(),
			refuse(o.LengthPenalty != nil || o.LengthCap != 0, "has no length penalty or cap: the weight of its word count sets the length"),
			refuse(o.Batch != 0, "has no batches: each thread takes a sentence at a time"),
			refuse(o.Domain != "", "has no domain tags"),
		)
		if err != nil {
			yield(nil, err)
			return
		}
		t := m.model.NewTranslator(phrase.Options{
			Beam: cmp.Or(o.Beam, max(o.NBest, m.model.Beam)), NBest: max(o.NBest, 1), Threads: m.threads, Glossary: o.Glossary, Lexicon: m.lexicon,
		})
		limit := corpus.WindowLimit{Lines: cmp.Or(o.Window, gonmt.DefaultWindow), Weight: windowBytes, Pause: o.Pause}
		for window, err := range corpus.Windows(ctx, lines, limit, func(line string) (string, int) { return line, len(line) }) {
			var lists [][]phrase.Translation
			if err == nil {
				lists, err = t.Translate(ctx, window)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, list := range lists {
				if !yield(converted(list), nil) {
					return
				}
			}
		}
	}
}

func converted(list []phrase.Translation) (out []gonmt.Translation) {
	for _, t := range list {
		out = append(out, gonmt.Translation{Text: t.Text, Score: t.Score, LogProbability: t.Score, Tokens: t.Words})
	}
	return out
}
