package cli

import (
	"os"
	"runtime/debug"
	"sync"
)

// collectLessOften lets the heap triple between collections, unless GOGC says otherwise. A simulation
// reuses its objects, so its heap grows only with the queue, and collections find little to free.
func collectLessOften() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
}

// ballast counts as live heap. It is never written, so it takes no memory itself.
var ballast = sync.OnceValue(func() []byte { return make([]byte, 32<<20) })

// leaveRoomForRuns spaces out the collections of a small heap. Each run of a study leaves a few megabytes
// behind, so a collection would otherwise be under way, and slow every pointer write, for much of the time.
func leaveRoomForRuns() {
	if os.Getenv("GOGC") == "" {
		ballast()
	}
}
