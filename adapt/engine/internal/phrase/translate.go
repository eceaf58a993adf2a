package phrase

import (
	"context"
	"slices"

	"github.com/godali/godali/internal/glossary"
	"github.com/godali/godali/internal/parallel"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/lexind/align"
)

const (
	// For each unit of a beam's width, a stack keeps stackEach hypotheses of the popsEach that are made.
	stackEach = 8
	popsEach  = 16
)

// Options say how to translate.
type Options struct {
	Beam, NBest, Threads int // each at least 1
	// Glossary holds (source, target) words or phrases. Wherever a line holds a source, its translation holds the target.
	Glossary [][2]string
	// Lexicon holds (source, target) words, for those that the model does not know. A source's first entry counts.
	Lexicon [][2]string
}

// A Translation is one entry of a line's n-best list.
type Translation struct {
	Text  string
	Score float64 // the weighted sum of its features
	Words int
}

// A Translator translates lines, on several threads. It belongs to one goroutine.
type Translator struct {
	decoders []decoder
	glossary *glossary.Glossary
	nBest    int
}

// NewTranslator returns a translator that uses m.
func (m *Model) NewTranslator(o Options) *Translator {
	lexicon := map[string]string{}
	for _, entry := range slices.Backward(o.Lexicon) {
		lexicon[token.Fold(entry[0])] = entry[1]
	}
	d := decoder{Model: m, weights: m.weights, lexicon: lexicon, stack: stackEach * o.Beam, pops: popsEach * o.Beam}
	return &Translator{slices.Repeat([]decoder{d}, o.Threads), glossary.New(o.Glossary, glossary.Source), o.NBest}
}

// Translate gives each line 1 to NBest different translations, best first. A blank line gets an empty one.
func (t *Translator) Translate(ctx context.Context, lines []string) ([][]Translation, error) {
	lists := make([][]Translation, len(lines))
	err := t.each(ctx, len(lines), func(d *decoder, i int) {
		d.translate(ctx, lines[i], t.split(lines[i]), t.nBest, func(found Translation, _ []step) {
			if !slices.ContainsFunc(lists[i], func(other Translation) bool { return other.Text == found.Text }) {
				lists[i] = append(lists[i], found)
			}
		})
	})
	return lists, err
}

func (t *Translator) each(ctx context.Context, n int, work func(d *decoder, i int)) error {
	parallel.For(ctx, min(len(t.decoders), max(n, 1)), n, func(thread int) func(int) {
		return func(i int) { work(&t.decoders[thread], i) }
	})
	return ctx.Err()
}

// split gives the words of a line, a glossary's term being one.
func (t *Translator) split(line string) (words []word) {
	from := 0
	for m := range t.glossary.Matches(line) {
		words = add(split(words, line, from, m.Start), word{text: line[m.Start:m.End], given: m.Translation, end: m.End}, line)
		from = m.End
	}
	words = split(words, line, from, len(line))
	end := 0
	for sentence := range token.Sentences(line) {
		end += len(sentence)
		if next, _ := slices.BinarySearchFunc(words, end+1, func(w word, end int) int { return w.end - end }); next > 0 && next < len(words) {
			words[next-1].closes = true
		}
	}
	return words
}

// translate visits the n best translations of a line. One that is too long for a search is cut, and its
// translations differ only in their last parts, whose steps are what visit gets.
func (d *decoder) translate(ctx context.Context, line string, source []word, n int, visit func(Translation, []step)) {
	if len(source) == 0 {
		visit(Translation{}, nil)
		return
	}
	var before Translation
	for w := d.Style.writerFor(line, source); len(source) > 0 && ctx.Err() == nil; {
		part, wanted := source[:cutPoint(source)], 1
		if source = source[len(part):]; len(source) == 0 {
			wanted = n
		}
		for steps, score := range d.nBest(d.search(part), wanted) {
			longer := w
			t := Translation{Score: before.Score + float64(score), Words: before.Words + d.write(&longer, steps, part)}
			if len(source) > 0 {
				w, before = longer, t
				break
			}
			t.Text, w.text = longer.String(), longer.text[:len(w.text)]
			visit(t, steps)
		}
	}
}

// cutPoint is how many words are searched together: all, or else as many as end a sentence, or in a mark, or fit.
func cutPoint(words []word) int {
	if len(words) <= align.MaxWords {
		return len(words)
	}
	cut := align.MaxWords
	for i, w := range slices.Backward(words[:align.MaxWords]) {
		if w.closes {
			return i + 1
		}
		if cut == align.MaxWords && w.kind == mark && !w.right {
			cut = i + 1
		}
	}
	return cut
}

// write writes the words of some steps, and counts them.
func (m *Model) write(w *writer, steps []step, source []word) (words int) {
	for _, s := range steps {
		for _, form := range m.table.text[s.at:][:s.length] {
			w.write(&m.forms[form])
		}
		if given := source[s.start].given; given != "" {
			w.writeTerm(given, s.own)
		} else {
			for i := range s.own {
				w.write(&s.own[i])
			}
		}
		w.opening = w.opening || source[s.end-1].closes && w.last.kind == mark
		words += len(s.ids)
	}
	return words
}
