package phrase

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/godali/godali/internal/ngram"
	"github.com/godali/godali/internal/token"
)

// An option is one translation of a span of the sentence.
type option struct {
	span
	entry
	own      []word  // its words, unless they are the table's
	ids      []int32 // its words in the language model
	score    float32 // the weighted features that do not depend on its neighbours
	estimate float32 // score, and the language model's without a context
	last     bool    // of its span's options, which come best first
}

// A choice is the options of one span.
type choice struct {
	first    int32   // index of the best
	estimate float32 // the best's, or impossible if there are none
}

const impossible = -math.MaxFloat32 / 4

// unseen is the entry of a word that the table lacks: it mostly stays in its place.
var unseen = func() (e entry) {
	for o, p := range [orientations]float64{0.7, 0.1, 0.2} {
		e.order[0][o] = quantise(math.Log(p), orderStep)
	}
	e.order[1] = e.order[0]
	return e
}()

// collect finds the options of each span of a sentence.
func (d *decoder) collect(source []word) {
	n, longest := int32(len(source)), d.Longest[0]
	d.options, d.ids, d.hashes = d.options[:0], d.ids[:0], d.hashes[:0]
	d.choices = zeroed(d.choices, len(source))
	for i := range source {
		d.hashes = append(d.hashes, hashWord(source[i].key()))
	}
	for start := range n {
		hash, free := uint64(0), true
		for end := start + 1; end <= min(start+longest, n); end++ {
			first, at := len(d.options), span{start, end}
			hash, free = extend(hash, d.hashes[end-1]), free && source[end-1].given == ""
			if free {
				for _, e := range d.table.find(hash) {
					d.offer(option{span: at, entry: e})
				}
			}
			if len(d.options) == first && at.len() == 1 {
				d.offer(option{span: at, entry: unseen, own: d.supply(source[start])})
			}
			c := choice{int32(first), impossible}
			if options := d.options[first:]; len(options) > 0 {
				slices.SortFunc(options, func(a, b option) int { return cmp.Compare(b.estimate, a.estimate) })
				c.estimate, options[len(options)-1].last = options[0].estimate, true
			}
			d.choices[start][at.len()-1] = c
		}
	}
}

// supply translates a word without the table: by the glossary, by the lexicon, or as itself.
func (d *decoder) supply(w word) []word {
	if words := splitTarget(nil, w.given); len(words) > 0 {
		return words
	}
	if text := d.lexicon[token.Fold(w.text)]; text != "" && !strings.EqualFold(text, w.text) {
		words := splitTarget(nil, text)
		for i, w := range words { // a lexicon has no case
			if capital := capitalise(w.text); !d.knows(w.text) && d.knows(capital) {
				words[i].text = capital
			}
		}
		if len(words) > 0 {
			return words
		}
	}
	return []word{w}
}

// knows reports whether the target's training text has a form.
func (m *Model) knows(form string) bool { return m.language.ID(form) != ngram.Unknown }

func (d *decoder) offer(o option) {
	w, first := &d.weights, len(d.ids)
	for _, form := range d.table.text[o.at:][:o.length] {
		d.ids = append(d.ids, d.languageIDs[form])
	}
	for i := range o.own {
		d.ids = append(d.ids, d.language.ID(o.own[i].form()))
	}
	o.ids = d.ids[first:]
	o.score = w[phraseCount] + w[wordCount]*float32(len(o.ids))
	for i, score := range o.scores {
		o.score -= w[i] * float32(score) * scoreStep
	}
	if o.own != nil {
		o.score += w[unknownCount]
	}
	language, _ := d.read(ngram.State{}, o.ids)
	o.estimate = o.score + w[languageModel]*language
	d.options = append(d.options, o)
}

// read gives the natural log of the probability of some words, and the state after them.
func (m *Model) read(state ngram.State, ids []int32) (sum float32, _ ngram.State) {
	for _, id := range ids {
		score, next := m.language.Score(state, id)
		sum, state = sum+score, next
	}
	return sum * math.Ln10, state
}

// estimateFutures finds the best estimate for each run of words that a hypothesis can leave untranslated:
// the short gaps behind it, and the ends of the sentence.
func (d *decoder) estimateFutures(n int32) {
	d.gaps, d.tails = zeroed(d.gaps, int(n)+1), zeroed(d.tails, int(n)+1)
	for start := n - 1; start >= 0; start-- {
		best := func(length int32, after func(first int32) float32) float32 {
			best := float32(impossible)
			for first := int32(1); first <= min(length, d.Longest[0]); first++ {
				best = max(best, d.choices[start][first-1].estimate+after(first))
			}
			return best
		}
		d.tails[start] = best(n-start, func(first int32) float32 { return d.tails[start+first] })
		for length := int32(1); length <= min(d.DistortionLimit, n-start); length++ {
			d.gaps[start][length] = best(length, func(first int32) float32 { return d.gaps[start+first][length-first] })
		}
	}
}
