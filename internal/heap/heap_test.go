package heap

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestThePaceFollowsTheLiveHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	Limit()
	for _, c := range [][2]uint64{{0, 200}, {room / 4, 100}, {2 * room, 49}, {8 * room, leastPercent}, {0, 200}} {
		held := make([]byte, c[0]) // never touched, so never resident
		require.Eventually(t, func() bool {
			runtime.GC()
			percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(percent)
			return percent[0].Value.Uint64() == c[1]
		}, time.Minute, 10*time.Millisecond, c)
		runtime.KeepAlive(held)
	}
}
