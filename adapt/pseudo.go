package adapt

import (
	"cmp"
	"context"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"github.com/godali/godali/internal/analysis"
	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/glossary"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/internal/token"
)

const pseudoPrefix = "pseudo"

// A pseudoCorpus pairs the domain's target sentences with sources that a machine made.
type pseudoCorpus struct {
	Files []artifact // source and target
	Tag   string     // that marks its sources in training, if any
	name  string
}

func (c pseudoCorpus) prefix() string {
	return filepath.Join(filepath.Dir(c.Files[0].path), pseudoPrefix)
}

func (o Options) pseudoNames() []string {
	return []string{pseudoPrefix + "." + o.Langs[0], pseudoPrefix + "." + o.Langs[1]}
}

// pseudoCorpora makes a corpus for each part of the method that has one.
func (r *run) pseudoCorpora(ctx context.Context, lexicon *artifact) (corpora []pseudoCorpus, err error) {
	add := func(c pseudoCorpus, failure error) { corpora, err = append(corpora, c), failure }
	if r.method.has(lexiconParts...) {
		add(r.wordForWord(ctx, lexicon))
	}
	if err == nil && r.method.has(copying) {
		add(r.wordForWord(ctx, nil))
	}
	if err == nil && r.method.has(reverseParts...) {
		add(r.backTranslated(ctx, lexicon, cmp.Or(r.Rounds, defaultRounds)))
	}
	if err == nil && r.method.has(phraseBT) {
		add(r.phraseTranslated(ctx, lexicon))
	}
	return corpora, err
}

// publishPseudo publishes the corpora end to end.
func (r *run) publishPseudo(ctx context.Context, corpora []pseudoCorpus, scratch string) error {
	for side, name := range r.pseudoNames() {
		var joined *artifact
		if len(corpora) > 0 && slices.Contains(r.results(), name) {
			var paths []string
			for _, c := range corpora {
				paths = append(paths, c.Files[side].path)
			}
			err := atomicfile.Write(filepath.Join(scratch, name), func(w io.Writer) error {
				_, err := writeLines(w, corpus.ReadLines(ctx, corpus.Options{}, paths...))
				return err
			})
			if err != nil {
				return err
			}
			file, err := newArtifact(filepath.Join(scratch, name))
			if joined = &file; err != nil {
				return err
			}
		}
		if err := r.publish(ctx, name, joined); err != nil {
			return err
		}
	}
	return nil
}

func allSentences(lines corpus.Lines) corpus.Lines { return seq.FlatMap(lines, token.Segments) }

// wordForWord translates the target text with the glossary and a lexicon, and copies the words that they lack.
func (r *run) wordForWord(ctx context.Context, lexicon *artifact) (c pseudoCorpus, err error) {
	inputs := []any{r.pseudoNames(), r.in.target}
	if c.name = "copied"; lexicon != nil {
		c.name, inputs = "word-for-word", append(inputs, lexicon, r.glossary, r.in.side(0), r.splitters, r.Tokenized)
	} else if r.glossary != nil {
		inputs = append(inputs, r.glossary, r.splitters, r.Tokenized)
	}
	varied := lexicon != nil && r.method.lexicon() == dali && r.Lexicon == "" // only its scores are confidences
	if varied {
		inputs = append(inputs, r.in.source, r.Seed)
	}
	if r.mirrored {
		inputs = append(inputs, "inverted")
	}
	c.Files, err = r.do(ctx, stage{
		name: "pseudo", version: 2, inputs: inputs, outputs: r.pseudoNames(),
		build: func(dir string, report *Stage) error {
			d := dictionary{
				terms: glossary.New(r.glossary.Pairs(), glossary.Target), splitter: r.splitters[1], keepSpaces: r.Tokenized,
				random: rand.New(rand.NewPCG(r.Seed, 0)),
			}
			if lexicon != nil {
				if d.words, d.compounds, err = r.readChoices(ctx, *lexicon, varied); err != nil {
					return err
				}
			}
			return r.writePairs(dir, func(source, target io.Writer) (err error) {
				report.Figures, err = d.translateAll(ctx, allSentences(readLines(ctx, r.in.target)), source, target)
				return err
			})
		},
	})
	return c, err
}

func (r *run) readChoices(ctx context.Context, file artifact, varied bool) (words, compounds choices, _ error) {
	lexicon, err := readLexicon(ctx, file.path)
	if err != nil {
		return nil, nil, err
	}
	if r.mirrored {
		lexicon = inverted(lexicon)
	}
	var uses analysis.Vocabulary
	if varied {
		if uses, err = analysis.CountWords(ctx, r.readWords(ctx, 0, r.in.source)); err != nil {
			return nil, nil, err
		}
	}
	best := bestByTarget(lexicon)
	words = sourceChoices(lexicon, best, uses)
	if varied && !r.mirrored { // the lexicon's rows are ranked for this direction
		words.dropDoubtful(best)
		compounds = compoundChoices(lexicon, uses)
	}
	return words, compounds, respell(r.readWords(ctx, 0, r.in.side(0)...), words, compounds)
}

// writePairs has write fill the two files of a pseudo corpus.
func (r *run) writePairs(dir string, write func(source, target io.Writer) error) error {
	names := r.pseudoNames()
	return atomicfile.Write(filepath.Join(dir, names[0]), func(source io.Writer) error {
		return atomicfile.Write(filepath.Join(dir, names[1]), func(target io.Writer) error { return write(source, target) })
	})
}

func (d dictionary) translateAll(ctx context.Context, text corpus.Lines, source, target io.Writer) (figures, error) {
	var pairs, words, translated int
	for sentence, err := range text {
		if err != nil {
			return nil, err
		}
		out, n, known := d.wordForWord(sentence)
		pairs, words, translated = pairs+1, words+n, translated+known
		if _, err := io.WriteString(source, out+"\n"); err != nil {
			return nil, err
		}
		if _, err := io.WriteString(target, sentence+"\n"); err != nil {
			return nil, err
		}
	}
	progress.Logf(ctx, "%d pseudo pairs; %d of their %d words were translated and the rest copied", pairs, translated, words)
	return figures{"pairs": float64(pairs), "words": float64(words), "translated_words": float64(translated)}, nil
}
