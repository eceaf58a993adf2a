package adapt

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"path/filepath"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/resume"
	"github.com/godali/godali/lexind"
	"github.com/godali/godali/lexind/align"
	"github.com/godali/godali/lexind/embed"
	"github.com/godali/godali/lexind/vectors"
)

// induce makes the method's lexicon.
func (r *run) induce(ctx context.Context) (_ artifact, err error) {
	var aligned []artifact // the seed, and the links
	kind := r.method.lexicon()
	switch kind {
	case daliOracle: // Hu et al. (2019), table 3
		if aligned, err = r.align(ctx, r.in.pairs[0].Train); err != nil {
			return artifact{}, err
		}
		return aligned[0], nil
	case dali, daliS:
		if aligned, err = r.align(ctx, r.in.train); err != nil {
			return artifact{}, err
		}
	}
	var files [2][]artifact
	for side := range files {
		if files[side], err = r.vectors(ctx, side); err != nil {
			return artifact{}, err
		}
	}
	inputs := []any{kind, aligned, files, r.in.domains, r.splitters, r.Seed}
	if r.Train == "" {
		inputs = append(inputs, r.glossary)
	}
	return r.lexiconStage(ctx, "lexicon", inputs, func(ctx context.Context) (lexind.Lexicon, error) {
		var spaces [2]*vectors.Vectors
		for side := range spaces {
			if spaces[side], err = vectors.Read(ctx, files[side][0].path, 0); err != nil {
				return nil, err
			}
		}
		source, target := spaces[0], spaces[1]
		switch kind {
		case daliU: // Hu et al. (2019), section 2.1, without a seed
			return r.induceWithoutSeed(ctx, source, target)
		case daliS: // and with one
			seed, err := r.knownPairs(ctx, aligned[0], source, target)
			if err != nil {
				return nil, err
			}
			return lexind.Induce(ctx, r.dev, source, target, lexind.MapOptions{Seed: seed, Refinements: lexind.NoRefinement})
		}
		links, err := r.knownPairs(ctx, aligned[1], source, target)
		if err != nil {
			return nil, err
		}
		return lexind.Rank(ctx, r.dev, lexind.Evidence{Source: source, Target: target, Links: links, Texts: r.textsByDomain(ctx), RandomSeed: r.Seed})
	})
}

// induceWithoutSeed maps adversarially, as the paper does. That needs more text than many domains have,
// so where it does not converge self-learning, which needs no seed either, takes its place.
func (r *run) induceWithoutSeed(ctx context.Context, source, target *vectors.Vectors) (lexind.Lexicon, error) {
	lexicon, err := lexind.Induce(ctx, r.dev, source, target, lexind.MapOptions{Method: lexind.Adversarial, RandomSeed: r.Seed})
	if !errors.Is(err, lexind.ErrNotConverged) {
		return lexicon, err
	}
	progress.Warnf(ctx, "the adversarial mapping did not converge, so self-learning is tried")
	return lexind.Induce(ctx, r.dev, source, target, lexind.MapOptions{Method: lexind.SelfLearning, RandomSeed: r.Seed})
}

func (r *run) textsByDomain(ctx context.Context) (texts [][2]iter.Seq2[string, error]) {
	for _, domain := range r.in.domains {
		var lines [2]iter.Seq2[string, error]
		for side, t := range domain {
			if t.filled > 0 {
				lines[side] = r.readWords(ctx, side, t)
			}
		}
		texts = append(texts, lines)
	}
	return texts
}

// knownPairs reads aligned words. Where they come from the base model's own translations,
// the glossary and the words that are spelled alike join them.
func (r *run) knownPairs(ctx context.Context, aligned artifact, source, target *vectors.Vectors) (lexind.Lexicon, error) {
	const glossaryLinks = 10 // what an entry counts for
	pairs, err := readLexicon(ctx, aligned.path)
	if err != nil || r.Train != "" {
		return pairs, err
	}
	for _, e := range folded(r.glossary) {
		if !isPhrase(e.Source) && !isPhrase(e.Target) {
			pairs = append(pairs, lexind.Entry{Source: e.Source, Target: e.Target, Score: glossaryLinks})
		}
	}
	return append(pairs, lexind.IdenticalWords(source, target)...), nil
}

// align returns the seed of Algorithm 1, and all the links.
func (r *run) align(ctx context.Context, pairs *parallel) ([]artifact, error) {
	names := []string{"seed.tsv", "links.tsv"}
	return r.do(ctx, stage{
		name: "align", version: 1, inputs: []any{pairs, r.splitters}, outputs: names,
		build: func(dir string, report *Stage) error {
			alignment, err := align.Train(resume.With(ctx, dir), r.readWordPairs(ctx, pairs), align.Options{Threads: r.dev.Info().Threads})
			if err != nil {
				return err
			}
			seed, err := lexind.SeedOf(ctx, alignment)
			if err != nil {
				return err
			}
			links := lexind.LinksOf(alignment)
			report.Figures = figures{"seed_pairs": float64(len(seed)), "linked_pairs": float64(len(links))}
			return cmp.Or(atomicfile.Write(filepath.Join(dir, names[0]), seed.WriteTSV), atomicfile.Write(filepath.Join(dir, names[1]), links.WriteTSV))
		},
	})
}

// vectors trains one language's word vectors on its parallel and monolingual text, and returns their matrix and word list.
func (r *run) vectors(ctx context.Context, side int) ([]artifact, error) {
	texts, o, names := r.in.side(side), r.vectorOptions(), []string{"vectors.npy", vectors.WordsPath("vectors.npy")}
	return r.do(ctx, stage{
		name: "vectors-" + r.Langs[side], version: 2, inputs: []any{texts, r.splitters[side], o}, outputs: names,
		build: func(dir string, report *Stage) error {
			v, err := embed.Train(resume.With(ctx, dir), r.dev, r.readWords(ctx, side, texts...), o)
			if err != nil {
				return err
			}
			report.Precision, report.Figures = "fp32", figures{"words": float64(len(v.Words)), "dimensions": float64(v.Dim)}
			return v.Save(filepath.Join(dir, names[0]))
		},
	})
}
