// Package lexind induces bilingual lexicons from word vectors.
//
// Package align links the words of parallel text, and package embed trains vectors for each language.
// From those, [Rank] makes godali's default lexicon. [Induce] makes those of Hu et al. (2019): it maps
// one space onto the other ([Map]), from the seed of [SeedOf] or from none, and pairs mutual neighbours ([CSLS]).
package lexind

import (
	"context"
	"errors"

	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/lexind/align"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
)

// SeedOf is [align.Alignment.SeedLexicon] as a lexicon. A score is the number of
// sentence pairs that hold both words. An empty seed is an error.
func SeedOf(ctx context.Context, alignment *align.Alignment) (Lexicon, error) {
	pairs, err := alignment.SeedLexicon(ctx)
	if err != nil {
		return nil, err
	}
	if len(pairs) == 0 {
		return nil, errors.New("the seed lexicon is empty, as no words were linked: give more parallel text, and check that its lines translate each other")
	}
	return counted(pairs), nil
}

// LinksOf is [align.Alignment.LinkedWords] as a lexicon. A score is the number of links.
func LinksOf(alignment *align.Alignment) Lexicon { return counted(alignment.LinkedWords()) }

func counted(pairs []align.WordPair) Lexicon {
	lexicon := make(Lexicon, len(pairs))
	for i, p := range pairs {
		lexicon[i] = Entry{p.Source, p.Target, float32(p.Count)}
	}
	return lexicon
}

// Induce returns a lexicon of Hu et al. (2019): the words that are each other's nearest by CSLS once the source
// vectors are mapped onto the target's. Their supervised method is [Procrustes] with [NoRefinement], and their
// unsupervised one [Adversarial].
func Induce(ctx context.Context, dev *native.Device, source, target *vectors.Vectors, o MapOptions) (Lexicon, error) {
	mapping, err := Map(ctx, dev, source, target, o)
	if err != nil {
		return nil, err
	}
	lexicon, err := CSLS(ctx, dev, mapping.Source, mapping.Target, CSLSOptions{})
	if err != nil {
		return nil, err
	}
	progress.Logf(ctx, "lexicon: %d pairs, from %d source and %d target words", len(lexicon), len(source.Words), len(target.Words))
	return lexicon, nil
}
