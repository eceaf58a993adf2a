package token

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestWords(t *testing.T) {
	for line, want := range map[string]string{
		"":                          "",
		" Die  Straße,\tbitte! ":    "die|straße|,|bitte|!",
		"EU-Rat (2004/27)":          "eu|-|rat|(|2004|/|27|)",
		"1,000.5mg, 3. und 4,x":     "1,000.5|mg|,|3|.|und|4|,|x",
		"We'll see l'homme's 'cat'": "we'll|see|l|'|homme's|'|cat|'",
		"geht’s...":                 "geht’s|.|.|.",
		"用YaST配置サーバー。":              "用|yast|配置サーバー|。",
		"हिन्दी e\u0301t\u00adre ❤️❤️": "हिन्दी|e\u0301t\u00adre|❤️|❤️",
		"a\u00a0b\x00c\u2028d":         "a|b|c|d",
		"ΟΔΟΣ GROẞ":                    "οδος|groß",
	} {
		assert.Equal(t, want, strings.Join(Words(nil, line), "|"), "%q", line)
	}
}

func TestSplitKeepsSpace(t *testing.T) {
	assert.Equal(t, []Token{{"a", " "}, {",", ""}, {"b", "\t "}, {"", " "}}, slices.Collect(Split(" a,\t b ")))
}

func TestKinds(t *testing.T) {
	for text, want := range map[string][2]bool{
		"": {}, "we'll": {}, "字": {}, "3.5": {false, true}, "„": {true, false}, "€": {true, false},
	} {
		assert.Equal(t, want, [2]bool{IsPunct(text), IsNumber(text)}, "%q", text)
	}
}

func TestSentences(t *testing.T) {
	for _, want := range [][]string{
		nil,
		{"  "},
		{"It is late. ", "Go home!  ", "Why? "},
		{"Dr. Lang kam am 3. Mai, z. B. mit Anlage Abschn. 4 usw. und ging."},
		{"„Komm her!“ ", "Er kam (zu spät.) ", "„Gut“, sagte sie."},
		{"See example.Org now... ", "Really?! ", "Yes"},
		{"他说：“好。”", "我们走吧！", "“行。”"},
		{"यह घर है। ", "वह नदी है।"},
	} {
		assert.Equal(t, want, slices.Collect(Sentences(strings.Join(want, ""))))
	}
}

func TestPiecesConcatenateToTheLine(t *testing.T) {
	part := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{" ", ". ", "'", "1", "Word", "。", "\xff"}))
	for seed := range 500 {
		line := strings.Join(rapid.SliceOf(part).Example(seed), "")
		var joined strings.Builder
		for tok := range Split(line) {
			joined.WriteString(tok.Space + tok.Text)
		}
		require.Equal(t, line, joined.String())
		require.Equal(t, line, strings.Join(slices.Collect(Sentences(line)), ""))
	}
}

func BenchmarkWords(b *testing.B) {
	const line = "Die Größe der Datei (etwa 3,5 MB) hängt davon ab, wie viele Einträge sie enthält."
	b.SetBytes(int64(len(line)))
	var words []string
	for b.Loop() {
		words = Words(words[:0], line)
	}
}

func TestOnlyParagraphsAreSplit(t *testing.T) {
	const sentence = "Take one tablet daily."
	assert.Equal(t, slices.Repeat([]string{sentence}, 20), slices.Collect(Segments(strings.Repeat(sentence+" ", 20))))
	assert.Equal(t, []string{"Stop. Wait."}, slices.Collect(Segments(" Stop. Wait. ")))
	assert.Empty(t, slices.Collect(Segments(" ")))
}
