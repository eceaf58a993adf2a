package engine

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/seq"
)

func TestAPhraseBasedModelStreams(t *testing.T) {
	pairs := seq.Of([2]string{"a", "x"}, [2]string{"b", "y"})
	o := gonmt.TrainOptions{Langs: [2]string{"de", "en"}, Train: pairs, Mix: []gonmt.Corpus{{Pairs: pairs}}, Out: filepath.Join(t.TempDir(), "model")}
	summary, err := trainPhrases(t.Context(), o, 1)
	require.NoError(t, err)
	assert.Equal(t, 4.0, summary.Figures["pairs"])
	m, err := loadPhrases(o.Out, LoadOptions{}, 2)
	require.NoError(t, err)

	answered, broken := make(chan bool, 2), errors.New("broken")
	lines := func(yield func(string, error) bool) {
		_ = yield("a", nil) && <-answered && yield("b", nil) && yield("", broken)
	}
	var got []any
	for line, err := range m.Translate(t.Context(), lines, gonmt.TranslateOptions{Pause: time.Millisecond}) {
		if got = append(got, line, err); err == nil {
			answered <- true
		}
	}
	assert.Equal(t, []any{"x", nil, "y", nil, "", broken}, got, "a line is answered while the input waits, and an error comes last")

	o.Recipe = o.Recipe.WithBudget(100)
	_, err = trainPhrases(t.Context(), o, 1)
	assert.ErrorIs(t, err, fault.ErrInput)
}

func TestASecondRunOnAFolderIsRefused(t *testing.T) {
	pairs := seq.Of([2]string{"a", "x"})
	first := gonmt.TrainOptions{Train: pairs, Out: filepath.Join(t.TempDir(), "model")}
	second := first
	first.Train = func(yield func([2]string, error) bool) {
		_, err := trainPhrases(t.Context(), second, 1)
		require.ErrorIs(t, err, fault.ErrInput)
		pairs(yield)
	}
	for _, o := range []gonmt.TrainOptions{first, second} {
		_, err := trainPhrases(t.Context(), o, 1)
		require.NoError(t, err)
		assert.NoDirExists(t, o.Out+gonmt.CheckpointsSuffix)
	}
	require.NoError(t, os.WriteFile(second.Out+gonmt.CheckpointsSuffix, nil, 0o600))
	_, err := trainPhrases(t.Context(), second, 1)
	assert.NoError(t, err, "where no lock can be made")
}

func TestMissingPairsAreRefused(t *testing.T) {
	pairs := seq.Of([2]string{"a", "x"})
	for _, o := range []gonmt.TrainOptions{{Mix: []gonmt.Corpus{}}, {Mix: []gonmt.Corpus{{}}}, {Train: pairs, DevMix: []gonmt.Corpus{{}}}} {
		o.Out = t.TempDir()
		_, err := trainPhrases(t.Context(), o, 1)
		assert.ErrorIs(t, err, fault.ErrInput)
	}
}
