package adapt

import (
	"context"
	"io"
	"iter"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/lexind"
)

const (
	pseudoPrefix = "pseudo"
	// paragraphBytes is the length above which a line of monolingual text is split into sentences.
	// Shorter lines train well as they are, and are spared the splitter's mistakes.
	paragraphBytes = 200
)

// A dictionary maps case-folded target words to source words in their usual spelling.
type dictionary map[string]string

// wordForWord back-translates a target sentence (Hu et al. 2019, section 2.2). Words that the
// dictionary lacks are copied as they are. It also counts the words, and those it translated.
func (d dictionary) wordForWord(sentence string) (source string, words, translated int) {
	var b strings.Builder
	for t := range token.Split(sentence) {
		out, known := d[token.Fold(t.Text)]
		if !known {
			out = t.Text
		}
		if isWord(t.Text) {
			if known {
				out = capitaliseLike(t.Text, out, words == 0)
				translated++
			}
			words++
		}
		b.WriteString(t.Space + out)
	}
	return b.String(), words, translated
}

// capitaliseLike gives source the capitals that belong to the sentence rather than to the
// target word: that of a first word, and those of a word in upper case.
func capitaliseLike(target, source string, first bool) string {
	initial, size := utf8.DecodeRuneInString(target)
	switch {
	case !unicode.IsUpper(initial):
		return source
	case size < len(target) && target == strings.ToUpper(target):
		return strings.ToUpper(source)
	case first:
		initial, size = utf8.DecodeRuneInString(source)
		return string(unicode.ToTitle(initial)) + source[size:]
	}
	return source
}

func isWord(t string) bool { return t != "" && !token.IsPunct(t) && !token.IsNumber(t) }

// newDictionary takes each target word's highest-scoring row, the first among equals, and spells its
// source word as sourceText mostly does. It ignores rows that would change a number or a punctuation mark.
func newDictionary(lexicon lexind.Lexicon, sourceText corpus.Lines) (dictionary, error) {
	best := map[string]lexind.Entry{}
	for _, e := range lexicon {
		if old, ok := best[e.Target]; (!ok || e.Score > old.Score) && mayTranslate(e.Source, e.Target) {
			best[e.Target] = e
		}
	}
	spellings := map[string]spellingCounts{}
	for _, e := range best {
		spellings[e.Source] = nil
	}
	if err := countSpellings(spellings, sourceText); err != nil {
		return nil, err
	}
	d := dictionary{}
	for target, e := range best {
		d[target] = spellings[e.Source].usual(e.Source)
	}
	return d, nil
}

func mayTranslate(source, target string) bool {
	if isWord(target) {
		return strings.ContainsFunc(source, unicode.IsLetter)
	}
	noSeparators := strings.NewReplacer(".", "", ",", "")
	return token.IsNumber(target) && noSeparators.Replace(source) == noSeparators.Replace(target)
}

// spellingCounts count the written forms of one word inside sentences.
type spellingCounts map[string]*int64

// countSpellings fills in the counts of the words that are keys of spellings.
// A word that opens a line or a sentence says nothing about its own capital, and is left out.
func countSpellings(spellings map[string]spellingCounts, text corpus.Lines) error {
	for line, err := range text {
		if err != nil {
			return err
		}
		inside := false
		for t := range token.Split(line) {
			if !isWord(t.Text) {
				inside = inside && t.Text != "." && t.Text != "!" && t.Text != "?"
				continue
			}
			folded := token.Fold(t.Text)
			if counts, wanted := spellings[folded]; wanted && inside {
				if counts == nil {
					counts = spellingCounts{}
					spellings[strings.Clone(folded)] = counts
				}
				if counts[t.Text] == nil {
					counts[strings.Clone(t.Text)] = new(int64)
				}
				*counts[t.Text]++
			}
			inside = true
		}
	}
	return nil
}

// usual returns the commonest form; lower case wins a tie.
func (c spellingCounts) usual(fallback string) string {
	best, most := fallback, int64(0)
	for form, n := range c {
		if *n > most || *n == most && form > best {
			best, most = form, *n
		}
	}
	return best
}

// sentences yields a line, or the sentences of a paragraph, without surrounding blanks.
func sentences(line string) iter.Seq[string] {
	return func(yield func(string) bool) {
		parts := token.Sentences(line)
		if len(line) <= paragraphBytes {
			parts = func(yield func(string) bool) { yield(line) }
		}
		for part := range parts {
			if part = strings.TrimSpace(part); part != "" && !yield(part) {
				return
			}
		}
	}
}

// pseudo makes the pseudo-parallel corpus. Without a lexicon its source side is a copy of its target side.
func (r *run) pseudo(ctx context.Context, lexicon *artifact) ([]artifact, error) {
	names := r.pseudoNames()
	inputs := []any{names, r.in.target}
	if lexicon != nil {
		inputs = append(inputs, lexicon, r.in.side(0))
	}
	return r.do(ctx, stage{
		name: "pseudo", version: 1, inputs: inputs, outputs: names,
		build: func(dir string, report *Stage) error {
			var d dictionary
			if lexicon != nil {
				entries, err := readLexicon(ctx, lexicon.path)
				if err != nil {
					return err
				}
				if d, err = newDictionary(entries, readLines(ctx, r.in.side(0)...)); err != nil {
					return err
				}
			}
			return atomicfile.Write(filepath.Join(dir, names[0]), func(source io.Writer) error {
				return atomicfile.Write(filepath.Join(dir, names[1]), func(target io.Writer) (err error) {
					report.Figures, err = r.backTranslate(ctx, d, source, target)
					return err
				})
			})
		},
	})
}

func (o Options) pseudoNames() []string {
	return []string{pseudoPrefix + "." + o.Langs[0], pseudoPrefix + "." + o.Langs[1]}
}

func (r *run) backTranslate(ctx context.Context, d dictionary, source, target io.Writer) (figures, error) {
	var pairs, words, translated int
	for line, err := range readLines(ctx, r.in.target) {
		if err != nil {
			return nil, err
		}
		for sentence := range sentences(line) {
			out, n, known := d.wordForWord(sentence)
			pairs, words, translated = pairs+1, words+n, translated+known
			if _, err := io.WriteString(source, out+"\n"); err != nil {
				return nil, err
			}
			if _, err := io.WriteString(target, sentence+"\n"); err != nil {
				return nil, err
			}
		}
	}
	progress.Logf(ctx, "%d pseudo pairs; %d of their %d words were translated and the rest copied", pairs, translated, words)
	return figures{"pairs": float64(pairs), "words": float64(words), "translated_words": float64(translated)}, nil
}
