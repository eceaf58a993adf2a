package corpus

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/language"

	"github.com/godali/godali/internal/fault"
)

const (
	maxListed  = 50 // languages, in a message
	maxNesting = 100
)

var errTooDeep = fmt.Errorf("its elements are nested deeper than the limit of %d", maxNesting)

var (
	tmxName   = regexp.MustCompile(`(?i)\.tmx(\.gz|\.zst)?$`)
	declared  = regexp.MustCompile(`^<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)`)
	lineBreak = regexp.MustCompile(`\s*\n\s*`)
)

func isTMX(t *text) bool {
	return tmxName.MatchString(t.name) || startsWith(t.in, "<?xml") || startsWith(t.in, "<tmx")
}

// A unit is a <tu>: one sentence in several languages.
type unit struct {
	Variants []variant `xml:"tuv"`
}

type variant struct {
	Lang    string  `xml:"lang,attr"`
	Segment segment `xml:"seg"`
}

// A segment is the text of a <seg>, less the formatting codes that its inline elements wrap.
type segment string

func (s *segment) UnmarshalXML(d *xml.Decoder, _ xml.StartElement) error {
	var b strings.Builder
	for depth, code := 1, 0; depth > 0; { // code is the depth of the formatting code that is open, or 0
		token, err := d.Token()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.CharData:
			if code == 0 {
				b.Write(token)
			}
		case xml.EndElement:
			if depth--; depth < code {
				code = 0
			}
		case xml.StartElement:
			if depth++; depth > maxNesting {
				return errTooDeep
			}
			if code == 0 && slices.Contains([]string{"bpt", "ept", "it", "ph", "ut"}, token.Name.Local) {
				code = depth
			}
		}
	}
	*s = segment(normalise(oneLine(b.String())))
	return nil
}

func oneLine(text string) string {
	if text = strings.TrimSpace(text); strings.Contains(text, "\n") {
		return lineBreak.ReplaceAllString(text, " ")
	}
	return text
}

// A matcher remembers how a file's language codes match the wanted two.
type matcher struct {
	langs [2]string
	known map[string][2]int
}

func (m matcher) match(code string) [2]int {
	const longestCode = 64
	scores, known := m.known[code]
	if !known {
		if scores = [2]int{matchLanguage(code, m.langs[0]), matchLanguage(code, m.langs[1])}; len(m.known) < maxListed && len(code) <= longestCode {
			m.known[strings.Clone(code)] = scores
		}
	}
	return scores
}

// pair picks the variant that best matches each language.
func (u unit) pair(m matcher) (pair [2]string, ok bool) {
	var best, chosen [2]int
	for i, v := range u.Variants {
		for side, match := range m.match(v.Lang) {
			if match > best[side] {
				best[side], chosen[side], pair[side] = match, i, string(v.Segment)
			}
		}
	}
	return pair, min(best[0], best[1]) > 0 && chosen[0] != chosen[1]
}

func readTMX(t *text, langs [2]string, yield func(source, target string) bool) error {
	d, err := newTMXDecoder(t)
	if err != nil {
		return err
	}
	var incomplete tally
	found, pairs, m := map[string]bool{}, 0, matcher{langs, map[string][2]int{}}
	for {
		u, err := d.nextUnit(t)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return d.explain(t, err)
		}
		pair, ok := u.pair(m)
		if !ok {
			incomplete.add(t.line)
			for _, v := range u.Variants {
				if len(found) < maxListed {
					found[strings.Clone(v.Lang)] = true
				}
			}
			continue
		}
		if t.encoding != "" && strings.ContainsRune(pair[0]+pair[1], utf8.RuneError) {
			if err := t.invalid("not valid %s; %w", t.encoding, ErrEncoding); err != nil {
				return err
			}
			pair = [2]string{}
		}
		if pairs++; !yield(pair[0], pair[1]) {
			return nil
		}
	}
	if pairs == 0 {
		return fault.Input("%s: no %s-%s pairs among its %d translation unit(s); languages found: %s",
			t.name, langs[0], langs[1], incomplete.count, cmp.Or(strings.Join(slices.Sorted(maps.Keys(found)), ", "), "none"))
	}
	t.warn(incomplete, "starting a translation unit that lacks "+langs[0]+" or "+langs[1]+", left out")
	return nil
}

// A tmxDecoder holds no more of a file than a block and one unit. The commonest units bypass encoding/xml, which is slow.
type tmxDecoder struct {
	*xml.Decoder
	in      tmxInput
	simple  simpleScanner
	depth   int
	atText  bool // the decoder has read the end of an element, and nothing after it
	skipped int  // line ends that it has not seen
}

// A tmxInput gives text a byte at a time, so that the decoder reads nothing ahead.
type tmxInput struct {
	io.Reader
	buffer []byte
	text   string // what is left of the last block
	room   int    // bytes that may yet be read
	err    error
}

func (in *tmxInput) ReadByte() (byte, error) {
	for in.text == "" && in.err == nil {
		var n int
		n, in.err = in.Read(in.buffer)
		in.text = string(in.buffer[:n])
	}
	if in.text == "" || in.room == 0 {
		return 0, cmp.Or(in.err, io.EOF)
	}
	b := in.text[0]
	in.text, in.room = in.text[1:], in.room-1
	return b, nil
}

func newTMXDecoder(t *text) (*tmxDecoder, error) {
	var in io.Reader = t.in
	label := ""
	head, _ := t.in.Peek(200)
	// A declaration that could be read as ASCII is wrong if it says UTF-16.
	if m := declared.FindSubmatch(head); m != nil && !t.marked && t.encoding == "" && !strings.HasPrefix(strings.ToLower(string(m[1])), "utf") {
		label = string(m[1])
	}
	enc, err := lookUpEncoding(label)
	if err != nil {
		return nil, fault.Input("%s:1: %w", t.name, err)
	}
	if label != "" || t.skipInvalid {
		in, t.encoding = enc.NewDecoder().Reader(in), cmp.Or(label, t.encoding, "UTF-8")
	}
	d := &tmxDecoder{in: tmxInput{Reader: in, buffer: make([]byte, min(t.file.size, blockBytes))}}
	d.Decoder = xml.NewDecoder(&d.in)
	d.Entity = xml.HTMLEntity
	d.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	return d, nil
}

func (d *tmxDecoder) nextUnit(t *text) (u unit, err error) {
	d.in.room = MaxLineBytes
	defer func() {
		if d.in.room == 0 {
			err = fault.Input("%s:%d: no translation unit ends within the limit of %d MiB", t.name, max(t.line, 1), MaxLineBytes>>20)
		}
	}()
	for t.ctx.Err() == nil {
		if d.atText {
			if start, end := d.simple.scan(d.in.text); end > 0 {
				line, _ := d.InputPos()
				t.line = line + d.skipped + strings.Count(d.in.text[:start], "\n")
				d.skipped, d.in.text = d.skipped+strings.Count(d.in.text[:end], "\n"), d.in.text[end:]
				return unit{d.simple.variants}, nil
			}
		}
		token, err := d.Token()
		if err != nil {
			return u, err
		}
		d.atText = false
		switch token := token.(type) {
		case xml.EndElement:
			d.depth, d.atText = d.depth-1, true
		case xml.StartElement:
			if token.Name.Local == "tu" {
				t.line, _ = d.InputPos()
				t.line, d.atText = t.line+d.skipped, true
				return d.decodeUnit(token)
			}
			if d.depth++; d.depth > maxNesting {
				return u, errTooDeep
			}
		}
	}
	return u, t.ctx.Err()
}

func (d *tmxDecoder) decodeUnit(start xml.StartElement) (u unit, err error) {
	err = d.DecodeElement(&u, &start)
	return u, err
}

func (d *tmxDecoder) explain(t *text, err error) error {
	syntax, ok := errors.AsType[*xml.SyntaxError](err)
	switch {
	case ok && syntax.Msg == "invalid UTF-8":
		return fault.Input("%s:%d: not valid UTF-8; %w", t.name, syntax.Line+d.skipped, ErrEncoding)
	case ok:
		return fault.Input("%s:%d: not valid TMX: %s", t.name, syntax.Line+d.skipped, syntax.Msg)
	case errors.Is(err, fault.ErrInput), t.ctx.Err() != nil:
		return err
	}
	return fault.Input("%s: not valid TMX: %w", t.name, err)
}

// matchLanguage scores a file's language code against the wanted one: 2 if they are the same,
// 1 if they differ only in that one of them has a region or script, and otherwise 0.
func matchLanguage(code, want string) int {
	code, want = canonicalCode(code), canonicalCode(want)
	switch {
	case code == want:
		return 2
	case strings.HasPrefix(code, want+"-"), strings.HasPrefix(want, code+"-"):
		return 1
	}
	return 0
}

// canonicalCode turns "DEU_at" into "de-at".
func canonicalCode(code string) string {
	code = strings.ReplaceAll(strings.ToLower(code), "_", "-")
	base, _, _ := strings.Cut(code, "-")
	if known, err := language.ParseBase(base); err == nil {
		return known.String() + code[len(base):]
	}
	return code
}
