// Command grow writes a parallel corpus N times as long as a given one, whose vocabulary grows by Heaps' law.
//
// The first copy is the corpus itself. In the others, each word carries on a Pitman-Yor process: it is spelt in one of its
// earlier ways, or now and then in a new one. The discount is the share of words that occur once, which is Heaps' exponent.
// A word and its translation in the lexicon share their process, so they change together. Some such pairs also give way
// to others that are about as frequent, so that words keep meeting new neighbours.
package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/lexind"
)

const (
	swapShare = 0.25 // of the translated words of a copy
	unswapped = 100  // the commonest, which hold a sentence together
)

// A word is one of either language, or one of each that translate each other.
type word struct {
	spelling [2]string
	uses     []int32 // of each variant; 0 is its own spelling
	total    int32
	rank     int // among those of both languages, or 0
}

// draw picks the variant of the next use.
func (w *word) draw(random *rand.Rand, discount float64) (variant int) {
	for x := random.Float64() * float64(w.total); variant < len(w.uses); variant++ {
		if x -= float64(w.uses[variant]) - discount; x < 0 {
			break
		}
	}
	if variant == len(w.uses) {
		w.uses = append(w.uses, 0)
	}
	w.uses[variant]++
	w.total++
	return variant
}

// A use is what a word of a pair becomes.
type use struct {
	word, becomes *word
	sides         [2]bool
	variant       int
}

// write spells it in place of text. Variants add syllables, in turn before and after the word.
func (u use) write(out *bufio.Writer, side int, text string) {
	if u.variant == 0 && u.becomes == u.word {
		_, _ = out.WriteString(text) // Flush has the error
		return
	}
	const consonants, vowels = "bdfgklmnprstvz", "aeiou"
	spelt, affix := u.becomes.spelling[side], ""
	for n := u.variant; n > 0; n /= len(consonants) * len(vowels) {
		at := n + len(spelt) + int(spelt[0])
		affix += string(consonants[at%len(consonants)]) + string(vowels[at/len(consonants)%len(vowels)])
	}
	if u.variant%2 == 1 {
		spelt = affix + spelt
	} else {
		spelt += affix
	}
	initial, size := utf8.DecodeRuneInString(spelt)
	if first, _ := utf8.DecodeRuneInString(text); unicode.IsUpper(first) {
		initial = unicode.ToTitle(initial)
	}
	_, _ = out.WriteString(string(initial) + spelt[size:])
}

type grower struct {
	words    [2]map[string]*word
	ranked   []*word // the translated ones, commonest first
	discount float64
	random   *rand.Rand

	uses   []use
	tokens [2][]token.Token
	useOf  [2][]int // by token, or -1
}

func isWord(text string) bool { return text != "" && !token.IsPunct(text) && !token.IsNumber(text) }

// load finds the words of a pair, each once.
func (g *grower) load(pair [2]string) {
	g.uses = g.uses[:0]
	for side, line := range pair {
		g.tokens[side], g.useOf[side] = slices.AppendSeq(g.tokens[side][:0], token.Split(line)), g.useOf[side][:0]
		for _, t := range g.tokens[side] {
			at := -1
			if isWord(t.Text) {
				w := g.find(side, token.Fold(t.Text))
				if at = slices.IndexFunc(g.uses, func(u use) bool { return u.word == w }); at < 0 {
					at, g.uses = len(g.uses), append(g.uses, use{word: w, becomes: w})
				}
				g.uses[at].sides[side] = true
			}
			g.useOf[side] = append(g.useOf[side], at)
		}
	}
}

func (g *grower) find(side int, folded string) *word {
	w := g.words[side][folded]
	if w == nil {
		w = new(word)
		w.spelling[side], g.words[side][folded] = folded, w
	}
	return w
}

// learn ends the first copy.
func (g *grower) learn() {
	var once, all float64
	for _, words := range g.words {
		for _, w := range words {
			if all++; w.total == 1 {
				once++
			}
			w.uses = []int32{w.total}
		}
	}
	g.discount = once / all
	g.ranked = slices.DeleteFunc(g.ranked, func(w *word) bool { return w.total == 0 })
	slices.SortStableFunc(g.ranked, func(a, b *word) int { return cmp.Compare(b.total, a.total) })
	for i, w := range g.ranked {
		w.rank = i
	}
	log.Printf("%d and %d words; Heaps' exponent is %.2f", len(g.words[0]), len(g.words[1]), g.discount)
}

// vary decides what the loaded words become. A swap goes to between half and twice the rank.
func (g *grower) vary() {
	for i := range g.uses {
		u := &g.uses[i]
		if u.sides[0] && u.sides[1] && u.word.rank >= unswapped && g.random.Float64() < swapShare {
			if rank := int(float64(u.word.rank) * math.Exp2(2*g.random.Float64()-1)); rank < len(g.ranked) {
				u.becomes = g.ranked[rank]
			}
		}
		u.variant = u.becomes.draw(g.random, g.discount)
	}
}

func grow(pairs corpus.Pairs, lexicon lexind.Lexicon, times int, out [2]*bufio.Writer) error {
	g := grower{words: [2]map[string]*word{{}, {}}, random: rand.New(rand.NewPCG(1, 0))}
	for _, e := range lexicon {
		if isWord(e.Source) && isWord(e.Target) && g.words[0][e.Source] == nil && g.words[1][e.Target] == nil {
			w := &word{spelling: [2]string{e.Source, e.Target}}
			g.words[0][e.Source], g.words[1][e.Target], g.ranked = w, w, append(g.ranked, w)
		}
	}
	for n := range times {
		for pair, err := range pairs {
			if err != nil {
				return err
			}
			if g.load(pair); n > 0 {
				g.vary()
			} else {
				for _, u := range g.uses {
					u.word.total++
				}
			}
			g.write(out)
		}
		if n == 0 {
			g.learn()
		}
	}
	return errors.Join(out[0].Flush(), out[1].Flush())
}

func (g *grower) write(out [2]*bufio.Writer) {
	for side, tokens := range g.tokens {
		for i, t := range tokens {
			var u use // which changes nothing
			if at := g.useOf[side][i]; at >= 0 {
				u = g.uses[at]
			}
			_, _ = out[side].WriteString(t.Space)
			u.write(out[side], side, t.Text)
		}
		_ = out[side].WriteByte('\n')
	}
}

func main() {
	langs, times := flag.String("langs", "de-en", "source and target language"), flag.Int("times", 10, "copies to write")
	flag.Parse()
	if log.SetFlags(0); flag.NArg() != 3 {
		log.Fatal("usage: grow [-langs de-en] [-times 10] CORPUS LEXICON PREFIX, where LEXICON is from 'godali align --lexicon-out'")
	}
	if err := run(context.Background(), *langs, *times, flag.Arg(0), flag.Arg(1), flag.Arg(2)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, pair string, times int, spec, lexiconPath, prefix string) (err error) {
	langs, err := corpus.ParseLangs(pair)
	if err != nil {
		return err
	}
	lexicon, err := lexind.ReadLexicon(ctx, lexiconPath, corpus.ReadLines(ctx, corpus.Options{}, lexiconPath))
	if err != nil {
		return err
	}
	var out [2]*bufio.Writer
	for side, lang := range langs {
		file, failure := os.OpenFile(prefix+"."+lang, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		out[side] = bufio.NewWriterSize(file, 1<<20)
	}
	return grow(corpus.ReadPairs(ctx, corpus.Options{}, spec, langs), lexicon, times, out)
}
