package corpus

import (
	"strings"
	"unicode/utf8"
)

// A simpleScanner reads a unit as most tools write it: <tuv>s with a <seg> of text, among <prop>s and <note>s.
// It gives what encoding/xml would, and declines all else: inline elements, comments, rarer entities, errors, and a unit that is cut off.
type simpleScanner struct {
	rest     string
	declined bool
	variants []variant
}

var predefined = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">", "&quot;", `"`, "&apos;", "'")

// scan reads white space and a unit. It returns the ends of the <tu> tag and of the unit, or zeros if it declines.
func (s *simpleScanner) scan(text string) (start, end int) {
	s.rest, s.declined, s.variants = text, false, s.variants[:0]
	if _, ok := s.open("<tu"); !ok {
		return 0, 0
	}
	start = len(text) - len(s.rest)
	for s.skipRemarks(); !s.declined && !s.take("</tu>"); s.skipRemarks() {
		lang, isVariant := s.open("<tuv")
		s.skipRemarks()
		if _, isSegment := s.open("<seg"); !isVariant || !isSegment {
			return 0, 0
		}
		s.variants = append(s.variants, variant{lang, segment(oneLine(s.textUntil("</seg>")))})
		s.skipRemarks()
		s.expect("</tuv>")
	}
	if s.declined {
		return 0, 0
	}
	return start, len(text) - len(s.rest)
}

func (s *simpleScanner) skipRemarks() {
	for !s.declined {
		if _, ok := s.open("<prop"); ok {
			s.textUntil("</prop>")
		} else if _, ok := s.open("<note"); ok {
			s.textUntil("</note>")
		} else {
			return
		}
	}
}

// open passes over white space, and then over a start tag if it has that beginning. It returns the tag's language.
func (s *simpleScanner) open(tag string) (lang string, ok bool) {
	if s.skipSpace(); len(s.rest) <= len(tag) || s.rest[1] != tag[1] || s.rest[len(tag)] != '>' && s.rest[len(tag)] != ' ' || !s.take(tag) {
		return "", false
	}
	for !s.declined && s.skipSpace() {
		n := 0
		for n < len(s.rest) && (s.rest[n]|0x20-'a' < 26 || n > 0 && s.rest[n] == '-') {
			n++
		}
		name := s.rest[:n]
		if s.rest = s.rest[n:]; name == "xml" && s.take(":lang") {
			name = "lang"
		}
		s.expect(`="`)
		value := s.textUntil(`"`)
		s.declined = s.declined || name == "" || name == "xmlns" || strings.Contains(value, "<")
		if name == "lang" {
			lang = value
		}
	}
	s.expect(">")
	return lang, true
}

// textUntil returns the text before the first byte of end, and passes over end. The text must already be in NFC.
func (s *simpleScanner) textUntil(end string) string {
	n := strings.IndexByte(s.rest, end[0])
	if n < 0 {
		s.declined = true
		return ""
	}
	text := s.rest[:n]
	s.rest = s.rest[n:]
	s.expect(end)
	entities := 0
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case quiet[b]:
		case b == '&':
			entities++
		case b == ']':
			s.declined = s.declined || strings.HasPrefix(text[i:], "]]>")
		default:
			r, size := utf8.DecodeRuneInString(text[i:])
			s.declined, i = s.declined || size == 1 || !neverCombines(r), i+size-1
		}
	}
	if entities == 0 {
		return text
	}
	// Each entity that is replaced takes a semicolon with it.
	replaced := predefined.Replace(text)
	s.declined = s.declined || strings.Count(text, ";")-strings.Count(replaced, ";") != entities
	return replaced
}

// quiet is true of the bytes that stand for themselves wherever they are in XML's text.
var quiet = func() (is [256]bool) {
	for b := range utf8.RuneSelf {
		is[b] = b >= ' ' && b != '&' && b != ']' || b == '\t' || b == '\n'
	}
	return is
}()

func (s *simpleScanner) skipSpace() (found bool) {
	n := 0
	for n < len(s.rest) && (s.rest[n] == ' ' || s.rest[n] == '\n' || s.rest[n] == '\t' || s.rest[n] == '\r') {
		n++
	}
	s.rest = s.rest[n:]
	return n > 0
}

func (s *simpleScanner) take(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

func (s *simpleScanner) expect(prefix string) { s.declined = !s.take(prefix) || s.declined }
