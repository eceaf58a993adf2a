package phrase

import (
	"context"
	"strings"
	"unicode"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/token"
	"github.com/godali/godali/internal/wordid"
	"github.com/godali/godali/lexind/align"
)

// A side is the sentences of one language, end to end, as ids.
type side struct {
	wordid.Text
	characters int // how many of its words are
}

func (s *side) add(words []word, name func(*word) string) {
	for i := range words {
		if s.Tokens = append(s.Tokens, s.ID(name(&words[i]))); words[i].kind == character {
			s.characters++
		}
	}
	s.Ends = append(s.Ends, len(s.Tokens))
}

// spell appends the names of sentence n to dst.
func (s *side) spell(dst []string, n int) []string {
	for _, id := range s.Sentence(n) {
		dst = append(dst, s.Words[id])
	}
	return dst
}

// unspaced reports whether the side is mostly in a script without spaces.
func (s *side) unspaced() bool { return 2*s.characters > len(s.Tokens) }

// A bitext is the training pairs.
type bitext struct {
	source side // keys
	target side // forms
	folded side // the target again, without case or spacing
	style  style

	skipped int
}

// maxCorpus is the most words of a side, which keeps positions and counts within 32 bits.
const maxCorpus = 100_000_000

func readBitext(ctx context.Context, pairs corpus.Pairs) (*bitext, error) {
	task := progress.Start(ctx, "reading pairs", 0, "pairs")
	defer task.Done()
	b := new(bitext)
	var h habits
	var source, target []word
	for pair, err := range pairs {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return nil, err
		}
		task.Add(1)
		source, target = split(source[:0], pair[0], 0, len(pair[0])), splitTarget(target[:0], pair[1])
		if !usable(source, target) {
			b.skipped++
			continue
		}
		h.note(pair[1], target)
		b.source.add(source, (*word).key)
		b.target.add(target, (*word).form)
		if max(len(b.source.Tokens), len(b.target.Tokens)) > maxCorpus {
			return nil, fault.Input("a phrase-based model takes at most %d words a side", maxCorpus)
		}
	}
	if b.source.Len() == 0 {
		return nil, fault.Input("none of the %d training pairs has 1 to %d words on both sides", b.skipped, align.MaxWords)
	}
	if b.skipped > 0 {
		progress.Warnf(ctx, "%d training pairs are left out, with a side that is blank or has over %d words", b.skipped, align.MaxWords)
	}
	b.style = style{Capitals: h.capitals > 0, PartsScripts: h.parted > 0}
	b.truecase(h.forced)
	return b, nil
}

func usable(source, target []word) bool {
	return min(len(source), len(target)) > 0 && max(len(source), len(target)) <= align.MaxWords
}

// habits are how the target is written.
type habits struct {
	capitals, parted int    // votes for the fields of a style, less those against
	forced           []bool // by position: its place decided the word's case
}

func (h *habits) note(line string, words []word) {
	vote := func(votes *int, yes, no bool) {
		if yes {
			*votes++
		} else if no {
			*votes--
		}
	}
	first, capitals := firstWord(words), inCapitals(line)
	for i, w := range words {
		h.forced = append(h.forced, w.kind == plain && (capitals || i == first))
		if i == first {
			vote(&h.capitals, startsWith(w.text, unicode.IsUpper), startsWith(w.text, unicode.IsLower))
		}
		if i > 0 && w.kind != mark && words[i-1].kind != mark && w.kind != words[i-1].kind {
			vote(&h.parted, words[i-1].end < w.end-len(w.text), true)
		}
	}
}

// truecase fills folded, and gives the words whose case was forced the form that they mostly have elsewhere.
func (b *bitext) truecase(forced []bool) {
	folded, counts := make([]int32, len(b.target.Words)), make([]int, len(b.target.Words))
	for id, form := range b.target.Words {
		folded[id] = b.folded.ID(token.Fold(parseForm(form).text))
	}
	b.folded.Tokens, b.folded.Ends = make([]int32, len(b.target.Tokens)), b.target.Ends
	for at, id := range b.target.Tokens {
		if b.folded.Tokens[at] = folded[id]; !forced[at] {
			counts[id]++
		}
	}
	usual, most := make([]int32, len(b.folded.Words)), make([]int, len(b.folded.Words))
	for id, count := range counts {
		if f := folded[id]; count > most[f] {
			usual[f], most[f] = int32(id), count
		}
	}
	for at, f := range b.folded.Tokens {
		if forced[at] && most[f] > 0 {
			b.target.Tokens[at] = usual[f]
		}
	}
}

// tokenized yields the pairs for the aligner.
func (b *bitext) tokenized(yield func([2]string, error) bool) {
	var source, target []string
	for n := range b.source.Ends {
		source, target = b.source.spell(source[:0], n), b.folded.spell(target[:0], n)
		if !yield([2]string{strings.Join(source, " "), strings.Join(target, " ")}, nil) {
			return
		}
	}
}

// targets yields the sentences for the language model.
func (b *bitext) targets(yield func([]string, error) bool) {
	var forms []string
	for n := range b.target.Ends {
		if forms = b.target.spell(forms[:0], n); !yield(forms, nil) {
			return
		}
	}
}
