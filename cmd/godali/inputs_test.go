package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/godali/godali/internal/damage"
)

// A reader is a command line that reads one kind of file, which it calls FILE or takes as standard input.
type reader struct{ args, contents string }

// readers covers each kind of text file that a user may have had in an editor. The files that they need are in the new working folder.
func readers(t *testing.T) []reader {
	const german, english = "fünf eins\nzwei, drei\nfünf zwei\n", "five one\ntwo, three\nfive two\n"
	const vectors = "3 2\nfünf 1 0.5\neins 0 1\n, -1 0\n"
	model := damage.Read(t, countingModel)
	t.Chdir(t.TempDir())
	model.Write(t, "model")
	damage.Files{"a.de": []byte(german), "a.en": []byte(english), "a.vec": []byte(vectors), "gold": []byte("fünf\tfive\n")}.Write(t, ".")
	return []reader{
		{"translate model", german},
		{"bpe apply model", german},
		{"score a.de", german},
		{"score FILE --json", german},
		{"bpe learn FILE --vocab-size 265 --out -", german},
		{"embed FILE --min-count 1 --dim 4 --epochs 1 --threads 1 --out -", german},
		{"align --langs de-en FILE,a.en", german},
		{"analyze test-overlap --langs de-en --test a FILE,", german},
		{"align --langs de-en FILE", "en\tde\nfive one\tfünf eins\ntwo\tzwei, drei\nfive\tfünf\n"},
		{"analyze test-overlap --langs de-en --test FILE a", "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<tmx><body>\n" +
			"<tu><tuv xml:lang=\"de\"><seg>fünf\neins</seg></tuv>\n<tuv xml:lang=\"en\"><seg>other</seg></tuv></tu>\n</body></tmx>\n"},
		{"translate model --glossary FILE", "fünf\tsix four\nzwei\tone\n"},
		{"analyze lexicon FILE --gold gold", "fünf\tfive\t0.5\neins one\n"},
		{"csls a.vec a.vec --words FILE", "fünf\n"},
		{"csls FILE a.vec", vectors},
		{"bpe apply FILE", "f ü\nfü n\n"},
		{"probe --config FILE", "langs = 'de-en'\ntest = ['fünf']\n"},
		{"experiment FILE --dry-run --out study", "langs = 'de-en'\nmethod = 'unadapted'\ngeneral.train = 'a'\n[domains.\"fünf\"]\ntest = 'a'\n"},
	}
}

func (r reader) run(t *testing.T, contents string, flags ...string) outcome {
	require.NoError(t, os.WriteFile("FILE", []byte(contents), 0o600))
	if strings.Contains(r.args, "FILE") {
		contents = "fünf eins\nzwei\nfünf\n"
	}
	return execute(t, contents, append(strings.Fields(r.args), flags...)...)
}

func savedAs(t *testing.T, enc encoding.Encoding, text string) string {
	saved, err := enc.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	require.NoError(t, err)
	return saved
}

func TestEveryFileMayBeSavedAsNotepadSavesIt(t *testing.T) {
	for _, r := range readers(t) {
		t.Run(r.args, func(t *testing.T) {
			want := r.run(t, r.contents)
			require.Zero(t, want.status, want.stderr)
			require.NotEmpty(t, want.stdout)
			for name, contents := range map[string]string{
				"UTF-8":            savedAs(t, unicode.UTF8, strings.TrimSuffix(r.contents, "\n")),
				"UTF-8 with BOM":   savedAs(t, unicode.UTF8BOM, r.contents),
				"UTF-16 LE":        savedAs(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), r.contents),
				"UTF-16 BE":        savedAs(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), r.contents),
				"and then by zstd": string(zstd.EncodeTo(nil, []byte(savedAs(t, unicode.UTF8BOM, r.contents)))),
			} {
				got := r.run(t, contents)
				assert.Equal(t, want.stdout, got.stdout, "%s: %s", name, got.stderr)
			}
			ansi := r.run(t, savedAs(t, charmap.Windows1252, r.contents))
			assert.Regexp(t, "(FILE|standard input):.*UTF-8", ansi.stderr)
			if !strings.HasPrefix(r.args, "csls FILE") { // its words are loaded as they are, with that warning
				assert.Equal(t, exitBadInput, ansi.status)
			}
			if strings.Contains(ansi.stderr, "--encoding") {
				named := r.run(t, savedAs(t, charmap.Windows1252, r.contents), "--encoding", "windows-1252")
				if !strings.Contains(named.stderr, "looks like UTF-8") { // as the flag holds for the other files too
					assert.Equal(t, want.stdout, named.stdout, named.stderr)
				}
			}
		})
	}
}

func TestAModelsSettingsMayBeSavedByNotepad(t *testing.T) {
	for _, enc := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		model := damage.Read(t, countingModel)
		for _, name := range []string{"config.json", "tokenizer.json"} {
			model[name] = []byte(savedAs(t, enc, string(model[name])))
		}
		assert.Equal(t, "five\n", succeed(t, "fünf\n", "translate", model.Write(t, t.TempDir())))
	}
}

func TestSlipsInSettingsAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		`mono = "C:\Users\me"`: "with / in place of", `train = "data\train"`: "with / in place of", `train = 'data\dev'`: "with / in place of",
		"train = “data”": "curly quotes", `train = "data”`: "curly quotes", "train = „data“": "curly quotes",
		"mix-ratio = 0,5": "decimal point", "train\u00a0= 'a'": "no-break space", "train = 'T\xfcr'": "not ANSI",
	} {
		path := tempFile(t, "run.toml", "langs = 'de-en'\r\n"+line+"\r\n")
		study := tempFile(t, "run.toml", "[domains.law]\r\n"+line+"\r\n")
		for _, args := range [][]string{{"adapt", "--config", path}, {"experiment", study, "--dry-run", "--out", filepath.Join(t.TempDir(), "out")}} {
			got := execute(t, "", args...)
			assert.Equal(t, exitBadInput, got.status, line)
			assert.Regexp(t, "run.toml:2: .*"+want, got.stderr)
		}
	}
}

func TestVectorsThatASpreadsheetSavedAreExplained(t *testing.T) {
	for contents, want := range map[string]string{
		"2\t2\t\r\na\t1\t0.5\r\n":         "not by tabs",
		"1 2\r\na\t1\t0.5\r\n":            "not by tabs",
		"a;1;0,5\r\n":                     "semicolons",
		"1 2\r\na 1 0,5\r\n":              "decimal point",
		"2 2\r\na 1 0.5\r\n\", 0 1\"\r\n": "in quotes",
	} {
		path := tempFile(t, "a.vec", contents)
		got := execute(t, "", "csls", path, path)
		assert.Equal(t, exitBadInput, got.status, contents)
		assert.Regexp(t, `a.vec:\d: .*`+want, got.stderr)
	}
}

func TestOnlyLFEndsALineInEveryCommand(t *testing.T) {
	const text = "eins\rzwei\vdrei\fvier\n\nfünf\x00sechs\u0085eins\u2028zwei\u2029drei\n@@ a@@ ||| \t<s> </s> <2it> %s “x” 🙂 ᚠ\n"
	file, model := tempFile(t, "text", text), filepath.Join(t.TempDir(), "model")
	pairs := file + "," + tempFile(t, "other", "one\nalone\ntwo\nthree\n")
	assert.Equal(t, text, succeed(t, succeed(t, text, "bpe", "apply", countingModel), "bpe", "undo", countingModel))
	assert.Contains(t, succeed(t, text, "score", file), "BLEU 100.00")
	assert.Contains(t, succeed(t, "", "analyze", "test-overlap", "--langs", "de-en", "--test", pairs, pairs, "--json"), `"sentences": 4`)
	assert.Contains(t, succeed(t, "", "train", "--langs", "de-en", "--train", pairs, "--preset", "phrase", "--out", model, "--json"), `"pairs": 3`)
	trained := succeed(t, "", "train", "--langs", "de-en", "--train", pairs, "--base", countingModel, "--train-tokens", "1", "--threads", "1", "--out", model+"2", "--json")
	assert.Regexp(t, `"pairs": 3,\s+"skipped_pairs": 1,`, trained)
	for _, args := range [][]string{{"translate", countingModel}, {"translate", model}, {"align", "--langs", "de-en", pairs}} {
		lines := strings.Split(succeed(t, text, args...), "\n")
		require.Len(t, lines, 5, args)
		assert.Empty(t, lines[1], args)
	}
}

func TestSidesOfUnequalLengthStopEveryCommand(t *testing.T) {
	short, long, out := tempFile(t, "a.de", "eins\nzwei\n"), tempFile(t, "a.en", "one\ntwo\nthree\n"), filepath.Join(t.TempDir(), "out")
	for _, args := range []string{
		"align PAIRS", "train --train PAIRS --out OUT", "train --preset phrase --train PAIRS --out OUT", "analyze split PAIRS --out OUT",
		"adapt --train PAIRS --mono PAIRS --out OUT", "lexicon --train PAIRS --mono PAIRS --out OUT", "analyze test-overlap --test PAIRS PAIRS",
	} {
		got := execute(t, "", strings.Fields(strings.NewReplacer("PAIRS", short+","+long, "OUT", out).Replace(args+" --langs de-en"))...)
		assert.Equal(t, exitBadInput, got.status, args)
		assert.Regexp(t, "a.de has 2 lines but .*a.en has 3", got.stderr, args)
		require.NoError(t, os.RemoveAll(out))
	}
}

func TestAnOverLongSideLeavesItsPairOutOfTraining(t *testing.T) {
	pairs := "eins\tone\nzwei\t" + strings.Repeat("two ", 600) + "\ndrei\tthree\n"
	trained := succeed(t, pairs, "train", "--langs", "de-en", "--train", "-", "--preset", "tiny", "--train-tokens", "1", "--threads", "1",
		"--out", filepath.Join(t.TempDir(), "model"), "--json")
	assert.Regexp(t, `"pairs": 2,\s+"skipped_pairs": 1,`, trained)
	assert.Equal(t, "0-0\n\n0-0\n", succeed(t, pairs, "align", "--langs", "de-en", "-"))
}

func TestTestSentencesInMonolingualTextAreCounted(t *testing.T) {
	train := tempFile(t, "train.tsv", "Das Haus\tThe house\nDas Buch\tThe book\n")
	test := tempFile(t, "test.tsv", "Die\rDosis\tThe\u2028dose\nNimm 2 Tabletten\tTake 2 tablets\nDas Boot\tThe boat\n")
	mono := "," + tempFile(t, "mono.en", "THE DOSE.\nTake 5 tablets\n")
	printed := succeed(t, "", "adapt", "--langs", "de-en", "--train", train, "--mono", mono, "--test", test,
		"--preset", "phrase", "--method", "unadapted", "--threads", "1", "--out", filepath.Join(t.TempDir(), "out"))
	assert.Contains(t, printed, "3 sentences, of which 1 occur exactly and 1 nearly")
}
