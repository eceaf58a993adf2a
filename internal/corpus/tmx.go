package corpus

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/language"

	"github.com/godali/godali/internal/fault"
)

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
	Variants []struct {
		Lang    string  `xml:"lang,attr"`
		Segment segment `xml:"seg"`
	} `xml:"tuv"`
}

// A segment is the text of a <seg>, less the formatting codes that its inline elements wrap.
type segment string

func (s *segment) UnmarshalXML(d *xml.Decoder, _ xml.StartElement) error {
	var b strings.Builder
	for depth := 1; depth > 0; {
		token, err := d.Token()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.CharData:
			b.Write(token)
		case xml.EndElement:
			depth--
		case xml.StartElement:
			if !slices.Contains([]string{"bpt", "ept", "it", "ph", "ut"}, token.Name.Local) {
				depth++
			} else if err := d.Skip(); err != nil {
				return err
			}
		}
	}
	line := strings.TrimSpace(b.String())
	if strings.Contains(line, "\n") {
		line = lineBreak.ReplaceAllString(line, " ")
	}
	*s = segment(normalise(line))
	return nil
}

// pair picks the variant that best matches each language.
func (u unit) pair(langs [2]string) (pair [2]string, ok bool) {
	var best, chosen [2]int
	for i, v := range u.Variants {
		for side, lang := range langs {
			if match := matchLanguage(v.Lang, lang); match > best[side] {
				best[side], chosen[side], pair[side] = match, i, string(v.Segment)
			}
		}
	}
	return pair, min(best[0], best[1]) > 0 && chosen[0] != chosen[1]
}

func readTMX(t *text, langs [2]string, yield func([2]string) bool) error {
	d, err := newXMLDecoder(t)
	if err != nil {
		return err
	}
	var incomplete tally
	found, pairs := map[string]bool{}, 0
	for {
		u, err := nextUnit(t, d)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return explainXML(t, err)
		}
		pair, ok := u.pair(langs)
		if !ok {
			incomplete.add(t.line)
			for _, v := range u.Variants {
				found[v.Lang] = true
			}
			continue
		}
		if max(len(pair[0]), len(pair[1])) > MaxLineBytes {
			return fault.Input("%s:%d: the segment is longer than the limit of %d MiB", t.name, t.line, MaxLineBytes>>20)
		}
		if t.encoding != "" && strings.ContainsRune(pair[0]+pair[1], utf8.RuneError) {
			if err := t.invalid("not valid %s; %s", t.encoding, encodingHint); err != nil {
				return err
			}
			pair = [2]string{}
		}
		if pairs++; !yield(pair) {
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

func newXMLDecoder(t *text) (*xml.Decoder, error) {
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
	d := xml.NewDecoder(in)
	d.Entity = xml.HTMLEntity
	d.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	return d, nil
}

func nextUnit(t *text, d *xml.Decoder) (u unit, err error) {
	for t.ctx.Err() == nil {
		token, err := d.Token()
		if err != nil {
			return u, err
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "tu" {
			t.line, _ = d.InputPos()
			err := d.DecodeElement(&u, &start)
			return u, err
		}
	}
	return u, t.ctx.Err()
}

func explainXML(t *text, err error) error {
	syntax, ok := errors.AsType[*xml.SyntaxError](err)
	switch {
	case ok && syntax.Msg == "invalid UTF-8":
		return fault.Input("%s:%d: not valid UTF-8; %s", t.name, syntax.Line, encodingHint)
	case ok:
		return fault.Input("%s:%d: not valid TMX: %s", t.name, syntax.Line, syntax.Msg)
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
