package bpe

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/seq"
)

// babble returns n lines over few characters, so that pairs tie and overlap often.
func babble(n int) []string {
	rng := rand.New(rand.NewPCG(1, 2))
	chars := []rune("aaaabbcdeäß字   ,1")
	text := make([]string, n)
	for i := range text {
		line := make([]rune, rng.IntN(60))
		for j := range line {
			line[j] = chars[rng.IntN(len(chars))]
		}
		text[i] = string(line)
	}
	return text
}

func learn(t testing.TB, size int, text ...string) *Model {
	t.Helper()
	m, err := Learn(t.Context(), seq.Of(text...), size)
	require.NoError(t, err)
	return m
}

func pieces(m *Model, line string) []string {
	var out []string
	for _, id := range m.NewEncoder().Encode(nil, line) {
		out = append(out, m.pieces[id])
	}
	return out
}

// Replays the merges on plain lists, counting all pairs afresh at each step.
func TestAgreesWithNaiveBPE(t *testing.T) {
	text := babble(150)
	m := learn(t, 400, text...)
	require.Equal(t, 400, m.Size())
	var split [][]string
	for _, line := range text {
		for word := range words(line) {
			split = append(split, strings.Split(word, ""))
		}
	}
	for _, merge := range m.spec.Merges {
		counts, most := map[[2]string]int{}, 0
		for _, w := range split {
			for i := range len(w) - 1 {
				counts[[2]string(w[i:])]++
				most = max(most, counts[[2]string(w[i:])])
			}
		}
		require.Equal(t, most, counts[merge], "%q", merge)
		for k, w := range split {
			for i := 0; i+1 < len(w); i++ {
				if [2]string(w[i:]) == merge {
					w = slices.Replace(w, i, i+2, merge[0]+merge[1])
				}
			}
			split[k] = w
		}
	}
	var got []string
	for _, line := range text {
		got = append(got, pieces(m, line)...)
	}
	assert.Equal(t, slices.Concat(split...), got)
}

// The ranks are in any order, as in a codes file, so a merge may create a pair that ranks below it.
func TestShortAndLongWordsMergeAlike(t *testing.T) {
	const symbols = 5
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var rules merges
		for rank := range int32(12) {
			left, right := random.Int32N(symbols), random.Int32N(symbols)
			if id := 1 + random.Int32N(symbols); id != left+1 && id != right+1 {
				*rules.At(uint64(makePair(left+1, right+1))) = rule{rank + 1, id}
			}
		}
		var scanned, queued merger
		for range 1 + random.IntN(shortChain) {
			scanned.chain.add(1+random.Int32N(symbols), 0, 0)
		}
		queued.chain = slices.Clone(scanned.chain)
		scanned.applyByScans(&rules)
		queued.applyByQueue(&rules)
		require.Equal(t, queued.chain, scanned.chain)
	}
}

func TestLineOrderDoesNotMatter(t *testing.T) {
	text := babble(200)
	want := learn(t, 500, text...).spec
	slices.Reverse(text)
	assert.Equal(t, want, learn(t, 500, text...).spec)
}

func TestSegmentation(t *testing.T) {
	m := learn(t, 8000, "Tür Tür, 20,5 20,5 Tür, é")
	assert.Less(t, m.Size(), 270)
	assert.Equal(t, []string{" Tür", ",", " ", " Tür", " 2", "0", ",", "5", " ", "\xc3", "\xa9"}, pieces(m, "Tür,  Tür 20,5 é"))
	assert.Empty(t, pieces(m, ""))
}

func TestRoundTrip(t *testing.T) {
	text := []string{"", " ", "  a  b ", "\ta\t", "a@@ b ▁ ▁a <s> </s> <0x41> \\ ||| %s", "👩‍👩‍👧 ᚠᚢ \ufffd \ufffd", "a\r\x00\u2028b", " ١٢,٣ 1\u20e3"}
	m := learn(t, 600, slices.Concat(babble(100), text, text)...)
	for seed := range 500 {
		text = append(text, strings.ReplaceAll(rapid.String().Example(seed), "\n", " "))
	}
	text = append(text, strings.Repeat("aabä", 1<<18))
	enc := m.NewEncoder()
	for _, line := range text {
		ids := enc.Encode(nil, line)
		require.Equal(t, line, m.Decode(ids))
		require.False(t, slices.ContainsFunc(ids, func(id int32) bool { return id <= EOS }))
	}
}

func TestFullCacheStartsAgain(t *testing.T) {
	m := learn(t, 300, babble(50)...)
	enc := m.NewEncoder()
	want := enc.Encode(nil, "abba cab")
	for r := rune(0x10000); len(enc.cache.words.Words) < maxCachedWords; r++ {
		enc.cache.words.ID(string(r))
	}
	assert.Equal(t, "dab", m.Decode(enc.Encode(nil, "dab")))
	assert.Len(t, enc.cache.words.Words, 1)
	assert.Equal(t, want, enc.Encode(nil, "abba cab"))
}

func TestDecodeGivesOneValidLine(t *testing.T) {
	m := learn(t, 300, babble(50)...)
	assert.Equal(t, "a \ufffd", m.Decode([]int32{BOS, firstByte + 'a', -1, 300, firstByte + '\n', firstByte + 0xc3, EOS, Pad}))
	for seed := range 200 {
		line := m.Decode(rapid.SliceOf(rapid.Int32Range(-2, 310)).Example(seed))
		require.True(t, utf8.ValidString(line))
		require.NotContains(t, line, "\n")
	}
}

func TestCountingKeepsFrequentWordsWithinItsLimit(t *testing.T) {
	text := babble(300)
	for i := range text {
		text[i] += " often"
	}
	counts, err := countWords(t.Context(), seq.Of(text...), 1000)
	require.NoError(t, err)
	assert.Contains(t, counts, wordCount{" often", 300})
	held := 0
	for _, w := range counts {
		held += len(w.word)
	}
	assert.LessOrEqual(t, held, 1000)
}

func TestCountingInBatchesForgetsTheSameWords(t *testing.T) {
	const limit = 1500
	text, one := babble(400), counter{limit: limit}
	for _, line := range text {
		for word := range words(line) {
			one.waiting, one.held = append(one.waiting, word), one.held+len(word)
			one.flush()
		}
	}
	counts, err := countWords(t.Context(), seq.Of(text...), limit)
	require.NoError(t, err)
	assert.Equal(t, one.list(), counts)
}

func TestLearnErrors(t *testing.T) {
	_, err := Learn(t.Context(), seq.Of("a"), MinSize-1)
	require.ErrorIs(t, err, fault.ErrInput)
	_, err = Learn(t.Context(), seq.Of("", ""), 300)
	require.ErrorIs(t, err, fault.ErrInput)
	broken := errors.New("broken")
	_, err = Learn(t.Context(), func(yield func(string, error) bool) { yield("", broken) }, 300)
	require.ErrorIs(t, err, broken)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Learn(ctx, seq.Of("a"), 300)
	require.ErrorIs(t, err, context.Canceled)
}

func TestSaveAndLoad(t *testing.T) {
	m := learn(t, 300, "Tür Tür")
	var saved bytes.Buffer
	require.NoError(t, m.Save(&saved))
	good := saved.String()
	path := filepath.Join(t.TempDir(), FileName)
	load := func(content string) (*Model, error) {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return Load(path)
	}
	loaded, err := load(good)
	require.NoError(t, err)
	assert.Equal(t, m, loaded)

	for content, cause := range map[string]string{
		good[:len(good)/2]: "damaged",
		`{"model":{}}`:     "not a godali subword vocabulary",
		strings.Replace(good, `"version":2`, `"version":3`, 1): "version 3",
		strings.Replace(good, `"size":`, `"size":1`, 1):        "holds 263 pieces",
		strings.Replace(good, `"ü"`, `"üü"`, 1):                "occurs twice",
		strings.Replace(good, `"ü"`, `"ö"`, 1):                 "not both earlier pieces",
	} {
		_, err := load(content)
		require.ErrorIs(t, err, fault.ErrInput)
		require.ErrorContains(t, err, path)
		assert.ErrorContains(t, err, cause)
	}
}

func BenchmarkLearn(b *testing.B) {
	text := babble(20000)
	for b.Loop() {
		learn(b, 8000, text...)
	}
}

func BenchmarkLongWord(b *testing.B) {
	word := strings.NewReplacer(" ", "", ",", "", "1", "", "字", "").Replace(strings.Join(babble(45000), ""))
	b.SetBytes(int64(len(word)))
	for b.Loop() {
		learn(b, 8000, word).NewEncoder().Encode(nil, word)
	}
}
