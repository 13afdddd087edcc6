package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// collectLessOften lets a small heap grow ninefold between collections, where Go
// lets it double. A simulation reuses its objects, so its heap grows only with
// the queue, and collections find nothing. From 256 MB on, Go's own pace applies.
func collectLessOften() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const headroomBytes = 256 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*headroomBytes/(live[0].Value.Uint64()+1), 100), 800)))
	runtime.AddCleanup(new(*byte), func(struct{}) { collectLessOften() }, struct{}{}) // again after the next collection
}
