package engine

import (
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/kv"
)

// A Follower keeps a copy of what a router reads of an engine, so that a large fleet need not be visited for each
// request. Unlike Listen and Watch, it does not stop steps from being skipped. So it hears of the changes that
// skipped steps make to the cache only once they are run, which Snapshot does.
type Follower interface {
	kv.Listener
	// Invalidate is called once after each Snapshot, when that is out of date. It must not call the engine.
	Invalidate()
}

// A Snapshot is an engine's gauges, and how long they will last.
type Snapshot struct {
	Waiting, Running int
	KVUse            float64
	// KVUse holds before KVUntil, and can only rise from then on. The cache does not change before CacheUntil.
	KVUntil, CacheUntil clock.Time
}

// Follow is for a new engine that has no other listener. The follower hears of the cache only if it wants to.
func (e *Engine) Follow(f Follower, wantsCache bool) {
	e.follower = f
	if wantsCache {
		e.setListener(f)
	}
}

// Snapshot is true until the follower's Invalidate is called.
func (e *Engine) Snapshot() Snapshot {
	s := Snapshot{Waiting: e.waiting, Running: e.running, KVUse: e.KVUse(), KVUntil: clock.Never, CacheUntil: clock.Never}
	e.snapshotIsValid = true
	steps := e.fastForward.left
	if steps == 0 {
		return s
	}
	s.KVUntil = e.stepEnd
	for _, rank := range e.ranks {
		if rank.turn == Run && e.listeners != nil {
			steps = min(steps, rank.scheduler.QuietSteps())
		}
	}
	if steps < e.fastForward.left {
		s.CacheUntil = e.earliestEnd(steps)
	}
	return s
}

func (e *Engine) invalidateSnapshot() {
	if e.snapshotIsValid {
		e.snapshotIsValid = false
		e.follower.Invalidate()
	}
}
