package adapt

import (
	"strings"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/token"
)

// respell spells each choice as sourceText mostly does.
func respell(sourceText corpus.Lines, tables ...choices) error {
	spellings := map[string]spellingCounts{}
	for _, table := range tables {
		for _, list := range table {
			for _, c := range list {
				spellings[c.word] = nil
			}
		}
	}
	err := countSpellings(spellings, sourceText)
	for _, table := range tables {
		for _, list := range table {
			for i, c := range list {
				list[i].word = spellings[c.word].usual(c.word)
			}
		}
	}
	return err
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
