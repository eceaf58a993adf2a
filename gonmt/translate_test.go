package gonmt

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/seq"
)

// storedModel is a model of format version 1, trained on the pairs that counting makes.
const storedModel = "testdata/model-v1"

func loadStored(t *testing.T) *Model {
	m, err := LoadAs(openDevice(t, 1), storedModel, "fp32")
	require.NoError(t, err)
	t.Cleanup(m.Close)
	return m
}

func TestEachLineGetsOneTranslation(t *testing.T) {
	m := loadStored(t)
	got := translateAll(t, m, []string{"drei eins", "", " \t", "<s> \x00 \u2028 中", "  sechs fünf vier "}, TranslateOptions{})
	require.Len(t, got, 5)
	assert.NotEmpty(t, got[3])
	assert.Equal(t, []string{"three one", "", "", got[3], "six five four"}, got)
}

func TestBatchingDoesNotChangeTranslations(t *testing.T) {
	m, lines := loadStored(t), sources(counting(60, 5))
	assert.Equal(t, translateAll(t, m, lines, TranslateOptions{}), translateAll(t, m, lines, TranslateOptions{Window: 1}))
}

func TestManyLinesAndAWideBeamFit(t *testing.T) {
	m := loadStored(t)
	got := translateAll(t, m, slices.Repeat([]string{"zwei eins"}, 60), TranslateOptions{Beam: MaxBeam})
	assert.Equal(t, slices.Repeat([]string{"two one"}, 60), got)
}

func TestALongLineIsSplitAndNothingIsLost(t *testing.T) {
	m := loadStored(t)
	for _, line := range []string{strings.Repeat("Eins zwei, drei. ", 300), strings.Repeat("x", 999), strings.Repeat("中😀。", 99)} {
		for _, limit := range []int{3, 12} {
			var text []int32
			for _, p := range (splitter{encoder: m.subwords.encoder(sourceSide), eos: bpe.EOS, maxLength: limit}).split(line) {
				require.LessOrEqual(t, len(p.source), limit)
				require.Equal(t, bpe.EOS, p.source[len(p.source)-1])
				text = append(text, p.source...)
			}
			assert.Equal(t, strings.ReplaceAll(line, " ", ""), strings.ReplaceAll(m.subwords.decode(sourceSide, text), " ", ""))
		}
	}
	got := translateAll(t, m, []string{strings.Repeat("eins zwei drei vier ", 500)}, TranslateOptions{Beam: 1})
	require.Len(t, got, 1)
	assert.Greater(t, len(strings.Fields(got[0])), 700)
}

func TestAnErrorFollowsTheLinesBeforeIt(t *testing.T) {
	m, broken := loadStored(t), errors.New("broken")
	var got []any
	lines := func(yield func(string, error) bool) { _ = yield("eins", nil) && yield("", broken) }
	for line, err := range m.Translate(t.Context(), lines, TranslateOptions{}) {
		got = append(got, line, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, err := range m.Translate(ctx, seq.Of("eins"), TranslateOptions{}) {
		got = append(got, err)
	}
	assert.Equal(t, []any{"one", nil, "", broken, context.Canceled}, got)
}

func TestADamagedFolderIsRefused(t *testing.T) {
	device := openDevice(t, 1)
	replace := func(old, with string) func(string) string {
		return func(s string) string { return strings.Replace(s, old, with, 1) }
	}
	for _, c := range []struct {
		file, message string
		damage        func(string) string
	}{
		{configFile, "needs a newer godali", replace(`"version": 1`, `"version": 99`)},
		{configFile, "cut short", replace(`"feed_forward": 64`, `"feed_forward": 32768`)},
		{configFile, "has shape", replace(`"feed_forward": 64`, `"feed_forward": 32`)},
		{configFile, "subwords", replace(`"vocabulary": `, `"vocabulary": 1`)},
		{weightsFile, "cut short", func(s string) string { return s[:len(s)-9] }},
		{weightsFile, "checksum", func(s string) string { return s[:len(s)-4] + "\x00\x00\x00\x00" }},
		{weightsFile, "not a safetensors file", func(s string) string { return "12345678" + s }},
	} {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS(storedModel)))
		require.NoError(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.damage(contents(t, dir)[c.file])), 0o600))
		_, err := Load(device, dir)
		require.ErrorIs(t, err, fault.ErrInput, c.message)
		assert.ErrorContains(t, err, c.message)
	}
}
