package native

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fakecard"
)

func TestAutoLeavesTheLibraryAloneWithoutADriver(t *testing.T) {
	if hasDriver() || hasDriverLibrary() {
		t.Skip("this machine has NVIDIA's driver")
	}
	card := fakecard.Install(t)
	t.Setenv(cudaLibrary.variable(), "")
	beside, err := LibraryPath()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(card.Path, beside))
	defer os.Remove(beside)
	for name, want := range map[string]string{"auto": "cpu", "cuda": "cuda:0"} {
		d, err := Open(Options{Device: name, Unchecked: true})
		require.NoError(t, err)
		assert.Equal(t, want, d.Info().Device)
		assert.Empty(t, d.Info().Fallback)
		d.Close()
	}
}
