package gonmt

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/native"
)

// A marianFixture is what transformers computed from a folder in testdata/marian. bench/marian_peers.py writes both.
type marianFixture struct {
	Lines, Texts          []string
	IDs                   [2][][]int32 // of the lines, on each side
	Pairs                 [][2]string
	Logits                [][][]float32
	Sources, Translations []string
}

func importMarian(t *testing.T, dir string) string {
	out := filepath.Join(t.TempDir(), "model")
	require.NoError(t, Import(t.Context(), dir, out, [2]string{}))
	return out
}

func eachMarianModel(t *testing.T, test func(t *testing.T, imported string, want marianFixture)) {
	for _, name := range []string{"joint", "separate"} {
		t.Run(name, func(t *testing.T) {
			var want marianFixture
			text, err := os.ReadFile(filepath.Join("testdata/marian", name+".json"))
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(text, &want))
			test(t, importMarian(t, filepath.Join("testdata/marian", name)), want)
		})
	}
}

func TestImportedTokensAreThoseOfTransformers(t *testing.T) {
	eachMarianModel(t, func(t *testing.T, dir string, want marianFixture) {
		f, err := readFolder(dir)
		require.NoError(t, err)
		assert.Equal(t, [2]string{"de", "en"}, f.Langs)
		require.NotEmpty(t, want.Lines)
		for i, line := range want.Lines {
			for side, ids := range want.IDs {
				assert.Equal(t, ids[i], append(f.subwords.encoder(side).Encode(nil, line), f.subwords.special().eos), line)
			}
			assert.Equal(t, want.Texts[i], f.subwords.decode(targetSide, want.IDs[targetSide][i]))
		}
		assert.NotContains(t, f.subwords.encoder(sourceSide).Encode(nil, "eins <pad>"), f.subwords.special().start)
	})
}

func TestImportedLogitsAreThoseOfTransformers(t *testing.T) {
	eachMarianModel(t, func(t *testing.T, dir string, want marianFixture) {
		f, err := readFolder(dir)
		require.NoError(t, err)
		data := new(dataset)
		err = data.read(t.Context(), Corpus{Pairs: seq.Of(want.Pairs...)}, f, f.MaxLength)
		require.NoError(t, err)
		var plan native.Buffer
		n := planNetwork(&plan, f.layout, native.F32, true)
		o := planObjective(&plan, n, 256, f.MaxLength, 1<<20)
		o.start = f.subwords.special().start
		rows := slices.Concat(want.Logits...)
		require.NotEmpty(t, rows)
		got := make([]float32, len(rows)*f.Vocabulary)
		require.NoError(t, openDevice(t, 1).Run(func(s *native.Stream) error {
			s.Alloc(&plan)
			defer s.Free(&plan)
			n.load(s, f.weights)
			o.run(s, data, data.all(), lesson{})
			s.Floats(o.logits.Top(len(rows)), got)
			return nil
		}))
		assert.InDeltaSlice(t, slices.Concat(rows...), got, 2e-4)
	})
}

func TestAnImportedModelTranslatesAndIsFineTuned(t *testing.T) {
	eachMarianModel(t, func(t *testing.T, dir string, want marianFixture) {
		device := openDevice(t, 1)
		translate := func(dir string, lines ...string) []string {
			m, err := LoadAs(device, dir, "fp32")
			require.NoError(t, err)
			defer m.Close()
			return translateAll(t, m, lines, TranslateOptions{Beam: 4})
		}
		assert.Equal(t, want.Translations, translate(dir, want.Sources...))

		o := quickOptions(t, 30)
		swapped := [][2]string{{"eins", "two"}, {"zwei", "one"}}
		o.Base, o.Train, o.Dev, o.Recipe.BatchTokens = dir, seq.Of(slices.Repeat(swapped, 30)...), nil, 64
		train(t, device, o)
		assert.Equal(t, []string{"two", "one"}, translate(o.Out, "eins", "zwei"))

		exported := filepath.Join(t.TempDir(), "exported")
		require.NoError(t, Export(o.Out, HuggingFace, exported))
		assert.Equal(t, contents(t, o.Out)[weightsFile], contents(t, importMarian(t, exported))[weightsFile])
	})
}

func TestEachPartOfASplitLineKeepsItsLanguageTag(t *testing.T) {
	f, err := readFolder(importMarian(t, "testdata/marian/joint"))
	require.NoError(t, err)
	s := splitter{encoder: f.subwords.encoder(sourceSide), eos: f.subwords.special().eos, maxLength: 6}
	parts := s.split(">>en<< eins zwei drei vier fünf sechs")
	require.Greater(t, len(parts), 1)
	for _, p := range parts {
		assert.Equal(t, ">>en<<", f.subwords.names(sourceSide)[p.source[0]])
	}
}

// changedMarian copies the joint model, with old replaced by text in one file. An empty old stands for the whole file.
func changedMarian(t *testing.T, name, old, text string) string {
	dir := t.TempDir()
	files := contents(t, "testdata/marian/joint")
	if old != "" {
		require.Contains(t, files[name], old)
		text = strings.Replace(files[name], old, text, 1)
	}
	files[name] = text
	for name, content := range files {
		if content != "" {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
	}
	return dir
}

func TestADamagedOrUnsupportedMarianFolderIsRefused(t *testing.T) {
	files := contents(t, "testdata/marian/joint")
	weights := files[weightsFile]
	// overwritten is the weights with the first value of a tensor replaced.
	overwritten := func(name, bytes string) string {
		var header map[string]struct {
			Offsets [2]int `json:"data_offsets"`
		}
		start := 8 + int(weights[0]) + int(weights[1])<<8
		require.NoError(t, json.Unmarshal([]byte(weights[8:start]), &header))
		at := start + header[name].Offsets[0]
		return weights[:at] + bytes + weights[at+len(bytes):]
	}
	const thousand, nan = "\xd0\x63", "\xff\x7f"
	pickled := changedMarian(t, weightsFile, "", "")
	require.NoError(t, os.WriteFile(filepath.Join(pickled, "pytorch_model.bin"), nil, 0o600))
	for message, dir := range map[string]string{
		"hf download":                         "Helsinki-NLP/opus-mt-de-en",
		"save_pretrained":                     pickled,
		"config.json is damaged":              changedMarian(t, configFile, "{", "["),
		"only Marian models":                  changedMarian(t, configFile, `"marian"`, `"t5"`),
		`"gelu": only swish`:                  changedMarian(t, configFile, `"swish"`, `"gelu"`),
		"scale_embedding is false":            changedMarian(t, configFile, `"scale_embedding": true`, `"scale_embedding": false`),
		"differ in ffn_dim":                   changedMarian(t, configFile, `"decoder_ffn_dim": 32`, `"decoder_ffn_dim": 64`),
		"a head's width":                      changedMarian(t, configFile, `"d_model": 16`, `"d_model": 24`),
		"cannot hold":                         changedMarian(t, configFile, `"d_model": 16`, `"d_model": 128`),
		"has shape":                           changedMarian(t, configFile, `"vocab_size": `, `"vocab_size": 1`),
		"no tensor model.decoder.layers.2":    changedMarian(t, configFile, `"decoder_layers": 2`, `"decoder_layers": 3`),
		"decoder_start_token_id is -":         changedMarian(t, configFile, `"decoder_start_token_id": `, `"decoder_start_token_id": -`),
		"generation_config.json is damaged":   changedMarian(t, "generation_config.json", "", "{"),
		"source.spm: no such file":            changedMarian(t, "source.spm", "", ""),
		"target.spm: it is damaged":           changedMarian(t, "target.spm", "", files["target.spm"][:500]),
		`"<unk>" has id 999`:                  changedMarian(t, "vocab.json", `"<unk>": 1`, `"<unk>": 999`),
		"must hold <unk>":                     changedMarian(t, "vocab.json", "<unk>", "<UNK>"),
		"target_vocab.json: no such file":     changedMarian(t, "tokenizer_config.json", `"separate_vocabs": false`, `"separate_vocabs": true`),
		"tokens added":                        changedMarian(t, "tokenizer_config.json", `"special": true`, `"special": false`),
		"give --langs":                        changedMarian(t, "tokenizer_config.json", `"deu"`, `"de+nl"`),
		"Git LFS pointer":                     changedMarian(t, weightsFile, "", "version https://git-lfs.github.com/spec/v1\n"),
		"the file is cut short":               changedMarian(t, weightsFile, "", weights[:len(weights)-1]),
		"NaN or infinite":                     changedMarian(t, weightsFile, "", overwritten(marianBias, nan)),
		"untied embeddings are not supported": changedMarian(t, weightsFile, "", overwritten(marianOutput, thousand)),
		"not the table of sinusoids":          changedMarian(t, weightsFile, "", overwritten("model.encoder.embed_positions.weight", thousand+thousand)),
	} {
		out := filepath.Join(t.TempDir(), "model")
		err := Import(t.Context(), dir, out, [2]string{})
		require.ErrorIs(t, err, fault.ErrInput, message)
		require.ErrorContains(t, err, message)
		assert.NoDirExists(t, out)
	}
}

func TestGenerationSettingsAreFollowedOrReported(t *testing.T) {
	dir := changedMarian(t, "generation_config.json", "", `{"bad_words_ids": [[7], [8, 9]], "suppress_tokens": [5], "no_repeat_ngram_size": 3}`)
	var log strings.Builder
	out := filepath.Join(t.TempDir(), "model")
	require.NoError(t, Import(progress.With(t.Context(), &log), dir, out, [2]string{"gsw", "en"}))
	assert.Contains(t, log.String(), "settings: bad_words_ids of several tokens, no_repeat_ngram_size\n")
	f, err := readFolder(out)
	require.NoError(t, err)
	assert.Equal(t, [2]string{"gsw", "en"}, f.Langs)
	assert.Equal(t, []int32{5, 7, f.subwords.special().start}, f.subwords.special().never)
}

func TestExportReplacesOnlyItsOwnOutput(t *testing.T) {
	original := changedMarian(t, "README.md", "", "")
	model, out := importMarian(t, original), filepath.Join(t.TempDir(), "exported")
	require.NoError(t, Export(model, CTranslate2, out))
	require.NoError(t, Export(model, CTranslate2, out))
	for _, taken := range []string{original, model, out} {
		before := contents(t, taken)
		require.ErrorContains(t, Export(model, HuggingFace, taken), "choose another folder")
		assert.Equal(t, before, contents(t, taken))
	}
	require.ErrorContains(t, Import(t.Context(), original, original, [2]string{}), "choose another folder")
	require.ErrorContains(t, Export("testdata/model-v1", HuggingFace, t.TempDir()), "only a model that `godali import` wrote")
	require.ErrorContains(t, Export(model, "onnx", t.TempDir()), "unknown format")
}
