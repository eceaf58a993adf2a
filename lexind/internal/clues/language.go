// Package clues finds what text and spelling, rather than word vectors, say about a pair of words.
// It knows nothing of any one language.
package clues

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/internal/token"
)

const (
	maxSentences     = 300_000 // of a language, sampled, that are searched for translations of each other
	maxSentenceWords = 40      // distinct ones
)

// A Language is a vocabulary and what its texts show of it.
type Language struct {
	Words []string
	ids   map[string]int32

	counts    [][]float32 // by text and word
	totals    []float32   // by text
	sentences [][]int32   // each with its words once, in order
	holders   [][]int32   // by word: its sentences
	profiles  profiles
	spelling
}

// Read counts the words in a language's monolingual texts, one for each domain. A text may be nil.
func Read(ctx context.Context, words []string, texts []corpus.Lines, random *rand.Rand) (*Language, error) {
	l := &Language{Words: words, ids: make(map[string]int32, len(words)), totals: make([]float32, len(texts)), spelling: spell(words)}
	for id, word := range slices.Backward(words) {
		l.ids[word] = int32(id)
	}
	var tokens []string
	var ids []int32
	offered := 0
	for i, text := range texts {
		counts := make([]int64, len(words))
		if text == nil {
			text = seq.Of[string]()
		}
		for line, err := range text {
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			tokens, ids = token.Words(tokens[:0], line), ids[:0]
			for _, t := range tokens {
				if id, found := l.ids[t]; found {
					counts[id]++
					ids = append(ids, id)
				}
			}
			if ids = distinct(ids); len(ids) > 1 && len(ids) <= maxSentenceWords {
				if offered++; offered <= maxSentences {
					l.sentences = append(l.sentences, slices.Clone(ids))
				} else if at := random.IntN(offered); at < maxSentences {
					l.sentences[at] = slices.Clone(ids)
				}
			}
		}
		l.counts = append(l.counts, make([]float32, len(words)))
		var total int64
		for id, n := range counts {
			l.counts[i][id], total = float32(n), total+n
		}
		l.totals[i] = float32(total)
	}
	slices.SortFunc(l.sentences, slices.Compare)
	l.sentences = slices.CompactFunc(l.sentences, slices.Equal)
	l.holders = make([][]int32, len(words))
	for n, sentence := range l.sentences {
		for _, word := range sentence {
			l.holders[word] = append(l.holders[word], int32(n))
		}
	}
	l.profiles = l.profile(ctx)
	return l, ctx.Err()
}

// distinct keeps the first of each id, in place. It gives up on a line that is too long to be a sentence.
func distinct(ids []int32) []int32 {
	kept := ids[:0]
	for _, id := range ids {
		if len(kept) <= maxSentenceWords && !slices.Contains(kept, id) {
			kept = append(kept, id)
		}
	}
	return kept
}

// ID finds a word.
func (l *Language) ID(word string) (id int32, found bool) {
	id, found = l.ids[word]
	return id, found
}

// IsWord tells words from numbers and punctuation.
func IsWord(t string) bool { return strings.ContainsFunc(t, unicode.IsLetter) }

// InDomain is how often the monolingual texts hold a word.
func (l *Language) InDomain(word int32) (n float32) {
	for _, counts := range l.counts {
		n += counts[word]
	}
	return n
}

func log(x float32) float32  { return float32(math.Log(float64(x))) }
func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

const frequencyClues = 5

// frequencies appends how alike two words' frequencies are, in the domains that both languages have. Counts in the
// parallel text are left out: they would give away the aligned words, and teach nothing about the others.
func frequencies(dst []float32, a *Language, s int32, b *Language, t int32) []float32 {
	var overlap, sumS, sumT, missing float32
	for i := range a.counts {
		if a.totals[i] > 0 && b.totals[i] > 0 {
			x, y := a.counts[i][s], b.counts[i][t]*a.totals[i]/b.totals[i] // as in a text of the source's size
			overlap, sumS, sumT, missing = overlap+sqrt(x*y), sumS+x, sumT+y, missing+max(0, x-2*y)
		}
	}
	return append(dst, (overlap+0.5)/sqrt((sumS+0.5)*(sumT+0.5)), missing/(sumS+2), log((sumS+1)/(sumT+1))/2, log(sumS+1)/4, log(sumT+1)/4)
}

// loans gives each word of b the share of its uses that are in a's texts. A word that both have is rarely another's translation.
func loans(a, b *Language) []float32 {
	shares := make([]float32, len(b.Words))
	for t, word := range b.Words {
		if same, found := a.ids[word]; found {
			shares[t] = (a.InDomain(same) + 0.1) / (a.InDomain(same) + b.InDomain(int32(t)) + 1)
		}
	}
	return shares
}
