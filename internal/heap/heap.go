// Package heap keeps the garbage of a large corpus from doubling a program's memory.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// The collector allows as much garbage as there is live data, up to room; beyond that, leastPercent of the data.
	room         = 256 << 20
	leastPercent = 20
)

// Limit has the collector run sooner once the heap is large, unless GOGC is set. Such a heap is
// mostly arrays of ids, which the collector need not read, so that costs little time.
func Limit() {
	if os.Getenv("GOGC") == "" {
		adjust(0)
	}
}

// adjust sets the pace, and runs again after the next collection.
func adjust(int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(leastPercent, 100*room/max(live[0].Value.Uint64(), room))))
	runtime.AddCleanup(new(*int), adjust, 0)
}
