// Package heap keeps the garbage of a large corpus from doubling a program's memory.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// The collector allows as much garbage as there is live data, from leastRoom up to room; beyond that, leastPercent of the data.
	leastRoom, room = 8 << 20, 256 << 20
	smallestHeap    = 4 << 20 // that the runtime reckons with
	leastPercent    = 20
)

// Limit has the collector run sooner once the heap is large, unless GOGC is set. Such a heap is
// mostly arrays of ids, which the collector need not read, so that costs little time. While text streams through a small heap, it runs later.
func Limit() {
	if os.Getenv("GOGC") == "" {
		adjust(0)
	}
}

// adjust sets the pace, and runs again after the next collection.
func adjust(int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	held := max(live[0].Value.Uint64(), smallestHeap)
	debug.SetGCPercent(int(max(leastPercent, 100*min(max(held, leastRoom), room)/held)))
	runtime.AddCleanup(new(*int), adjust, 0)
}
