package conformance

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/native"
)

var (
	deviceName    = flag.String("device", "cpu", "the device to check and time")
	realisticSize = flag.Bool("realistic", false, "check the cases of realistic size instead of the small ones")
)

func open(tb testing.TB, threads int) *native.Device {
	tb.Helper()
	device, err := native.Open(native.Options{Device: *deviceName, Threads: threads})
	require.NoError(tb, err)
	tb.Cleanup(device.Close)
	return device
}

func TestCases(t *testing.T) {
	device := open(t, 2)
	for _, c := range Cases(device.Info()) {
		if c.Realistic == *realisticSize {
			t.Run(c.String(), func(t *testing.T) { require.NoError(t, c.Check(t.Context(), device)) })
		}
	}
}

func BenchmarkCases(b *testing.B) {
	device := open(b, 0)
	for _, c := range Cases(device.Info()) {
		if !c.Realistic {
			continue
		}
		b.Run(c.String(), func(b *testing.B) {
			speed, err := c.Time(device, b.Loop)
			require.NoError(b, err)
			b.ReportMetric(float64(speed.Call.Nanoseconds()), "ns/op")
			b.ReportMetric(speed.Rate, speed.Unit)
		})
	}
}
