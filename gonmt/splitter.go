package gonmt

import (
	"slices"
	"strings"
	"unicode"

	"github.com/godali/godali/internal/glossary"
	"github.com/godali/godali/internal/token"
)

// A part is a line, or as much of one as a model can take.
type part struct {
	source []int32 // with its EOS
	terms  terms   // the translations of its glossary terms
	hinted []int32 // the source with those written in their terms' places
}

// A splitter turns a line into parts.
type splitter struct {
	encoder   textEncoder
	eos       int32
	maxLength int // in subwords, with the EOS
	glossary  *glossary.Glossary
	speller   *speller
	tag       string // that starts the line, and so each of its parts
}

// split gives the whole line if it fits, or else its sentences. A blank line has no parts.
func (s splitter) split(line string) (parts []part) {
	line = strings.TrimSpace(line)
	if tagged, ok := s.encoder.(interface{ Tag(string) string }); ok {
		s.tag = tagged.Tag(line)
		line = strings.TrimSpace(line[len(s.tag):])
	}
	if whole, fits := s.encode(line); fits && line != "" && len(whole.source) > 1 {
		return []part{whole}
	}
	matches := slices.Collect(s.glossary.Matches(line))
	start, end := 0, 0
	for sentence := range token.Sentences(line) {
		if end += len(sentence); !within(matches, end) {
			parts, start = s.halve(parts, line[start:end]), end
		}
	}
	return parts
}

// splitAndCount also gives the parts' subwords.
func (s splitter) splitAndCount(line string) (parts []part, tokens int) {
	parts = s.split(line)
	for _, p := range parts {
		tokens += len(p.source)
	}
	return parts, tokens
}

// within reports whether a cut at that byte would break a term.
func within(matches []glossary.Match, at int) bool {
	i, _ := slices.BinarySearchFunc(matches, at, func(m glossary.Match, at int) int { return m.Start - at })
	return i > 0 && at < matches[i-1].End
}

func (s splitter) encode(text string) (p part, fits bool) {
	p.source = append(s.encoder.Encode(nil, s.tag+text), s.eos)
	var hinted strings.Builder
	from := 0
	for m := range s.glossary.Matches(text) {
		p.terms = append(p.terms, s.speller.term(m.Translation))
		hinted.WriteString(text[from:m.Start] + m.Translation)
		from = m.End
	}
	if p.terms != nil {
		p.hinted = append(s.encoder.Encode(nil, s.tag+hinted.String()+text[from:]), s.eos)
	}
	return p, max(len(p.source), len(p.hinted), p.terms.length()+1) <= s.maxLength
}

// halve appends text to parts unless it is blank. If it is too long, it is cut in two.
func (s splitter) halve(parts []part, text string) []part {
	text = strings.TrimSpace(text)
	p, fits := s.encode(text)
	if text == "" || len(p.source) == 1 { // a tokeniser may drop every character
		return parts
	}
	if fits {
		return append(parts, p)
	}
	if at := cutPoint(text, slices.Collect(s.glossary.Matches(text))); at > 0 {
		return s.halve(s.halve(parts, text[:at]), text[at:])
	}
	chunks := func(ids []int32) (chunks [][]int32) {
		for chunk := range slices.Chunk(ids[:len(ids)-1], s.maxLength-1) {
			chunks = append(chunks, append(chunk, s.eos))
		}
		return chunks
	}
	if p.terms != nil { // one term, whose translation is given in full
		return append(parts, part{chunks(p.source)[0], p.terms, chunks(p.hinted)[0]})
	}
	for _, source := range chunks(p.source) { // one character of many bytes, and a model of hardly any length
		parts = append(parts, part{source: source})
	}
	return parts
}

// cutPoint finds where to cut a text: outside its terms, near the middle, and best after
// punctuation or at a space. It is 0 if there is no such place.
func cutPoint(text string, matches []glossary.Match) int {
	best, bestCost := 0, 0
	var previous rune
	for i, r := range text {
		cost := max(i-len(text)/2, len(text)/2-i)
		switch {
		case unicode.Is(unicode.Terminal_Punctuation, previous) && (unicode.IsSpace(r) || previous >= '\u3000'):
		case unicode.IsSpace(r):
			cost += len(text) / 4
		default:
			cost += len(text) / 2
		}
		if i > 0 && (best == 0 || cost < bestCost) && !within(matches, i) {
			best, bestCost = i, cost
		}
		previous = r
	}
	return best
}
