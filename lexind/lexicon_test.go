package lexind

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/glossary"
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
	for text, message := range map[string]string{"\n": "words.txt is empty", "a b\rc d\re f": "CR alone", "\nhaus=house\n": "words.txt:2: no line gives a pair"} {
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

func TestDictionariesAsSpreadsheetsSaveThem(t *testing.T) {
	want := Lexicon{{"Tür", "door", 0.5}, {"ja, bitte", `say "yes"`, 1}}
	for name, text := range map[string]string{
		"quoting":       "Tür\tdoor\t0.5\r\n\"ja, bitte\"\t\"say \"\"yes\"\"\"\t1\r\n",
		"decimal comma": "Tür\tdoor\t0,5\r\nja, bitte\tsay \"yes\"\r\n",
		"and quoted":    "Tür\tdoor\t\"0,5\"\r\nja, bitte\tsay \"yes\"\r\n",
		"and spaces":    "Tür door 0,5\r\nja, bitte\tsay \"yes\"\r\n",
		"empty cells":   "\t\t\r\nTür\tdoor\t0.5\t\t\r\nja, bitte\tsay \"yes\"\t\t\t\r\n\t\t\t\t\r\n",
		"header":        "Deutsch\tEnglisch\tScore\r\nTür\tdoor\t0.5\r\nja, bitte\tsay \"yes\"\r\n",
	} {
		got, err := readText(t.Context(), text)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
	for text, want := range map[string]Lexicon{"es\tit\t3\n": {{"es", "it", 3}}, "Tür door 0,5\n": want[:1], ", ,\nes it\n": {{",", ",", 1}, {"es", "it", 1}}} {
		got, err := readText(t.Context(), text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got)
	}
	for text, message := range map[string]string{
		"Tür,door\r\nHerzinfarkt,heart attack\r\n":          "looks like CSV",
		"Tür;door;0,5\r\nHerzinfarkt;heart attack;1\r\n":    "looks like CSV",
		"Tür\tdoor\r\nHerzinfarkt\t\"heart\nattack\"\r\n":   "words.txt:2: " + corpus.BrokenCellHint,
		"Tür\tdoor\r\n\"Herz-\ninfarkt\"\theart attack\r\n": "words.txt:2: " + corpus.BrokenCellHint,
	} {
		_, err := readText(t.Context(), text)
		require.ErrorIs(t, err, fault.ErrInput)
		require.ErrorContains(t, err, message)
	}
}

// FuzzLexicon checks that any text is refused or gives entries, whose terms a glossary then finds within it.
func FuzzLexicon(f *testing.F) {
	for _, text := range []string{"Haus house\nhund dog 0,5\n", "de\ten\n\"a, b\"\t\"\"\"c\"\"\"\t-2\tnote\n\t\n", "German\tFrançais\n红花\t\"x\ny\"", "a;b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lexicon, err := readText(t.Context(), text)
		if err != nil {
			require.ErrorIs(t, err, fault.ErrInput)
			return
		}
		require.NotEmpty(t, lexicon)
		for _, e := range lexicon {
			require.False(t, e.Source == "" || e.Target == "" || e.Score-e.Score != 0 || strings.ContainsAny(e.Source+e.Target, "\t\n"), "%v", e)
		}
		end := 0
		for m := range glossary.New(lexicon.Pairs(), glossary.Source).Matches(text) {
			require.True(t, end <= m.Start && m.Start < m.End && m.End <= len(text), "%v", m)
			end = m.End
		}
	})
}

func TestALongLexiconReadsBackInOrder(t *testing.T) {
	lexicon := make(Lexicon, 10_000)
	for i := range lexicon {
		lexicon[i] = Entry{"s" + strconv.Itoa(i), "t " + strconv.Itoa(i), float32(i-5000) / 777}
	}
	written := slices.Clone(lexicon)
	written[3000].Target, written[9999].Target = "t\t3000", "t\n9999"
	var text strings.Builder
	require.NoError(t, written.WriteTSV(&text))
	require.Equal(t, "t\t3000", written[3000].Target)
	read, err := readText(t.Context(), text.String())
	require.NoError(t, err)
	require.Equal(t, lexicon, read)
}
