package lexind

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/lexind/align"
)

func readText(ctx context.Context, text string) (Lexicon, error) {
	ctx = corpus.WithStdin(ctx, strings.NewReader(text))
	return ReadLexicon(ctx, "words.txt", corpus.ReadLines(ctx, corpus.Options{}, "-"))
}

func TestReadLexicon(t *testing.T) {
	ctx, log := logged(t)
	lexicon, err := readText(ctx, "\ufeffHaus house\r\n\n  hund   dog  0.5 \n\"guten Tag\"\t\"good day\"\t-2\tnote\n"+
		"zu Hause at home\nallein\nakute Bronchitis\t\n\theart attack\n\tlost\t1\na\u00a0b \u00a0\nkatze \t cat\tnoun\nx\ty\tNaN")
	require.NoError(t, err)
	assert.Equal(t, Lexicon{
		{"Haus", "house", 1}, {"hund", "dog", 0.5}, {"guten Tag", "good day", -2}, {"a\u00a0b", "\u00a0", 1}, {"katze", "cat", 1}, {"x", "y", 1},
	}, lexicon)
	assert.Contains(t, log.String(), "words.txt:5: 5 line(s)")
}

func TestALexiconWithoutPairsIsBadInput(t *testing.T) {
	for text, message := range map[string]string{"\n": "words.txt is empty", "a b\rc d\re f": "CR alone", "\nhaus,house\n": "words.txt:2: no line gives a pair"} {
		_, err := readText(t.Context(), text)
		require.ErrorIs(t, err, fault.ErrInput)
		require.ErrorContains(t, err, message)
	}
}

func TestTSVReadsBack(t *testing.T) {
	lexicon := Lexicon{{`"`, "%s", 0.1}, {"guten Tag", "#", -1e-9}, {"a\tb", "c", 291115}}
	var text strings.Builder
	require.NoError(t, lexicon.WriteTSV(&text))
	assert.Equal(t, "\"\t%s\t0.1\nguten Tag\t#\t-0.000000001\na b\tc\t291115\n", text.String())
	got, err := readText(t.Context(), text.String())
	require.NoError(t, err)
	lexicon[2].Source = "a b"
	assert.Equal(t, lexicon, got)
}

func TestAnEmptySeedIsAFailure(t *testing.T) {
	alignment, err := align.Train(t.Context(), func(yield func([2]string, error) bool) { yield([2]string{"!", "?"}, nil) }, align.Options{})
	require.NoError(t, err)
	_, err = SeedOf(t.Context(), alignment)
	require.ErrorContains(t, err, "more parallel text")
	assert.NotErrorIs(t, err, fault.ErrInput)
}
