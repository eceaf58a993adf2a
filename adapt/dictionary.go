package adapt

import (
	"math"
	"math/rand/v2"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/glossary"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/lexind"
)

// A dictionary says what the target language's words and terms become.
type dictionary struct {
	words    map[string][]choice // by case-folded word
	random   *rand.Rand          // draws among several choices
	terms    *glossary.Glossary
	splitter splitter // of the target language
	// keepSpaces is for text that the user cut into words, with spaces that its script does not have.
	keepSpaces bool
}

// A choice is a source word in its usual spelling.
type choice struct {
	word string
	upTo float64 // the sum of its weight and those before it
}

func (d dictionary) lookUp(target string) (source string, known bool) {
	choices, i := d.words[token.Fold(target)], 0
	if len(choices) == 0 {
		return target, false
	}
	if len(choices) > 1 {
		x := d.random.Float64() * choices[len(choices)-1].upTo
		i = sort.Search(len(choices)-1, func(i int) bool { return choices[i].upTo > x })
	}
	return choices[i].word, true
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
	for t := range d.splitter.Tokens(text) {
		out, known := d.lookUp(t.Text)
		if isWord(t.Text) {
			if known {
				out = capitaliseLike(t.Text, out, b.words == 0)
				b.translated++
			}
			b.words++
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

// bestByTarget takes each target word's highest-scoring row, the first among equals.
// It ignores rows that would change a number or a punctuation mark.
func bestByTarget(lexicon lexind.Lexicon) map[string]lexind.Entry {
	best := map[string]lexind.Entry{}
	for _, e := range lexicon {
		if old, ok := best[e.Target]; (!ok || e.Score > old.Score) && mayTranslate(e.Source, e.Target) {
			best[e.Target] = e
		}
	}
	return best
}

// sourceChoices gives each target word its best source word. Given the uses of words in the domain's source text, it adds
// every used word whose own best translation is that target. The pseudo pairs then show the forms and synonyms that the domain has.
func sourceChoices(lexicon lexind.Lexicon, uses map[string]*int) map[string][]choice {
	best, bestOfSource, words := bestByTarget(lexicon), bestByTarget(inverted(lexicon)), map[string][]choice{}
	for _, e := range lexicon {
		weight := 0.0
		if n := uses[e.Source]; n != nil && bestOfSource[e.Source].Source == e.Target && mayTranslate(e.Source, e.Target) {
			weight = math.Pow(float64(*n), 0.75)
		}
		if weight == 0 && e != best[e.Target] {
			continue
		}
		c, others := choice{e.Source, max(weight, 0.5) * float64(e.Score) * float64(e.Score)}, words[e.Target]
		if len(others) > 0 {
			c.upTo += others[len(others)-1].upTo
		}
		words[e.Target] = append(others, c)
	}
	return words
}

// respell spells each choice as sourceText mostly does.
func respell(words map[string][]choice, sourceText corpus.Lines) error {
	spellings := map[string]spellingCounts{}
	for _, choices := range words {
		for _, c := range choices {
			spellings[c.word] = nil
		}
	}
	err := countSpellings(spellings, sourceText)
	for _, choices := range words {
		for i, c := range choices {
			choices[i].word = spellings[c.word].usual(c.word)
		}
	}
	return err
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
