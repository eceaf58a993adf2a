package analysis

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCompareLexicons(t *testing.T) {
	first := [][2]string{{"Hund", "dog"}, {"hund", "dog"}, {"haus", "house"}, {"maus", "mouse"}}
	second := [][2]string{{"hund", "Dog"}, {"haus", "home"}}
	assert.Equal(t, LexiconOverlap{Share{2, 4, 50}, Share{1, 4, 25}, Share{1, 4, 25}, Share{0, 4, 0}}, CompareLexicons(first, second, nil))
	assert.Equal(t, LexiconOverlap{Share{0, 2, 0}, Share{1, 2, 50}, Share{0, 2, 0}, Share{1, 2, 50}},
		CompareLexicons(first, second, [][2]string{{"haus", "home"}, {"katze", "cat"}}))
}
