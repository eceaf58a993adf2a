// Package toy generates a small German-English corpus in two domains from a toy grammar.
//
// Medical nouns occur in no sentence pair that a model may learn from, only in monolingual text.
// What gives them away is what gives real words away: each noun keeps to its own few
// adjectives and verbs, in both languages.
package toy

import (
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godali/godali/internal/atomicfile"
)

// Langs are the source and target language of the corpus.
var Langs = [2]string{"de", "en"}

// A Corpus names the generated files by their prefixes.
type Corpus struct {
	Train, Dev string // everyday sentence pairs
	Mono       string // medical text; the two sides are unrelated
	Test       string // medical sentence pairs
}

// Write generates a corpus with the given number of training pairs in dir, which it replaces.
// No sentence occurs twice in it.
func Write(dir string, pairs int, seed uint64) (Corpus, error) {
	g := &grammar{rng: rand.New(rand.NewPCG(seed, 0)), used: map[string]bool{}}
	everyday, medical := g.nouns(everydayNouns), g.nouns(medicalNouns)
	anything := slices.Concat(medical, everyday)
	heldOut := max(pairs/40, 1)
	mono := g.sentences(pairs/2, medical, anything)
	mono[1] = g.sentences(pairs/2, medical, anything)[1]
	files := map[string][2]string{
		"general.train": g.sentences(pairs, everyday, everyday),
		"general.dev":   g.sentences(heldOut, everyday, everyday),
		"medical.mono":  mono,
		"medical.test":  g.sentences(heldOut, medical, medical),
	}
	err := atomicfile.WriteDir(dir, func(tmp string) error {
		for name, sides := range files {
			for i, lang := range Langs {
				err := atomicfile.Write(filepath.Join(tmp, name+"."+lang), func(w io.Writer) error {
					_, err := io.WriteString(w, sides[i])
					return err
				})
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
	return Corpus{
		Train: filepath.Join(dir, "general.train"), Dev: filepath.Join(dir, "general.dev"),
		Mono: filepath.Join(dir, "medical.mono"), Test: filepath.Join(dir, "medical.test"),
	}, err
}

// Terms maps each German medical noun to its translation, both in lower case.
func Terms() map[string]string {
	terms := map[string]string{}
	for _, noun := range medicalNouns {
		terms[strings.ToLower(noun[0])] = noun[1]
	}
	return terms
}

type noun struct {
	word
	adjectives, verbs []word
}

type grammar struct {
	rng  *rand.Rand
	used map[string]bool
}

// nouns gives each word two adjectives and two verbs of its own.
func (g *grammar) nouns(list []word) []noun {
	two := func(from []word) []word {
		order := g.rng.Perm(len(from))
		return []word{from[order[0]], from[order[1]]}
	}
	nouns := make([]noun, len(list))
	for i, w := range list {
		nouns[i] = noun{w, two(adjectives), two(verbs)}
	}
	return nouns
}

// sentences returns n new lines of German and their translations.
func (g *grammar) sentences(n int, subjects, objects []noun) [2]string {
	var sides [2]strings.Builder
	for n > 0 {
		pair := g.sentence(pick(g, subjects), pick(g, objects))
		if g.used[pair[0]] {
			continue
		}
		g.used[pair[0]] = true
		n--
		for i, s := range pair {
			sides[i].WriteString(strings.ToUpper(s[:1]) + s[1:] + ".\n")
		}
	}
	return [2]string{sides[0].String(), sides[1].String()}
}

func (g *grammar) sentence(subject, object noun) word {
	who, verb, whom := g.phrase(subject), pick(g, subject.verbs), g.phrase(object)
	if g.rng.IntN(3) > 0 {
		return join(who, verb, whom)
	}
	modal := pick(g, modals) // sends the German verb to the end
	return word{join(who, modal, whom, verb)[0], join(who, modal, verb, whom)[1]}
}

func (g *grammar) phrase(n noun) word {
	if g.rng.IntN(4) == 0 {
		return join(pick(g, determiners), n.word)
	}
	return join(pick(g, determiners), pick(g, n.adjectives), n.word)
}

func join(first word, rest ...word) word {
	for _, w := range rest {
		first = word{first[0] + " " + w[0], first[1] + " " + w[1]}
	}
	return first
}

func pick[T any](g *grammar, from []T) T { return from[g.rng.IntN(len(from))] }
