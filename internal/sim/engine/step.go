package engine

import (
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/latency"
)

func (e *Engine) onTimer() {
	e.runSteps()
	e.invalidateSnapshot()
}

// runSteps runs steps until another timer is due first, or there is nothing to do.
func (e *Engine) runSteps() {
	e.awake = true
	for {
		if e.stepping && !e.endSteps() {
			return
		}
		if !e.stepping {
			if !e.schedule() {
				e.sleep()
				return
			}
			e.beginStep()
		}
		due := e.planFastForward()
		if e.loop.Horizon() <= due {
			e.timer.Reset(due)
			return
		}
		e.loop.Advance(due)
	}
}

// endSteps ends the steps whose time is up, and reports whether the engine may go on at once.
func (e *Engine) endSteps() bool {
	now := e.loop.Now()
	if e.fastForward.left > 0 {
		e.runFastForward()
	}
	if e.stepping && e.stepEnd <= now {
		e.endStep()
	}
	if !e.stepping && e.loop.Horizon() <= now { // The next step must see all that happens at this instant.
		e.timer.ResetLast(now)
		return false
	}
	return true
}

// schedule has the ranks choose their batches, and reports whether there is to be a step.
func (e *Engine) schedule() bool {
	e.meterIsCurrent = false
	for {
		e.receive()
		switch e.scheduleRanks() {
		case Idle:
			return false
		case Run:
			return true
		case Again:
			if e.replay != nil {
				return true
			}
			e.cutoff = clock.Never // The GPU is idle, so nothing is being scheduled ahead.
		}
	}
}

// receive queues the requests that have passed the API server or finished loading.
func (e *Engine) receive() {
	now := e.loop.Now()
	for e.api.nextExit <= min(e.cutoff, now) && e.api.requests.Len() > 0 {
		r := e.api.requests.Front()
		e.api.remove(r, now)
		e.counters.Tokenized++
		if e.balancer == nil {
			e.ranks[0].Add(r)
			continue
		}
		r.phase, r.since = unassigned, now
		e.arrived.PushBack(r)
	}
	for _, r := range e.loaded {
		r.requeueLoaded()
	}
	e.loaded = e.loaded[:0]
}

func (e *Engine) scheduleRanks() Turn {
	e.loadStall = 0
	e.batch = latency.Batch{}
	if e.balancer == nil {
		rank := e.ranks[0]
		rank.turn = rank.scheduler.Schedule(&e.batch)
		return rank.turn
	}
	e.balancer.Dispatch(&e.arrived)
	turn := Idle
	for _, rank := range e.ranks {
		e.rankBatch = latency.Batch{}
		rank.turn = rank.scheduler.Schedule(&e.rankBatch)
		if rank.turn == Run {
			e.batch.Join(&e.rankBatch)
		}
		turn = max(turn, rank.turn)
	}
	return turn
}

// beginStep starts the step that has been scheduled.
func (e *Engine) beginStep() {
	now := e.loop.Now()
	e.stepping = true
	e.stepStart = now
	e.stepEnd = min(now+e.stepTime(), clock.Never)
	if e.loadStall > 0 {
		e.stepEnd = min(e.stepEnd+e.loadStall, clock.Never)
		e.adapterLog.Stalled += e.loadStall
	}
	e.setMeter(e.running)
	if e.schedulesAhead() {
		e.cutoff = now
	}
	e.tellChanged()
}

// schedulesAhead reports whether a step's requests are chosen while the step before it runs.
func (e *Engine) schedulesAhead() bool { return e.limits.Overlap && e.replay == nil }

// stepTime is how long the batch takes. A step cannot outrun the API servers that stream its tokens.
func (e *Engine) stepTime() clock.Time {
	cost := e.model.Cost(&e.batch)
	if e.draftsCostExtra() {
		cost += e.draftTime(e.model.Cost(e.draftBatch()))
	}
	return max(e.slowed(cost), e.api.streamingTime(e.batch.Decodes))
}

// slowed is how long a step of that cost lasts. It is never 0, so time always moves on.
func (e *Engine) slowed(cost clock.Time) clock.Time {
	if e.slowdown != 1 {
		cost = clock.Time(min(float64(cost)*e.slowdown+0.5, float64(clock.Never/2)))
	}
	return max(cost, 1)
}

// endStep has every rank that took part emit its tokens.
func (e *Engine) endStep() {
	e.stepping, e.meterIsCurrent = false, false
	e.countSteps(1, e.stepEnd-e.stepStart)
	for _, rank := range e.ranks {
		if rank.turn == Run {
			e.due = rank.Steady.endStep(e.stepEnd, e.due[:0])
			rank.scheduler.Update(e.due)
		}
	}
	if len(e.events) > 0 {
		e.deliverEvents()
	}
	e.tellChanged()
}

func (e *Engine) sleep() {
	e.awake, e.cutoff = false, clock.Never
	e.setMeter(0)
	if e.api.requests.Len() > 0 {
		e.wakeAt(max(e.api.nextExit, e.loop.Now()))
	}
	e.tellChanged()
}

// wakeAt makes sure that the engine schedules a step at that time, or soon after if it is busy.
func (e *Engine) wakeAt(at clock.Time) {
	if !e.awake && (!e.timer.Armed() || at < e.wakeTime) {
		e.wakeTime = at
		e.timer.ResetLast(at)
	}
}
