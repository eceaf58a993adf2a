package adapt

import (
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/godali/godali/internal/glossary"
	"github.com/godali/godali/internal/token"
)

// compoundShare of the word pairs that have a compound become it.
const compoundShare = 0.8

// A dictionary says what the target language's words and terms become.
type dictionary struct {
	words     choices
	compounds choices // by two words and a space
	random    *rand.Rand
	terms     *glossary.Glossary
	splitter  splitter // of the target language
	// keepSpaces is for text that the user cut into words, with spaces that its script does not have.
	keepSpaces bool
}

// A draft is a source sentence in the making, with the number of target words so far, and of those translated.
type draft struct {
	strings.Builder
	words, translated int
	last              piece
}

// A piece is some target text, and what it became.
type piece struct{ target, source string }

func lastCharacter(s string) string {
	_, size := utf8.DecodeLastRuneInString(s)
	return s[len(s)-size:]
}

// add appends a piece. It keeps the space before it, unless translation has changed whether the script wants one.
func (d dictionary) add(b *draft, space string, p piece) {
	wasTight := token.IsUnspaced(lastCharacter(b.last.target)) || token.IsUnspaced(p.target)
	before := lastCharacter(b.last.source)
	switch {
	case b.last.target == b.last.source && p.target == p.source:
	case token.IsUnspaced(before) && token.IsUnspaced(p.source) && !d.keepSpaces:
		space = ""
	case space == "" && wasTight && b.Len() > 0 && !token.IsUnspaced(before) && !token.IsUnspaced(p.source) && !token.IsPunct(p.source):
		space = " "
	}
	b.WriteString(space + p.source)
	b.last = p
}

// wordForWord back-translates a target sentence (Hu et al. 2019, section 2.2): first the glossary's
// terms, then word by word. Words that the dictionary lacks are copied as they are.
func (d dictionary) wordForWord(sentence string) (source string, words, translated int) {
	var b draft
	done := 0
	for m := range d.terms.Matches(sentence) {
		before := strings.TrimRightFunc(sentence[done:m.Start], unicode.IsSpace)
		d.addWords(&b, before)
		d.add(&b, sentence[done+len(before):m.Start], piece{sentence[m.Start:m.End], m.Translation})
		n := len(token.Words(nil, sentence[m.Start:m.End]))
		b.words, b.translated, done = b.words+n, b.translated+n, m.End
	}
	d.addWords(&b, sentence[done:])
	return b.String(), b.words, b.translated
}

func (d dictionary) addWords(b *draft, text string) {
	tokens := slices.Collect(d.splitter.Tokens(text))
	for i := 0; i < len(tokens); i++ {
		t, n, table := tokens[i], 1, d.words
		if len(d.compounds) > 0 && i+1 < len(tokens) {
			if both := t.Text + " " + tokens[i+1].Text; d.compounds[token.Fold(both)] != nil && d.random.Float64() < compoundShare {
				t.Text, n, table = both, 2, d.compounds
				i++
			}
		}
		out, known := table.draw(t.Text, d.random)
		if isWord(t.Text) {
			if known {
				out = capitaliseLike(t.Text, out, b.words == 0)
				b.translated += n
			}
			b.words += n
		}
		d.add(b, t.Space, piece{t.Text, out})
	}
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
