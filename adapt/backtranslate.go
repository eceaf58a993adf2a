package adapt

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/godali/godali/adapt/engine"
	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/resume"
	"github.com/godali/godali/lexind"
)

// bytesPerToken times the budget of fine-tuning is about as much target text as it can show of one pseudo corpus.
const bytesPerToken = 3

func swapped[T any](pair [2]T) [2]T { return [2]T{pair[1], pair[0]} }

// mirror returns the run for the opposite direction, whose base model is this one's reverse model.
// The two share their stages, subwords and lexicon.
func (r *run) mirror() *run {
	m := *r
	m.mirrored, m.Langs, m.splitters = !r.mirrored, swapped(r.Langs), swapped(r.splitters)
	m.givenBase, m.givenReverse = r.givenReverse, r.givenBase
	m.glossary, m.in = inverted(r.glossary), r.in.mirror()
	return &m
}

func inverted(lexicon lexind.Lexicon) lexind.Lexicon {
	lexicon = slices.Clone(lexicon)
	for i, e := range lexicon {
		lexicon[i].Source, lexicon[i].Target = e.Target, e.Source
	}
	return lexicon
}

// backTranslated has the reverse model translate the target text. In iterated back-translation that model is first adapted
// to the source text, with word-for-word pairs and, while rounds are left, with what this direction's model makes of it.
func (r *run) backTranslated(ctx context.Context, lexicon *artifact, rounds int) (pseudoCorpus, error) {
	m := r.mirror()
	reverse, err := m.baseModel(ctx)
	if err != nil {
		return pseudoCorpus{}, err
	}
	if r.method.has(iteratedBT) {
		corpora := make([]pseudoCorpus, min(rounds, 2))
		if corpora[0], err = m.wordForWord(ctx, lexicon); err == nil && rounds > 1 {
			corpora[1], err = m.backTranslated(ctx, lexicon, rounds-1)
		}
		if err != nil {
			return pseudoCorpus{}, err
		}
		if reverse, err = m.fineTune(ctx, reverse, corpora); err != nil {
			return pseudoCorpus{}, err
		}
	}
	c, err := r.backTranslate(ctx, reverse, 1, func(string) (artifact, error) { return reverse, nil })
	if r.method.has(taggedBT) {
		c.Tag = backTag
	}
	return c, err
}

// phraseTranslated has a phrase-based model translate the target text. Beside the general pairs it learns from word-for-word
// pairs made of the source text, which give it the lexicon's words and the domain's way of writing. It is not kept.
func (r *run) phraseTranslated(ctx context.Context, lexicon *artifact) (pseudoCorpus, error) {
	const mostBytes = 24 << 20 // of each corpus's source side, as the model is built in memory
	m := r.mirror()
	words, err := m.wordForWord(ctx, lexicon)
	if err != nil {
		return pseudoCorpus{}, err
	}
	taught := []*parallel{m.in.train}
	if r.method.has(tuningParts...) {
		taught = append(taught, m.in.pairs[0].Train)
	}
	return r.backTranslate(ctx, []any{words, taught}, 0, func(dir string) (artifact, error) {
		o := gonmt.TrainOptions{Langs: m.Langs, Seed: r.Seed, Out: dir}
		add := func(name string, pairs corpus.Pairs, bytes int64) {
			o.Mix = append(o.Mix, gonmt.Corpus{Name: name, Pairs: evenSample(pairs, mostBytes, max(bytes, mostBytes))})
		}
		add(words.name, corpus.ReadPairs(ctx, corpus.Options{}, words.prefix(), m.Langs), r.in.source.bytes)
		for _, p := range taught {
			add(p.name, p.read(ctx, m.Langs), p.Sides[1].bytes)
		}
		_, err := engine.Train(ctx, r.dev, engine.PhrasePreset, o)
		return artifact{path: dir}, err
	})
}

// backTranslate translates an even sample of the target text that is no larger than fine-tuning can use.
// The model depends on reverse alone, and open gives it; open may make it in dir, which is removed afterwards.
func (r *run) backTranslate(ctx context.Context, reverse any, beam int, open func(dir string) (artifact, error)) (c pseudoCorpus, err error) {
	target := r.in.target
	lines := target.lines
	if share := bytesPerToken * float64(r.tune.Tokens) / float64(target.bytes); share < 1 && r.Until == "" {
		lines = min(lines, max(int64(share*float64(lines)), 1000))
	}
	o := gonmt.TranslateOptions{Beam: beam, Glossary: inverted(r.glossary).Pairs()}
	c.name = "back-translated"
	c.Files, err = r.do(ctx, stage{
		name: "back-translate", version: 1, inputs: []any{r.pseudoNames(), reverse, target, lines, o}, outputs: r.pseudoNames(),
		build: func(dir string, report *Stage) error {
			model, err := open(filepath.Join(dir, modelName))
			if err != nil {
				return err
			}
			text := allSentences(evenSample(readLines(ctx, target), lines, target.lines))
			err = r.writePairs(dir, func(source, target io.Writer) error {
				pairs, err := writeLines(target, text)
				if report.Figures = (figures{"pairs": float64(pairs)}); err != nil {
					return err
				}
				return r.translateLines(resume.With(ctx, dir), model, text, pairs, o, source, report)
			})
			return errors.Join(err, os.RemoveAll(filepath.Join(dir, modelName)))
		},
	})
	return c, err
}

// writeLines writes and counts lines.
func writeLines(w io.Writer, lines corpus.Lines) (n int64, _ error) {
	for line, err := range lines {
		if err == nil {
			_, err = io.WriteString(w, line+"\n")
		}
		if n++; err != nil {
			return n, err
		}
	}
	return n, nil
}
