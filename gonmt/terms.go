package gonmt

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/token"
)

// A speller turns a glossary's translations into subwords of the target. It serves one goroutine.
type speller struct {
	subwords tokenizer
	encoder  textEncoder
	mark     []int32 // an opening bracket: text after it gets no space of its own
	pieces   map[int32]string
	known    map[string]*term
}

// A term is text that a translation must hold, as whole words.
type term struct {
	*speller
	text string
	ids  []int32
}

// newSpeller refuses a translation that the model cannot write.
func newSpeller(subwords tokenizer, maxLength int, entries [][2]string) (*speller, error) {
	s := &speller{subwords: subwords, encoder: subwords.encoder(targetSide), pieces: map[int32]string{}, known: map[string]*term{}}
	s.mark = s.encoder.Encode(nil, "(")
	for _, e := range entries {
		t := s.term(strings.Join(strings.Fields(e[targetSide]), " "))
		if len(t.ids) >= maxLength {
			return nil, fault.Input("the glossary's %q has %d subwords, and the model's sentences at most %d", t.text, len(t.ids), maxLength-1)
		}
		if strings.TrimSpace(subwords.decode(targetSide, t.ids)) != t.text {
			return nil, fault.Input("the model's subwords cannot spell the glossary's %q", t.text)
		}
	}
	return s, nil
}

func (s *speller) term(text string) *term {
	if t := s.known[text]; t != nil {
		return t
	}
	t := &term{s, text, s.encoder.Encode(nil, text)}
	if token.IsUnspaced(text) {
		if ids := s.encoder.Encode(nil, "("+text); len(ids) > len(s.mark) && slices.Equal(ids[:len(s.mark)], s.mark) {
			t.ids = ids[len(s.mark):]
		}
	}
	s.known[text] = t
	return t
}

// piece is the text that an id adds within a sentence.
func (s *speller) piece(id int32) string {
	text, found := s.pieces[id]
	if !found {
		text = s.subwords.decode(targetSide, append(slices.Clip(s.mark), id))
		text = strings.TrimPrefix(text, s.subwords.decode(targetSide, s.mark))
		s.pieces[id] = text
	}
	return text
}

// joined reports whether two texts would run together into one word. Part of a character may be a letter.
func joined(before, after string) bool {
	inWord := func(r rune, size int) bool {
		return size > 0 && (r == utf8.RuneError || unicode.In(r, unicode.L, unicode.Nd, unicode.M) && !token.IsUnspaced(string(r)))
	}
	return inWord(utf8.DecodeLastRuneInString(before)) && inWord(utf8.DecodeRuneInString(after))
}

// count is how often text holds the term.
func (t *term) count(text string) (n int) {
	for from := 0; ; {
		at := strings.Index(text[from:], t.text)
		if at < 0 {
			return n
		}
		at += from
		if from = at + 1; !joined(text[:at], t.text) && !joined(t.text, text[at+len(t.text):]) {
			n, from = n+1, at+len(t.text)
		}
	}
}

// ends reports whether a hypothesis ends in the term, by whatever subwords.
func (t *term) ends(h *hypothesis) bool {
	if piece := t.piece(h.last); piece == "" || !strings.HasSuffix(t.text, piece) && !strings.HasSuffix(piece, t.text) {
		return false
	}
	before, found := strings.CutSuffix(t.subwords.decode(targetSide, h.tokens()), t.text)
	return found && !joined(before, t.text)
}

// terms are those of one sentence, each as often as it must occur.
type terms []*term

func (ts terms) length() (n int) {
	for _, t := range ts {
		n += len(t.ids)
	}
	return n
}

// heldBy reports whether text has all the terms.
func (ts terms) heldBy(text string) bool {
	wanted := map[*term]int{}
	return !slices.ContainsFunc(ts, func(t *term) bool {
		wanted[t]++
		return t.count(text) < wanted[t]
	})
}

// termState holds, for each term, how many of its subwords a hypothesis ends in. A term that is
// spelt out is only met once the next token, or the end, shows that its last word is complete.
type termState []int16

const met = -1

func (ts terms) begin() termState { return append(termState(nil), make(termState, len(ts))...) }

// after is the state of h, given its parent's.
func (ts terms) after(h *hypothesis, end bool) termState {
	p := slices.Clone(h.parent.terms)
	starts := slices.ContainsFunc(ts, func(t *term) bool { return t.ids[0] == h.last })
	var open terms // a repeated term waits for the one before
	for i, t := range ts {
		n := int(p[i])
		switch {
		case n == met || slices.Contains(open, t):
			continue
		case n == len(t.ids) && (end || starts || !joined(t.text, t.piece(h.last))):
			p[i] = met
			continue
		case t.ends(h):
			p[i] = int16(len(t.ids))
		case n < len(t.ids) && t.ids[n] == h.last:
			p[i]++
		case t.ids[0] == h.last:
			p[i] = 1
		default:
			p[i] = 0
		}
		open = append(open, t)
	}
	return p
}

// need is the number of tokens that suffice to finish all terms: the rest of the one that is furthest on, then the
// others. One of the tokens that [terms.wanted] gives always lowers it, so a search that leaves room for it cannot fail.
func (ts terms) need(p termState) (n int) {
	done := true
	for i, t := range ts {
		if p[i] != met {
			n, done = n+len(t.ids), done && int(p[i]) == len(t.ids)
		}
	}
	if done {
		return 0
	}
	return n - int(slices.Max(p))
}

// wanted lists the tokens that take a hypothesis towards its end, the surest first.
func (ts terms) wanted(p termState, eos int32) (ids []int32) {
	if ts == nil {
		return nil
	}
	if ts.need(p) == 0 {
		return []int32{eos}
	}
	if lead := slices.Index(p, slices.Max(p)); int(p[lead]) < len(ts[lead].ids) {
		ids = append(ids, ts[lead].ids[p[lead]])
	}
	for i, t := range ts {
		if n := int(p[i]); n != met && n < len(t.ids) {
			ids = append(ids, t.ids[0], t.ids[n])
		}
	}
	return slices.Compact(ids)
}
