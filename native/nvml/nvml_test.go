package nvml

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fakecard"
)

const nothingKnown = "driver n/a, memory used n/a of n/a, utilisation n/a, clock n/a, memory clock n/a, power n/a of n/a"

func TestWithoutADriverNothingIsKnown(t *testing.T) {
	l := load(nvml.WithLibraryPath(filepath.Join(t.TempDir(), "absent.so")))
	assert.Empty(t, l.cards())
	assert.Equal(t, nothingKnown, l.find(fakecard.UUID).String())
}

func TestCountersOfACardFoundByUUID(t *testing.T) {
	l := load(nvml.WithLibraryPath(fakecard.NVML(t)))
	card := l.find(fakecard.UUID)
	assert.Equal(t, "driver 580.1, memory used 1024 of 81920 MiB, utilisation n/a, clock 1980 MHz, memory clock 2619 MHz, power 312 of 700 W", card.String())
	assert.Equal(t, "Fake card", card.Name)
	assert.Equal(t, Counter(5e6), card.Energy)

	instance := l.find("GPU-00000000-0000-0000-0000-000000000001")
	assert.Equal(t, "MIG-00000000-0000-0000-0000-000000000001", instance.UUID)
	assert.False(t, instance.Power.Known())
	assert.Equal(t, nothingKnown, l.find("GPU-other").String())

	cards := l.cards()
	require.Len(t, cards, 1)
	assert.Equal(t, fakecard.UUID, cards[0].UUID)
}

func TestUnknownCounterIsNullInJSON(t *testing.T) {
	text, err := json.Marshal([]Counter{1.5, Unknown()})
	require.NoError(t, err)
	assert.Equal(t, "[1.5,null]", string(text))
	var back []Counter
	require.NoError(t, json.Unmarshal(text, &back))
	assert.Equal(t, Counter(1.5), back[0])
	assert.False(t, back[1].Known())
}
