package toy

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTermsOccurOnlyInTheDomain(t *testing.T) {
	read := func(path string) string {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		return strings.ToLower(string(data))
	}
	c, err := Write(t.TempDir(), 1000, 1)
	require.NoError(t, err)
	general := read(c.Train+".de") + read(c.Train+".en") + read(c.Dev+".de") + read(c.Dev+".en")
	mono := read(c.Mono+".de") + read(c.Mono+".en")
	for german, english := range Terms() {
		for _, term := range []string{german, english} {
			assert.NotContains(t, general, term)
			assert.Contains(t, mono, term)
		}
	}
	for line := range strings.Lines(read(c.Test + ".en")) {
		assert.NotContains(t, mono, line)
	}

	again, err := Write(t.TempDir(), 1000, 1)
	require.NoError(t, err)
	assert.Equal(t, read(c.Test+".de"), read(again.Test+".de"))
}
