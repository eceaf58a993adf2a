package speed

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fakecard"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/native"
)

func openCard(t *testing.T, macros ...string) *native.Device {
	t.Helper()
	fakecard.Install(t, macros...)
	device, err := native.Open(native.Options{Device: "cuda", Unchecked: true})
	require.NoError(t, err)
	t.Cleanup(device.Close)
	return device
}

func TestEmulatorIsNeverTimed(t *testing.T) {
	_, err := Run(t.Context(), openCard(t, `NAME="CUDA emulator"`), Options{})
	require.ErrorIs(t, err, fault.ErrInput)
	require.ErrorContains(t, err, "emulator")
}

func TestFailuresDoNotStopTheRest(t *testing.T) {
	device := openCard(t)
	t.Setenv("FAKE_CARD_FAILS", "convert") // the peaks need it, and fp32 training does not
	report, err := Run(t.Context(), device, Options{Groups: []string{"train"}, Model: "tiny", Samples: 1})
	require.ErrorContains(t, err, "peak/8192_nt: convert: ")
	var table strings.Builder
	require.NoError(t, report.WriteTable(&table))
	assert.Regexp(t, `of peak +clock +power\ntrain/tiny/adam +fp32 .* tokens/s .*( +n/a){3}\ntrain/tiny/muon `, table.String())
}

func TestMedian(t *testing.T) {
	assert.Equal(t, 2.0, median([]float64{9, 1, 2}))
	assert.Equal(t, 2.5, median([]float64{9, 1, 2, 3}))
}
