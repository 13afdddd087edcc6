package engine

import "github.com/loadline/loadline/internal/core/clock"

// A Stall is what stopped admissions in a step. It holds up the rank's whole queue.
type Stall uint8

// The causes of a stall.
const (
	OnSlot     Stall = iota // The batch has as many requests as it may.
	OnBudget                // The step's token budget is spent.
	OnKV                    // Too few KV blocks are free.
	OnTransfer              // KV is on its way from a tier or another replica.
	stallKinds
)

type stallTimes [stallKinds]clock.Time

// A stallClock sums the time spent in each stall. A request reads it on joining
// and leaving the queue, so a step costs the same however long the queue is.
type stallClock struct {
	times   stallTimes
	current Stall
	since   clock.Time
}

func (c *stallClock) read(now clock.Time) *stallTimes {
	c.times[c.current] += now - c.since
	c.since = now
	return &c.times
}

// Stall says what the rank's waiting requests are waiting for, from now until the next call.
func (k *Rank) Stall(cause Stall) {
	if cause != k.stalls.current {
		k.stalls.read(k.engine.loop.Now())
		k.stalls.current = cause
	}
}

func (r *Request) beginWait() {
	r.since = r.engine.loop.Now()
	r.stalls = *r.rank.stalls.read(r.since)
}

// endWait adds the time that a request has spent in a queue to its record, by cause.
func (r *Request) endWait() {
	now := r.engine.loop.Now()
	if r.Call() == nil || now == r.since {
		return
	}
	switch wait := &r.call.Record.Wait; {
	case r.phase == unassigned:
		wait.Slot += now - r.since
	case r.phase != queued:
	case r.preempted:
		wait.Preempted += now - r.since
	case r.lacksSlot:
		wait.Adapter += now - r.since
	default:
		times := r.rank.stalls.read(now)
		wait.Slot += times[OnSlot] - r.stalls[OnSlot]
		wait.Budget += times[OnBudget] - r.stalls[OnBudget]
		wait.KV += times[OnKV] - r.stalls[OnKV]
		wait.Transfer += times[OnTransfer] - r.stalls[OnTransfer]
	}
}
