package engine

import (
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/kv"
)

// A Follower keeps a copy of what a router reads of an engine, so that a large fleet need not be visited for each
// request. Unlike Listen and Watch, it does not stop steps from being skipped. So it hears of the changes that
// skipped steps make to the cache only once they are run, which Outlook does.
type Follower interface {
	kv.Listener
	// Stirred is called once after each Outlook, when that stops being true. It must not call the engine.
	Stirred()
}

// An Outlook is an engine's gauges, and how long they will last.
type Outlook struct {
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

// Outlook is true until the follower's Stirred is called.
func (e *Engine) Outlook() Outlook {
	o := Outlook{Waiting: e.waiting, Running: e.running, KVUse: e.KVUse(), KVUntil: clock.Never, CacheUntil: clock.Never}
	e.followed = true
	steps := e.fastForward.left
	if steps == 0 {
		return o
	}
	o.KVUntil = e.stepEnd
	for _, rank := range e.ranks {
		if rank.turn == Run && e.listeners != nil {
			steps = min(steps, rank.scheduler.QuietSteps())
		}
	}
	if steps < e.fastForward.left {
		o.CacheUntil = e.earliestEnd(steps)
	}
	return o
}

func (e *Engine) stir() {
	if e.followed {
		e.followed = false
		e.follower.Stirred()
	}
}
