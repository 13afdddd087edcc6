package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// collectLessOften lets a small heap grow up to ninefold between collections, where Go lets it double.
func collectLessOften() {
	if os.Getenv("GOGC") == "" {
		pace(heapState{})
	}
}

type heapState struct{ liveBytes, allocatedBytes uint64 }

// pace sets when the next collection comes, and runs again after it.
func pace(before heapState) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	now := heapState{samples[0].Value.Uint64(), samples[1].Value.Uint64()}
	debug.SetGCPercent(growthPercent(before, now))
	runtime.AddCleanup(new(*byte), pace, now)
}

// growthPercent waits longest while most of what is allocated stays alive. A simulation
// reuses its objects, so its heap grows only with the queue, and collections find nothing.
func growthPercent(before, now heapState) int {
	headroomBytes := uint64(32 << 20)
	if now.liveBytes > before.liveBytes+(now.allocatedBytes-before.allocatedBytes)/2 {
		headroomBytes = 256 << 20
	}
	return int(min(max(100*headroomBytes/(now.liveBytes+1), 100), 800))
}
