package adapt

import (
	"context"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/token"
)

const (
	// A language is cut into words if over one line in unspacedShare holds a script without spaces.
	unspacedShare = 20
	// It gets a word of several characters for every so many characters of its text, up to maxLongWords.
	charactersPerWord = 200
	maxLongWords      = 30_000
)

// A splitter cuts the runs of a script without spaces into words: the units of a BPE model learnt on that language
// alone. The zero value leaves every token whole. It belongs to one goroutine.
type splitter struct {
	artifact
	encoder *bpe.Encoder
}

func hasUnspaced(line string) bool {
	return strings.ContainsFunc(line, func(r rune) bool { return r >= 0x800 && token.IsUnspaced(string(r)) })
}

// learnSplitters gives each language that needs one a splitter.
func (r *run) learnSplitters(ctx context.Context) error {
	for side := range r.splitters {
		texts := r.in.side(side)
		if r.Tokenized || !slices.ContainsFunc(texts, func(t text) bool { return t.unspaced*unspacedShare > t.filled }) {
			continue
		}
		file, err := r.doOne(ctx, stage{
			name: "words-" + r.Langs[side], version: 1, inputs: []any{texts}, outputs: []string{bpe.FileName},
			build: func(dir string, _ *Stage) error {
				return learnWords(ctx, unspacedRuns(readLines(ctx, texts...)), filepath.Join(dir, bpe.FileName))
			},
		})
		if err != nil {
			return err
		}
		model, err := bpe.Load(file.path)
		if err != nil {
			return err
		}
		r.splitters[side] = splitter{file, model.NewEncoder()}
	}
	return nil
}

// unspacedRuns yields each run after a tab, so that no piece starts with a space.
func unspacedRuns(lines corpus.Lines) corpus.Lines {
	return func(yield func(string, error) bool) {
		for line, err := range lines {
			if err != nil {
				yield("", err)
				return
			}
			for t := range token.Split(line) {
				if token.IsUnspaced(t.Text) && !yield("\t"+t.Text, nil) {
					return
				}
			}
		}
	}
}

func learnWords(ctx context.Context, runs corpus.Lines, path string) error {
	alphabet, characters := map[rune]bool{}, 0
	for run, err := range runs {
		if err != nil {
			return err
		}
		for _, r := range run {
			alphabet[r] = true
		}
		characters += utf8.RuneCountInString(run) - 1
	}
	model, err := bpe.Learn(ctx, runs, bpe.MinSize+len(alphabet)+min(characters/charactersPerWord, maxLongWords))
	if err != nil {
		return err
	}
	return atomicfile.Write(path, model.Save)
}

// tokens is token.Split, with words in place of runs.
func (s splitter) tokens(line string) iter.Seq[token.Token] {
	return func(yield func(token.Token) bool) {
		for t := range token.Split(line) {
			words := []string{t.Text}
			if s.encoder != nil && token.IsUnspaced(t.Text) {
				words = s.encoder.Units(t.Text)
			}
			for _, t.Text = range words {
				if !yield(t) {
					return
				}
				t.Space = ""
			}
		}
	}
}

// spaced has a space between any two of the line's words.
func (s splitter) spaced(line string) string {
	if s.encoder == nil {
		return line
	}
	var b strings.Builder
	for t := range s.tokens(line) {
		b.WriteString(t.Text + " ")
	}
	return b.String()
}

// readWords reads texts of one side for the lexicon's stages.
func (r *run) readWords(ctx context.Context, side int, texts ...text) corpus.Lines {
	return func(yield func(string, error) bool) {
		for line, err := range readLines(ctx, texts...) {
			if !yield(r.splitters[side].spaced(line), err) {
				return
			}
		}
	}
}

// readWordPairs does the same for the out-of-domain pairs.
func (r *run) readWordPairs(ctx context.Context) corpus.Pairs {
	return func(yield func([2]string, error) bool) {
		for pair, err := range r.readPairs(ctx, r.in.train.prefix) {
			if !yield([2]string{r.splitters[0].spaced(pair[0]), r.splitters[1].spaced(pair[1])}, err) {
				return
			}
		}
	}
}
