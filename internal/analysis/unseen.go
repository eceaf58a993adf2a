package analysis

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/token"
)

const (
	unseenVersion = 1
	// minSharedLetters is the length of the shortest subword that counts as shared, in a script with spaces.
	minSharedLetters = 3
)

// UnseenInput is what [FindUnseen] reads, each stream once.
type UnseenInput struct {
	General Vocabulary   // of the source side of the out-of-domain corpus
	Test    corpus.Pairs // its source side cut into words as General was
	// Reference lists the right translations. The paper draws them from aligned in-domain pairs.
	Reference [][2]string
	// A word's frequency is that of its translations in Mono, the domain's target text, plus its own in
	// Pseudo, the source side of a pseudo corpus. Give one, or neither for no frequency buckets.
	Mono, Pseudo corpus.Lines
	// Subwords are those of the model. Without them no words share a subword.
	Subwords bpe.Segmenter
}

// Unseen holds the source words of a test set that the out-of-domain corpus lacks (section 3.3), with all
// that it takes to score a system on them. It is small, safe for concurrent use, and can be saved as JSON.
type Unseen struct {
	Version int                   `json:"version"`
	Words   map[string]UnseenWord `json:"words"`
	// Sentences has, for each test sentence, its unseen words that have a translation, and whether its reference holds one.
	Sentences []map[string]bool `json:"sentences"`
	Counted   bool              `json:"counted"` // whether frequencies are known
}

// An UnseenWord has no translations if the reference lexicon lacks it.
type UnseenWord struct {
	Translations []Translation `json:"translations,omitempty"`
	Frequency    int64         `json:"frequency,omitempty"`
}

// A Translation is a case-folded word or phrase.
type Translation struct {
	Text          string `json:"text"`
	SharesSubword bool   `json:"shares_subword,omitempty"`
}

// Has reports whether a word of the test set's source side, in any case, is unseen.
func (u *Unseen) Has(word string) bool {
	_, found := u.Words[token.Fold(word)]
	return found
}

// LoadUnseen reads the JSON of an [Unseen].
func LoadUnseen(path string) (*Unseen, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Input("%w", err)
	}
	var u Unseen
	if err := json.Unmarshal(data, &u); err != nil || u.Version != unseenVersion {
		return nil, fault.Input("%s is not a list of unseen words of version %d", path, unseenVersion)
	}
	return &u, nil
}

// FindUnseen does the work that all systems on one test set share.
func FindUnseen(ctx context.Context, in UnseenInput) (*Unseen, error) {
	u := &Unseen{Version: unseenVersion, Words: map[string]UnseenWord{}, Counted: in.Mono != nil || in.Pseudo != nil}
	reference := map[string][]string{} // by unseen word
	type sentence struct {
		unseen []string
		target string
	}
	var sentences []sentence
	err := each(ctx, "finding unseen words", in.Test, func(pair [2]string) error {
		s := sentence{}
		for _, word := range wordsOf(nil, pair[0]) {
			if in.General.Count(word) == 0 {
				word = strings.Clone(word)
				s.unseen, s.target, reference[word] = append(s.unseen, word), pair[1], nil
			}
		}
		sentences = append(sentences, s)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, pair := range in.Reference {
		source := token.Fold(pair[0])
		if known, unseen := reference[source]; unseen {
			if target := token.Fold(pair[1]); len(wordsOf(nil, target)) > 0 && !slices.Contains(known, target) {
				reference[source] = append(known, target)
			}
		}
	}
	for word, targets := range reference {
		translations, err := describe(word, targets, in.Subwords)
		if err != nil {
			return nil, err
		}
		u.Words[word] = UnseenWord{Translations: translations}
	}
	for _, s := range sentences {
		valid, target := map[string]bool{}, unitsOf(nil, s.target)
		for _, word := range s.unseen {
			if w := u.Words[word]; len(w.Translations) > 0 {
				_, valid[word] = w.findIn(target)
			}
		}
		u.Sentences = append(u.Sentences, valid)
	}
	if in.Mono != nil {
		err = u.count(ctx, in.Mono, func(word string) []string { return reference[word] })
	}
	if err == nil && in.Pseudo != nil {
		err = u.count(ctx, in.Pseudo, func(word string) []string { return []string{word} })
	}
	return u, err
}

// unitsOf returns the case-folded tokens of a line, in buffer's memory. A script without spaces
// gives single characters, so that a word is found in it however either was cut.
func unitsOf(buffer []string, line string) []string {
	units := buffer[:0]
	for t := range token.Split(line) {
		if token.IsUnspaced(t.Text) {
			units = slices.AppendSeq(units, strings.SplitSeq(t.Text, ""))
		} else if t.Text != "" {
			units = append(units, token.Fold(t.Text))
		}
	}
	return units
}

func startsWith(units, phrase []string) bool {
	return len(phrase) <= len(units) && slices.Equal(units[:len(phrase)], phrase)
}

// findIn returns the first of the word's translations that a sentence holds.
func (w UnseenWord) findIn(sentence []string) (Translation, bool) {
	for _, t := range w.Translations {
		phrase := unitsOf(nil, t.Text)
		for i := range sentence {
			if startsWith(sentence[i:], phrase) {
				return t, true
			}
		}
	}
	return Translation{}, false
}

func describe(word string, targets []string, subwords bpe.Segmenter) ([]Translation, error) {
	var translations []Translation
	for _, target := range targets {
		t := Translation{Text: target}
		if subwords != nil {
			var pieces [2][]string
			for i, text := range []string{word, target} {
				split, err := subwords.Split(nil, text)
				if err != nil {
					return nil, err
				}
				pieces[i] = longPieces(string(split))
			}
			t.SharesSubword = slices.ContainsFunc(pieces[0], func(p string) bool { return slices.Contains(pieces[1], p) })
		}
		translations = append(translations, t)
	}
	return translations, nil
}

// longPieces returns the subwords that are long enough to count as shared, without the marks of their place in a word.
func longPieces(split string) (pieces []string) {
	for piece := range strings.FieldsSeq(split) {
		piece = strings.TrimPrefix(strings.TrimSuffix(piece, "@@"), "▁")
		isByte := strings.HasPrefix(piece, "<")
		if !isByte && (utf8.RuneCountInString(piece) >= minSharedLetters || token.IsUnspaced(piece)) {
			pieces = append(pieces, piece)
		}
	}
	return pieces
}

// count adds to each word's frequency the occurrences in text of the phrases that stand for it.
func (u *Unseen) count(ctx context.Context, text corpus.Lines, phrasesOf func(word string) []string) error {
	type wanted struct {
		word   string
		phrase []string
	}
	byFirst := map[string][]wanted{}
	for word := range u.Words {
		for _, phrase := range phrasesOf(word) {
			units := unitsOf(nil, phrase)
			byFirst[units[0]] = append(byFirst[units[0]], wanted{word, units})
		}
	}
	var units []string
	return each(ctx, "counting unseen words", text, func(line string) error {
		units = unitsOf(units, line)
		for i, unit := range units {
			for _, w := range byFirst[unit] {
				if startsWith(units[i:], w.phrase) {
					entry := u.Words[w.word]
					entry.Frequency++
					u.Words[w.word] = entry
				}
			}
		}
		return nil
	})
}
