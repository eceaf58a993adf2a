package analysis

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/seq"
)

func TestFindTestOverlap(t *testing.T) {
	sources := seq.Of("Shake well, before use!", "Take 2 tablets.", "a b c d e f g h i j k", "l m n o p q r s t u v", "Store cold.", "Shake well", "", "Take 3 tablets")
	text := seq.Of("shake well before use", "Take 15 tablets", "x a b c d e f g h i y", "l m n o p q r s", "o p q r s t u v", "...",
		strings.Repeat("Other words come here. ", 10)+"Store cold.")
	targets := seq.Of("Seite 1", "", "", "", "", "", "", "Drei")
	got, err := FindTestOverlap(t.Context(), [2]corpus.Lines{sources, targets}, [2]corpus.Lines{text, seq.Of("Seite 2", "drei")})
	require.NoError(t, err)
	assert.Equal(t, TestOverlap{Sentences: 8, Exact: []int{1, 5, 8}, Near: []int{2, 3}}, got, "the closer side counts")
}
