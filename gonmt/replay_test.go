package gonmt

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fakecard"
	"github.com/godali/godali/native"
)

func openFakeCard(t *testing.T) (fakecard.Card, *native.Device) {
	card := fakecard.Install(t)
	device, err := native.Open(native.Options{Device: "cuda", Unchecked: true})
	require.NoError(t, err)
	t.Cleanup(device.Close)
	return card, device
}

func TestDecoderShrinksToFitTheCard(t *testing.T) {
	_, device := openFakeCard(t)
	recipe, err := Preset("tiny")
	require.NoError(t, err)
	folder, working, err := randomModel(device, recipe, "fp32")
	require.NoError(t, err)
	model, err := loadFolder(device, folder, working)
	require.NoError(t, err)
	bytes := model.newTranslator(TranslateOptions{}, nil).plan.Bytes()
	assert.Less(t, bytes, device.Info().FreeMemory/2)
	assert.Greater(t, bytes, device.Info().FreeMemory/5)
}

func TestTrainingNeedsFewGraphs(t *testing.T) {
	card, device := openFakeCard(t)
	recipe, err := Preset("tiny")
	require.NoError(t, err)
	recipe.BatchTokens = 25_000
	r, err := RehearseTraining(device, recipe, "fp32")
	require.NoError(t, err)
	defer r.Close()

	const steps = 200
	work, err := r.Run(t.Context(), steps)
	require.NoError(t, err)
	assert.InEpsilon(t, steps*recipe.BatchTokens, work.Tokens, 0.01)
	calls := card.Calls(t)
	assert.LessOrEqual(t, strings.Count(calls, "begin"), 8)
	assert.Greater(t, strings.Count(calls, "training step loss run pop optimiser run pop pop"), steps*9/10)
}

func TestRehearsedTranslationCountsItsWork(t *testing.T) {
	recipe, err := Preset("tiny")
	require.NoError(t, err)
	r, err := RehearseTranslation(openDevice(t, 1), recipe, "fp32", 1, 1)
	require.NoError(t, err)
	defer r.Close()
	work, err := r.Run(t.Context(), 1)
	require.NoError(t, err)

	const d, hidden, layers = 64, 256, 2
	source, _ := randomDataset(recipe, 1).pair(0)
	encoder, decoder := layers*(6*d*d+2*d*hidden), layers*(6*d*d+2*d*hidden)+d*recipe.VocabSize
	assert.Positive(t, work.Tokens)
	assert.Equal(t, float64(2*(len(source)*encoder+work.Tokens*decoder)), work.FLOPs)
}
