package bench

import (
	"cmp"
	"encoding/json"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/marian"
	"github.com/godali/godali/internal/sentencepiece"
	"github.com/godali/godali/internal/toy"
)

type object = map[string]any

type pipes struct {
	requests io.Writer
	replies  *json.Decoder
}

// peers is one Python process for all tests, as importing PyTorch takes seconds. It ends when its input does.
var peers = sync.OnceValues(func() (p pipes, err error) {
	cmd := exec.Command(cmp.Or(os.Getenv("GODALI_PYTHON"), "python3"), "marian_peers.py")
	if p.requests, err = cmd.StdinPipe(); err != nil {
		return p, err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return p, err
	}
	p.replies = json.NewDecoder(replies)
	return p, cmd.Start()
})

// ask calls a function of marian_peers.py.
func ask[T any](t *testing.T, function string, arguments object) T {
	t.Helper()
	p, err := peers()
	if err != nil {
		t.Skipf("no Python (%v); set GODALI_PYTHON", err)
	}
	arguments["function"] = function
	require.NoError(t, json.NewEncoder(p.requests).Encode(arguments))
	var reply struct {
		Result T
		Error  string
	}
	require.NoError(t, p.replies.Decode(&reply))
	require.Empty(t, reply.Error)
	return reply.Result
}

func needPython(t *testing.T, packages ...string) {
	t.Helper()
	if missing := ask[[]string](t, "missing", object{"packages": packages}); len(missing) > 0 {
		t.Skipf("Python lacks %v; set GODALI_PYTHON to one that has them", missing)
	}
}

// toyText returns the two sides of a generated corpus.
func toyText(t *testing.T, pairs int) (sides [2][]string) {
	c, err := toy.Write(t.TempDir(), pairs, 1)
	require.NoError(t, err)
	for i, lang := range toy.Langs {
		sides[i] = readAllLines(t, c.Train+"."+lang)
	}
	return sides
}

// awkwardLines mixes words of the text with what normalisers and tokenisers treat specially.
func awkwardLines(text []string) []string {
	parts := strings.Split(" | | |  |\t|\n|\x00|\x7f|\u00a0|\u200b|\u3000|\ufeff|\ufffd|▁|u\u0308|\u0301|ﬁ|Ａ|ｶﾞ|㍿|½|¨|ﷺ|한|中文|𠀀|👩‍👩‍👧|“|…|"+
		"1|200|.|aaa|<b>|<br>|＜b＞|ｘ|>>en<<|>>xx<<|>>|<<|<s>|</s>|<unk>|<0x41>", "|")
	words := strings.Fields(strings.Join(text[:50], " "))
	random := rand.New(rand.NewPCG(1, 1))
	lines := make([]string, 500)
	for i := range lines {
		for range random.IntN(12) {
			from := [][]string{parts, parts, words}[random.IntN(3)]
			lines[i] += from[random.IntN(len(from))]
		}
	}
	return append(lines, text[:100]...)
}

func compareWithSentencePiece(t *testing.T, text, lines []string, options object) {
	path := filepath.Join(t.TempDir(), "model.spm")
	ask[any](t, "learn_pieces", object{"path": path, "text": text, "options": options})
	want := ask[struct {
		Pieces [][]string
		Texts  []string
	}](t, "split", object{"path": path, "lines": lines})
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	m, err := sentencepiece.Parse(file)
	require.NoError(t, err)
	for i, line := range lines {
		require.Equal(t, want.Pieces[i], m.Encode(line), "%v %+.200q", options, line)
		require.Equal(t, strings.Trim(strings.ReplaceAll(want.Texts[i], "▁", " "), " "), m.Decode(want.Pieces[i]), "%v %+.200q", options, line)
	}
}

func TestPiecesEqualSentencePieceOnAwkwardText(t *testing.T) {
	needPython(t, "sentencepiece")
	text := toyText(t, 300)[0]
	// The last line is long enough for a unigram score to be reset.
	lines := append(awkwardLines(text), strings.Repeat(strings.Join(text[:20], " 中 "), 150))
	for _, kind := range []string{"unigram", "bpe"} {
		for _, options := range []object{
			{},
			{"byte_fallback": true, "user_defined_symbols": []string{"<b>", "<br>", "ｘ", "aa"}, "normalization_rule_name": "nfkc_cf"},
			{"add_dummy_prefix": false, "remove_extra_whitespaces": false, "normalization_rule_name": "identity"},
			{"treat_whitespace_as_suffix": true, "split_by_whitespace": false},
		} {
			options["model_type"], options["vocab_size"] = kind, 500
			compareWithSentencePiece(t, text, lines, options)
		}
	}
}

func TestPiecesEqualSentencePieceOnRealTestSets(t *testing.T) {
	needPython(t, "sentencepiece")
	paths, err := filepath.Glob("../../shared/data/*-*/*/test.*.zst")
	require.NoError(t, err)
	if len(paths) == 0 {
		t.Skip("no test sets in ../shared/data")
	}
	var text, lines []string
	for _, path := range paths {
		all := readAllLines(t, path)
		text, lines = append(text, all[:min(100, len(all))]...), append(lines, all[:min(500, len(all))]...)
	}
	for _, kind := range []string{"unigram", "bpe"} {
		compareWithSentencePiece(t, text, lines, object{"model_type": kind, "vocab_size": 5000})
	}
}

// makeMarian has transformers write a small model with random weights.
func makeMarian(t *testing.T, text [2][]string, separate bool) string {
	needPython(t, "sentencepiece", "torch", "transformers")
	dir, pieces := t.TempDir(), object{"vocab_size": 400, "byte_fallback": separate}
	ask[any](t, "make", object{
		"folder": dir, "texts": text, "pieces": []object{pieces, pieces}, "separate": separate,
		"config": object{"layers": 2, "d_model": 32, "ffn_dim": 64, "attention_heads": 2},
	})
	return dir
}

func TestTokensEqualMarianTokenizer(t *testing.T) {
	text := toyText(t, 300)
	lines := slices.Concat(awkwardLines(text[0]), text[1][:100], []string{">>en<< " + text[0][0]})
	for _, separate := range []bool{false, true} {
		dir := makeMarian(t, text, separate)
		want := ask[struct {
			IDs   [2][][]int32
			Texts []string
		}](t, "tokens", object{"folder": dir, "lines": lines})
		c, err := marian.ReadConfig(dir)
		require.NoError(t, err)
		tokenizer, err := marian.ReadTokenizer(dir, [2]int{c.SourceVocabulary, c.TargetVocabulary})
		require.NoError(t, err)
		for i, line := range lines {
			for s, side := range tokenizer.Sides {
				require.Equal(t, want.IDs[s][i], append(side.Encode(nil, line), tokenizer.EOS), "%+q", line)
			}
			assert.Equal(t, want.Texts[i], tokenizer.Sides[1].Decode(want.IDs[1][i]), "%+q", line)
		}
	}
}
