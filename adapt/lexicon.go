package adapt

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/lexind"
	"github.com/godali/godali/lexind/align"
	"github.com/godali/godali/lexind/embed"
	"github.com/godali/godali/lexind/vectors"
)

const termCount = 40 // lexicon rows in the report

// supervisedLexicon is the induction of method dali-s (Hu et al. 2019, section 2.1).
func (r *run) supervisedLexicon(ctx context.Context) (artifact, error) {
	seed, err := r.seed(ctx)
	if err != nil {
		return artifact{}, err
	}
	var files [2][]artifact
	for side := range files {
		if files[side], err = r.vectors(ctx, side); err != nil {
			return artifact{}, err
		}
	}
	return r.lexiconStage(ctx, "lexicon", 1, []any{seed, files}, func() (lexind.Lexicon, error) {
		pairs, err := readLexicon(ctx, seed.path)
		if err != nil {
			return nil, err
		}
		var spaces [2]*vectors.Vectors
		for side := range spaces {
			if spaces[side], err = readVectors(ctx, files[side]); err != nil {
				return nil, err
			}
		}
		return lexind.Induce(ctx, r.dev, spaces[0], spaces[1], lexind.MapOptions{Seed: pairs, Refinements: lexind.NoRefinement})
	})
}

func (r *run) seed(ctx context.Context) (artifact, error) {
	return r.lexiconStage(ctx, "seed", 1, []any{r.in.train}, func() (lexind.Lexicon, error) {
		return lexind.Seed(ctx, r.readPairs(ctx, r.in.train.prefix), align.Options{Threads: r.dev.Info().Threads})
	})
}

func (r *run) lexiconStage(ctx context.Context, name string, version int, inputs []any, build func() (lexind.Lexicon, error)) (artifact, error) {
	return r.doOne(ctx, stage{
		name: name, version: version, inputs: inputs, outputs: []string{lexiconName},
		build: func(dir string, report *Stage) error {
			lexicon, err := build()
			if err != nil {
				return err
			}
			report.Figures = figures{"entries": float64(len(lexicon))}
			return atomicfile.Write(filepath.Join(dir, lexiconName), lexicon.WriteTSV)
		},
	})
}

// vectors trains one language's word vectors on its parallel and monolingual text, and returns their matrix and word list.
func (r *run) vectors(ctx context.Context, side int) ([]artifact, error) {
	texts, o, names := r.in.side(side), r.vectorOptions(), []string{"vectors.npy", "words.txt"}
	return r.do(ctx, stage{
		name: "vectors-" + r.Langs[side], version: 1, inputs: []any{texts, o}, outputs: names,
		build: func(dir string, report *Stage) error {
			v, err := embed.Train(ctx, r.dev, readLines(ctx, texts...), o)
			if err != nil {
				return err
			}
			report.Precision, report.Figures = "fp32", figures{"words": float64(len(v.Words)), "dimensions": float64(v.Dim)}
			return cmp.Or(
				atomicfile.Write(filepath.Join(dir, names[0]), func(w io.Writer) error {
					return vectors.WriteNPY(w, len(v.Words), v.Dim, v.Data)
				}),
				atomicfile.Write(filepath.Join(dir, names[1]), func(w io.Writer) error {
					_, err := fmt.Fprintln(w, strings.Join(v.Words, "\n"))
					return err
				}))
		},
	})
}

func readVectors(ctx context.Context, files []artifact) (*vectors.Vectors, error) {
	v, err := vectors.Read(ctx, files[0].path, 0)
	if err != nil {
		return nil, err
	}
	words, err := os.ReadFile(files[1].path)
	v.Words = strings.Split(strings.TrimSuffix(string(words), "\n"), "\n")
	return v, err
}

func readLexicon(ctx context.Context, path string) (lexind.Lexicon, error) {
	return lexind.ReadLexicon(ctx, path, corpus.ReadLines(ctx, corpus.Options{}, path))
}

// copyLexicon checks a lexicon that the user gave, and saves it at path in our own form.
func (r *run) copyLexicon(ctx context.Context, path string) (artifact, error) {
	lexicon, err := lexind.ReadLexicon(ctx, r.Lexicon, corpus.ReadLines(ctx, r.textOptions(), r.Lexicon))
	if err != nil {
		return artifact{}, err
	}
	for i, e := range lexicon {
		lexicon[i].Source, lexicon[i].Target = token.Fold(e.Source), token.Fold(e.Target)
	}
	if err := r.checkCoverage(ctx, lexicon); err != nil {
		return artifact{}, err
	}
	if err := atomicfile.Write(path, lexicon.WriteTSV); err != nil {
		return artifact{}, err
	}
	return newArtifact(path)
}

// checkCoverage says how much of a user's lexicon applies to the domain's text, and refuses one that does not apply at all.
func (r *run) checkCoverage(ctx context.Context, lexicon lexind.Lexicon) error {
	counts, err := countWords(lexicon, readLines(ctx, r.in.target))
	if err != nil {
		return err
	}
	var usable, swapped, phrases int
	for _, e := range lexicon {
		usable += min(*counts[e.Target], 1)
		swapped += min(*counts[e.Source], 1)
		if len(token.Words(nil, e.Target)) > 1 {
			phrases++
		}
	}
	message := fmt.Sprintf("%s: %d of its %d rows translate a word of the domain's %s text", r.Lexicon, usable, len(lexicon), r.Langs[1])
	if phrases > 0 {
		message += fmt.Sprintf("; %d have a phrase as their target, and are not used", phrases)
	}
	if swapped > usable {
		message += fmt.Sprintf("; %d would if the columns were swapped (the first must be %s)", swapped, r.Langs[0])
	}
	switch {
	case usable == 0:
		return fault.Input("%s", message)
	case swapped > usable:
		progress.Warnf(ctx, "%s", message)
	default:
		progress.Logf(ctx, "%s", message)
	}
	return nil
}

// countWords counts how often each word of the lexicon, in either column, occurs in a text.
func countWords(lexicon lexind.Lexicon, text corpus.Lines) (map[string]*int, error) {
	counts := map[string]*int{}
	for _, e := range lexicon {
		counts[e.Source], counts[e.Target] = new(int), new(int)
	}
	var words []string
	for line, err := range text {
		if err != nil {
			return nil, err
		}
		words = token.Words(words[:0], line)
		for _, word := range words {
			if n := counts[word]; n != nil {
				*n++
			}
		}
	}
	return counts, nil
}

// domainTerms picks the rows whose target is commonest in the domain's text, measured against the out-of-domain text.
func (r *run) domainTerms(ctx context.Context, file artifact) (terms []Term, err error) {
	lexicon, err := readLexicon(ctx, file.path)
	if err != nil {
		return nil, err
	}
	var counts [2]map[string]*int
	for i, t := range []text{r.in.target, r.in.train.Sides[1]} {
		if counts[i], err = countWords(lexicon, readLines(ctx, t)); err != nil {
			return nil, err
		}
	}
	for _, e := range lexicon {
		if n := *counts[0][e.Target]; n > 0 && e.Source != e.Target && isWord(e.Target) {
			terms = append(terms, Term{Source: e.Source, Target: e.Target, Score: e.Score, Count: n})
		}
	}
	typicality := func(t Term) float64 { return float64(t.Count) / float64(*counts[1][t.Target]+1) }
	slices.SortStableFunc(terms, func(a, b Term) int { return cmp.Compare(typicality(b), typicality(a)) })
	return terms[:min(len(terms), termCount)], nil
}
