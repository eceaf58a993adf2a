package token

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

func TestShortCutsAgreeWithUnicode(t *testing.T) {
	for r := range rune(0x20000) {
		c, s := classify(r), string(r)
		if classOf(r) != c || classOf(unicode.ToLower(r)) != c || lowerRune(r) != unicode.ToLower(r) ||
			startsWithHan(s) && c != unspaced || c != symbol && (isTerminal(r) || isClosing(r)) {
			t.Fatalf("%U", r)
		}
	}
}

// plainTokens is the rule of Split, a character at a time.
func plainTokens(line string) (tokens []string) {
	var starts []int
	var classes []class
	for i, r := range line {
		starts, classes = append(starts, i), append(classes, classify(r))
	}
	starts, classes = append(starts, len(line)), append(classes, space, space)
	run := func(i int, kind class) int {
		for classes[i] == mark || classes[i] == kind && kind != symbol {
			i++
		}
		return i
	}
	for i := 0; i < len(starts)-1; {
		kind, end := classes[i], i+1
		if kind != space {
			for end = run(end, kind); classes[end+1] == kind; end = run(end+1, kind) {
				joiner := line[starts[end]:starts[end+1]]
				inNumber := kind == digit && (joiner == "." || joiner == ",")
				if !inNumber && (kind != letter || joiner != "'" && joiner != "’" || run(end+1, kind)-end-1 > maxClitic) {
					break
				}
			}
			tokens = append(tokens, line[starts[i]:starts[end]])
		}
		i = end
	}
	return tokens
}

func TestFastPathsAgreeWithPlainOnes(t *testing.T) {
	parts := strings.Split("a|z|A|Z|@|[|`|{|word|Sevench|eightchr|LONGERTHANSIXTEENBYTES| | |\t|'|’|.|,|0|9|ä|Ü|ß|×|İ|Ⱥ|Σ|Я|字|鿿|䷿|ア|。|\u0301|😀|\x00|\x7f|\xff|\xe5|\xe5\xad", "|")
	random := rand.New(rand.NewPCG(1, 2))
	for range 30_000 {
		var line string
		for range random.IntN(10) {
			line += parts[random.IntN(len(parts))]
		}
		want := plainTokens(line)
		var got, folded []string
		for tok := range Split(line) {
			if tok.Text != "" {
				got = append(got, tok.Text)
			}
		}
		for _, text := range want {
			if strings.Contains(text, "Σ") {
				folded = append(folded, cases.Lower(language.Und).String(text))
			} else {
				folded = append(folded, strings.ToLower(text))
			}
		}
		require.Equal(t, want, got, "%q", line)
		require.Equal(t, folded, Words(nil, line), "%q", line)
		require.Equal(t, strings.ContainsFunc(line, func(r rune) bool { return classify(r) == unspaced }), HasUnspaced(line), "%q", line)
	}
}
