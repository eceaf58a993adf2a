package metric

import (
	"strings"
	"unicode"

	"golang.org/x/text/language"

	"github.com/godali/godali/internal/fault"
)

// A tokenizer appends one number for each token of a line, the same for equal tokens.
type tokenizer func(dst []uint64, line string) []uint64

func tokenizerFor(lang string) string {
	base, _, _ := language.Make(lang).Raw()
	switch base.String() {
	case "zh", "cmn", "yue":
		return "zh"
	case "ja", "ko": // sacreBLEU would need MeCab
		return "char"
	}
	return "13a"
}

func newTokenizer(name string) (tokenizer, error) {
	var s spacer
	switch name {
	case "13a":
		return func(dst []uint64, line string) []uint64 { return fields(dst, s.mteval(line)) }, nil
	case "zh":
		return func(dst []uint64, line string) []uint64 { return fields(dst, s.chinese(line)) }, nil
	case "intl":
		return func(dst []uint64, line string) []uint64 { return fields(dst, international(line)) }, nil
	case "char":
		return characters, nil
	case "none":
		return fields, nil
	}
	return nil, fault.Input("unknown tokeniser %q; choose 13a, intl, zh, char or none", name)
}

// isSpace is Python's str.isspace.
func isSpace(r rune) bool {
	return (r <= ' ' || r > '~') && (unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f)
}

func characters(dst []uint64, line string) []uint64 {
	for _, r := range line {
		if !isSpace(r) {
			dst = append(dst, uint64(r))
		}
	}
	return dst
}

// fields hashes the runs between white space.
func fields(dst []uint64, line string) []uint64 {
	inside := false
	for _, r := range line {
		if isSpace(r) {
			inside = false
			continue
		}
		if !inside {
			dst, inside = append(dst, 0), true
		}
		dst[len(dst)-1] = mix(dst[len(dst)-1], uint64(r))
	}
	return dst
}

// unescapes are applied one after the other, so "&amp;lt;" becomes "<".
var unescapes = [][2]string{
	{"<skipped>", ""}, {"-\n", ""}, {"&quot;", `"`}, {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"},
}

// zhRanges are the characters that sacreBLEU's zh isolates. The first range is a
// slip of its own, meant for U+20000 onwards, and is needed for equal scores.
var zhRanges = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x2001, Hi: 0x2a6d, Stride: 1},
	{Lo: 0x2e80, Hi: 0x2fdf, Stride: 1},
	{Lo: 0x2ff0, Hi: 0x303f, Stride: 1},
	{Lo: 0x3100, Hi: 0x312f, Stride: 1},
	{Lo: 0x31a0, Hi: 0x31ef, Stride: 1},
	{Lo: 0x3200, Hi: 0x4db5, Stride: 1},
	{Lo: 0x4e00, Hi: 0x9fbb, Stride: 1},
	{Lo: 0xf900, Hi: 0xfa2d, Stride: 1},
	{Lo: 0xfa30, Hi: 0xfa6a, Stride: 1},
	{Lo: 0xfa70, Hi: 0xfad9, Stride: 1},
	{Lo: 0xfe10, Hi: 0xfe1f, Stride: 1},
	{Lo: 0xfe30, Hi: 0xfe4f, Stride: 1},
	{Lo: 0xff00, Hi: 0xffef, Stride: 1},
}}

// isolated marks the ASCII punctuation that is always a token.
var isolated = func() (table [256]bool) {
	for _, b := range []byte("!\"#$%&()*+/:;<=>?@[\\]^_`{|}~") {
		table[b] = true
	}
	return table
}()

// spacer puts spaces between tokens, passing the text between its two buffers.
type spacer struct{ a, b []byte }

// mteval is the tokeniser of mteval-v13a.
func (s *spacer) mteval(line string) string {
	line = strings.TrimRightFunc(line, isSpace)
	if strings.ContainsAny(line, "<\n&") {
		for _, u := range unescapes {
			line = strings.ReplaceAll(line, u[0], u[1])
		}
	}
	s.a = append(append(append(s.a[:0], ' '), line...), ' ')
	return s.punctuation()
}

func (s *spacer) chinese(line string) string {
	s.a = s.a[:0]
	for _, r := range strings.TrimFunc(line, isSpace) {
		if unicode.Is(zhRanges, r) {
			s.a = append(s.a, " "+string(r)+" "...)
		} else {
			s.a = append(s.a, string(r)...)
		}
	}
	return s.punctuation()
}

// punctuation spaces out the punctuation in s.a. The passes stay separate, and a
// match uses up both its characters, as in the regular expressions that define them.
func (s *spacer) punctuation() string {
	s.b = s.b[:0]
	for _, c := range s.a {
		if isolated[c] {
			s.b = append(s.b, ' ', c, ' ')
		} else {
			s.b = append(s.b, c)
		}
	}
	s.a = spacePairs(s.a[:0], s.b, 1, func(x, y byte) bool { return isStop(y) && !isDigit(x) })
	s.b = spacePairs(s.b[:0], s.a, 0, func(x, y byte) bool { return isStop(x) && !isDigit(y) })
	s.a = spacePairs(s.a[:0], s.b, 1, func(x, y byte) bool { return y == '-' && isDigit(x) })
	return string(s.a)
}

// international is the tokeniser of mteval-v14, which goes by Unicode categories.
func international(line string) string {
	a := []rune(strings.TrimRightFunc(line, isSpace))
	b := spacePairs(make([]rune, 0, 2*len(a)), a, 1, func(x, y rune) bool { return unicode.IsPunct(y) && !unicode.IsNumber(x) })
	a = spacePairs(a[:0], b, 0, func(x, y rune) bool { return unicode.IsPunct(x) && !unicode.IsNumber(y) })
	b = b[:0]
	for _, r := range a {
		if unicode.IsSymbol(r) {
			b = append(b, ' ', r, ' ')
		} else {
			b = append(b, r)
		}
	}
	return string(b)
}

// spacePairs appends text to dst, with spaces around element number which (0 or 1) of each pair that matches.
func spacePairs[T byte | rune](dst, text []T, which int, matches func(x, y T) bool) []T {
	done := 0
	for i := 0; i+1 < len(text); i++ {
		if matches(text[i], text[i+1]) {
			dst = append(append(dst, text[done:i+which]...), ' ', text[i+which], ' ')
			done = i + which + 1
			i++
		}
	}
	return append(dst, text[done:]...)
}

func isStop(c byte) bool  { return c == '.' || c == ',' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }
