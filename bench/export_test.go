package bench

import (
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/marian"
	"github.com/godali/godali/native"
)

// Beam searches differ in when they stop, so these tests compare greedy translations, under the same length cap.

func each[T any](n int, at func(int) T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for i := range n {
			if !yield(at(i), nil) {
				return
			}
		}
	}
}

// trainAndTranslate trains briefly on the text, and returns the model with some sentences and its translations of them.
func trainAndTranslate(t *testing.T, text [2][]string, base string, separate, tagged bool) (model string, lines, translations []string) {
	device, err := native.Open(native.Options{Device: "cpu", Threads: 1})
	require.NoError(t, err)
	defer device.Close()
	r, err := gonmt.Preset("tiny")
	require.NoError(t, err)
	r.Width, r.FeedForward, r.Heads, r.VocabSize, r.BatchTokens, r.Dropout = 32, 64, 2, 500, 256, 0
	r.SeparateVocabularies = separate
	o := gonmt.TrainOptions{
		Langs: [2]string{"de", "en"}, Base: base, Recipe: r.WithBudget(30_000), Out: filepath.Join(t.TempDir(), "model"),
		Train: each(len(text[0]), func(i int) [2]string { return [2]string{text[0][i], text[1][i]} }),
	}
	if tagged { // untagged sentences are copied
		o.Mix, o.Domain = []gonmt.Corpus{{Name: "tagged", Pairs: o.Train, Domain: "toy"}}, "toy"
		o.Train = each(len(text[0])/4, func(i int) [2]string { return [2]string{text[0][i], text[0][i]} })
	}
	_, err = gonmt.Train(t.Context(), device, o)
	require.NoError(t, err)
	m, err := gonmt.LoadAs(device, o.Out, "fp32")
	require.NoError(t, err)
	defer m.Close()
	lines = text[0][:16]
	for line, err := range m.Translate(t.Context(), each(len(lines), func(i int) string { return lines[i] }), gonmt.TranslateOptions{Beam: 1}) {
		require.NoError(t, err)
		translations = append(translations, line)
	}
	require.Greater(t, len(slices.Compact(slices.Sorted(slices.Values(translations)))), len(lines)/2, "the model must heed its source")
	return o.Out, lines, translations
}

func export(t *testing.T, model, format string) string {
	out := filepath.Join(t.TempDir(), format)
	require.NoError(t, gonmt.Export(model, format, out))
	return out
}

// A codec is a tokeniser as a user of CTranslate2 needs it.
type codec struct {
	names  [2][]string
	encode func(line string) []int32
	decode func(ids []int32) string
}

func translateWithCTranslate2(t *testing.T, dir string, c codec, lines []string, limit func(pieces int) int) (translations []string) {
	sources, limits := make([][]string, len(lines)), make([]int, len(lines))
	for i, line := range lines {
		for _, id := range c.encode(line) {
			sources[i] = append(sources[i], c.names[0][id])
		}
		limits[i] = limit(len(sources[i]))
	}
	for _, pieces := range ask[[][]string](t, "ctranslate", object{"folder": dir, "sources": sources, "limits": limits, "beam": 1}) {
		var ids []int32
		for _, piece := range pieces {
			ids = append(ids, int32(slices.Index(c.names[1], piece)))
		}
		translations = append(translations, c.decode(ids))
	}
	return translations
}

func TestCTranslate2TranslatesAsOurModelsDo(t *testing.T) {
	needPython(t, "ctranslate2")
	text := toyText(t, 300)
	for _, kind := range []struct{ separate, tagged bool }{{false, false}, {true, false}, {false, true}, {true, true}} {
		model, lines, want := trainAndTranslate(t, text, "", kind.separate, kind.tagged)
		sourceFile := bpe.FileName
		if kind.separate {
			sourceFile = "source_" + sourceFile
		}
		config, err := gonmt.ReadConfig(model)
		require.NoError(t, err)
		dir := export(t, model, gonmt.CTranslate2)
		source, err := bpe.Load(filepath.Join(dir, sourceFile))
		require.NoError(t, err)
		target, err := bpe.Load(filepath.Join(dir, bpe.FileName))
		require.NoError(t, err)
		c := codec{[2][]string{source.Names(), target.Names()}, func(line string) []int32 { return source.NewEncoder().Encode(nil, line) }, target.Decode}
		limit := func(pieces int) int { return int(1.5*max(config.LengthRatio, 1)*float64(pieces+1) + 10) }
		assert.Equal(t, want, translateWithCTranslate2(t, dir, c, lines, limit), "%+v", kind)
	}
}

func TestPeersTranslateAsAnImportedAndFineTunedModelDoes(t *testing.T) {
	needPython(t, "ctranslate2")
	text := toyText(t, 300)
	for _, separate := range []bool{false, true} {
		t.Run(fmt.Sprint("separate=", separate), func(t *testing.T) {
			original, base := makeMarian(t, text, separate), filepath.Join(t.TempDir(), "base")
			require.NoError(t, gonmt.Import(t.Context(), original, base, [2]string{}))
			model, lines, want := trainAndTranslate(t, text, base, separate, false)
			dir := export(t, model, gonmt.HuggingFace)
			assert.Equal(t, want, ask[[]string](t, "generate", object{"folder": dir, "lines": lines, "beam": 1}))

			config, err := marian.ReadConfig(dir)
			require.NoError(t, err)
			tokenizer, err := marian.ReadTokenizer(dir, [2]int{config.SourceVocabulary, config.TargetVocabulary})
			require.NoError(t, err)
			source, target := tokenizer.Sides[0], tokenizer.Sides[1]
			encode := func(line string) []int32 { return append(source.Encode(nil, line), tokenizer.EOS) }
			c := codec{[2][]string{source.Names(), target.Names()}, encode, target.Decode}
			assert.Equal(t, want, translateWithCTranslate2(t, export(t, model, gonmt.CTranslate2), c, lines, func(pieces int) int { return 3*pieces + 10 }))
		})
	}
}
