package conformance

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fakecard"
	"github.com/godali/godali/native"
)

func TestPassIsRememberedWhereItCanBe(t *testing.T) {
	device, calls := open(t, 1), 0
	cases := []Case{copyCase(func(*native.Stream, *copying) { calls++ })}
	checks := func(path string) bool {
		calls = 0
		require.NoError(t, vet(device, cases, path))
		return calls > 0
	}
	path := filepath.Join(t.TempDir(), "cache", "verdict.json")
	assert.True(t, checks(path))
	assert.False(t, checks(path))
	require.NoError(t, os.WriteFile(path, []byte("{}"), 0o600))
	assert.True(t, checks(path), "a damaged verdict")
	for _, unwritable := range []string{"", filepath.Join(path, "below-a-file")} {
		assert.True(t, checks(unwritable))
		assert.True(t, checks(unwritable))
	}
}

func TestWrongCardIsRefusedUntilSomethingChanges(t *testing.T) {
	card := fakecard.Install(t)
	checks := func(name string) bool {
		_, err := native.Open(native.Options{Device: name})
		require.ErrorContains(t, err, "(Fake card) is refused: it gave a wrong result: ")
		return card.Calls(t) != ""
	}
	t.Setenv("FAKE_CARD_FAILS", registry[0].Operator)
	_, err := native.Open(native.Options{Device: "cuda"})
	require.ErrorContains(t, err, "could not be checked")
	t.Setenv("FAKE_CARD_FAILS", "")
	card.Calls(t)

	assert.True(t, checks("cuda"), "an error of the device is not remembered")
	assert.False(t, checks("cuda"))
	assert.True(t, checks("cuda:1"), "another card")
	require.NoError(t, Forget(native.Info{Card: &native.Card{UUID: fakecard.UUID}}))
	assert.True(t, checks("cuda"))
	assert.False(t, checks("cuda:1"))

	cache := card.Cache
	card = fakecard.Install(t, "upload=renamed")
	t.Setenv("XDG_CACHE_HOME", cache)
	assert.True(t, checks("cuda"), "another build")

	device, err := native.Open(native.Options{})
	require.NoError(t, err)
	defer device.Close()
	assert.Equal(t, "cpu", device.Info().Device)
	assert.Contains(t, device.Info().Fallback, "wrong result")
}
