package bpe

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/godali/godali/internal/seq"
)

func learnFolded(t *testing.T) *Model {
	t.Helper()
	m, err := LearnFolded(t.Context(), seq.Of("das Haus, das Haus, ein haus, ein haus, das tor, das tor \x0e\x0e"), 300)
	require.NoError(t, err)
	return m
}

func TestFoldedWordsSharePieces(t *testing.T) {
	m := learnFolded(t)
	var saved bytes.Buffer
	require.NoError(t, m.Save(&saved))
	m, err := parseModel("saved", saved.Bytes())
	require.NoError(t, err)
	var names []string
	for _, id := range m.NewEncoder().Encode(nil, "haus Haus Tor TOR") {
		names = append(names, m.Names()[id])
	}
	assert.Equal(t, []string{"▁haus", "▁haus↑", "▁tor", "↑", "▁tor", "⇑"}, names)
	assert.Equal(t, "1.", m.Decode([]int32{firstByte + titleMark, firstByte + '1', firstByte + upperMark, firstByte + '.'}))
}

func TestFoldingLosesNothing(t *testing.T) {
	m := learnFolded(t)
	encoder := m.NewEncoder()
	awkward := rapid.RuneFrom([]rune("aAbBßẞıİiIσςΣǄǅǆKſЯяªⅧⓐ字1' -\u0301\x0e\x0f↑"))
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.StringOf(rapid.OneOf(awkward, awkward, rapid.Rune().Filter(func(r rune) bool { return r != '\n' }))).Draw(t, "line")
		require.Equal(t, line, m.Decode(encoder.Encode(nil, line)))
	})
}
