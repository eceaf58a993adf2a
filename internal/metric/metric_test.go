package metric

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
)

func score(t *testing.T, opts Options, hyp string, refs ...string) Result {
	t.Helper()
	columns := make([][]string, len(refs))
	for i, ref := range refs {
		columns[i] = []string{ref}
	}
	result, err := Corpus(opts, []string{hyp}, columns...)
	require.NoError(t, err)
	return result
}

func TestTokenizers(t *testing.T) {
	for _, c := range [][3]string{
		{"13a", "Tom's 2,500.75 km/h, 4-5 e-mails in 1999.", "Tom's 2,500.75 km / h , 4 - 5 e-mails in 1999 ."},
		{"13a", "ä..7 &amp;gt; &amp;quot;<skipped>", "ä . .7 > & quot ;"},
		{"zh", " 共“3€”のファイル 1999. ", "共 “ 3 € ” のファイル 1999."},
		{"intl", "¿Tom's 2,500.75 km/h, 4-5€ &amp; ½-„x“ in 1999. ", "¿ Tom ' s 2,500.75 km / h , 4-5 € & amp ; ½ - „ x “ in 1999."},
		{"none", "a,\x1fb\u00a0c", "a, b c"},
	} {
		tok, err := newTokenizer(c[0])
		require.NoError(t, err)
		assert.Equal(t, fields(nil, c[2]), tok(nil, c[1]), c[1])
		assert.Len(t, tok(nil, c[1]), len(strings.Split(c[2], " ")))
	}
}

func TestTokenizerFollowsLanguage(t *testing.T) {
	for lang, want := range map[string]string{"": "13a", "en": "13a", "tgt": "13a", "zh": "zh", "zh_TW": "zh", "zho": "zh", "JA": "char", "ko": "char"} {
		assert.Contains(t, score(t, Options{Lang: lang}, "a", "a").BLEUSignature, "|tok:"+want+"|", lang)
	}
	assert.Equal(t, "nrefs:2|case:lc|eff:no|tok:none|smooth:exp|compat:sacrebleu-2.6.0",
		score(t, Options{Lang: "zh", Tokenize: "none", Lowercase: true}, "a", "a", "b").BLEUSignature)
}

func TestBLEU(t *testing.T) {
	// "a" is clipped to the 2 of the second reference; lengths 4 and 6 are equally close.
	got := score(t, Options{}, "a a a b c", "a b x c y z", "a x a y")
	assert.Equal(t, [4]float64{80, 25, 100 * 0.5 / 3, 100 * 0.25 / 2}, got.Precisions)
	assert.EqualValues(t, 4, got.RefLength)
	assert.InDelta(t, math.Pow(80*25*(50.0/3)*12.5, 0.25), got.BLEU, 1e-9)
	assert.InDelta(t, 100*math.Exp(1-6.0/4), score(t, Options{}, "a b c d", "a b c d e f").BLEU, 1e-9)
}

func TestChrF(t *testing.T) {
	// Two orders count: precision is 1, and recall the mean of 2/3 and 1/2.
	const recall = (2.0/3 + 1.0/2) / 2
	assert.InDelta(t, 100*5*recall/(4+recall), score(t, Options{}, "a b", "xyz", "abc").ChrF, 1e-9)
}

func TestExtremes(t *testing.T) {
	for _, pair := range [][2]string{{"", "a b c d"}, {"a b c d", ""}, {"", ""}, {"a b c d", "A B C D"}} {
		got := score(t, Options{}, pair[0], pair[1])
		assert.Equal(t, [2]float64{}, [2]float64{got.BLEU, got.ChrF}, "%q", pair)
	}
	got := score(t, Options{Lowercase: true}, "ΟΔΟΣ İ Ä b", "οδος i\u0307 ä B")
	assert.Equal(t, [2]float64{100, 100}, [2]float64{got.BLEU, got.ChrF})
}

func TestBadInput(t *testing.T) {
	one := []string{"a"}
	_, err := Corpus(Options{}, one, []string{"a", "b"})
	require.ErrorContains(t, err, "1 hypotheses but reference 1 has 2")
	_, err = Corpus(Options{}, one)
	require.ErrorIs(t, err, fault.ErrInput)
	_, err = Corpus(Options{}, nil, nil)
	require.ErrorIs(t, err, fault.ErrInput)
	_, err = Corpus(Options{Tokenize: "moses"}, one, one)
	require.ErrorIs(t, err, fault.ErrInput)
}

func BenchmarkSentence(b *testing.B) {
	scorer, err := NewScorer(Options{}, 1)
	require.NoError(b, err)
	refs := []string{"The size of the file (about 3.5 MB) depends on how many entries it holds."}
	for b.Loop() {
		scorer.Sentence("The file's size, roughly 3.5 MB, depends on the number of entries in it.", refs)
	}
}
