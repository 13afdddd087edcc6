package engine

import (
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/latency"
)

// maxSkippedSteps bounds one stretch, so that its sums cannot overflow.
const maxSkippedSteps = 1 << 12

// A fastForward is a stretch of steps that hold only steady decodes. They have no timers of their own, and are run
// late, when the stretch's timer fires. So a method that reads state which they change must first call syncToNow,
// and one that changes what the next step holds must first call stopFastForward.
type fastForward struct {
	// left counts the steps that are yet to start. The last of them ends as any other step does. It is 0 outside a stretch.
	left int
	// curve and draftCurve give a step's time from its summed context, faster than the step model does.
	// curved says that they can be used: the model has curves, and the replica is not slowed.
	curve, draftCurve latency.Curve
	curved            bool
	// linear says that the stretch is curved and has no drafts, so every member gains exactly one token a step.
	// growing counts the members whose context is still shorter than the sliding attention window.
	linear  bool
	growing int
}

// planFastForward decides how many steps after the one under way can be
// skipped, and returns a time that is not after the end of the last of them.
func (e *Engine) planFastForward() clock.Time {
	f := &e.fastForward
	resuming := f.left > 0
	f.left = 0
	if e.api.requests.Len() > 0 || e.watched || e.hasCacheListener || e.loadStall > 0 {
		return e.stepEnd
	}
	steps, members, growing := maxSkippedSteps, 0, 0
	for _, rank := range e.ranks {
		if rank.turn == Idle && rank.Queued() == 0 { // An idle rank with a queue tries it again at each step of the others.
			continue
		}
		if rank.turn != Run || !rank.Steady.scheduled || rank.Steady.count == 0 {
			return e.stepEnd
		}
		members += rank.Steady.count
		growing += rank.Steady.growing
		steps = min(steps, rank.Steady.stepsUntilDue())
		if steps > 0 {
			steps = min(steps, rank.scheduler.SteadySteps())
		}
		if steps == 0 {
			return e.stepEnd
		}
	}
	if members != e.batch.Decodes+e.batch.Prefills { // The batch has a wasted decode of a request that has finished.
		return e.stepEnd
	}
	f.left, f.growing = steps, growing
	if !resuming {
		e.findCurves()
	}
	return e.earliestEnd(steps)
}

// earliestEnd is a time before which so many steps of a stretch, after the one under way, cannot have ended.
func (e *Engine) earliestEnd(steps int) clock.Time {
	// Contexts only grow, so no later step is shorter than this one.
	shortest := min(e.stepEnd-e.stepStart, clock.Never/maxSkippedSteps)
	return min(e.stepEnd+shortest*clock.Time(steps), clock.Never)
}

// findCurves prepares the curves for the batch under way.
func (e *Engine) findCurves() {
	f := &e.fastForward
	f.curved = e.curved != nil && e.slowdown == 1
	f.linear = f.curved && e.limits.Drafts == 0
	if !f.curved {
		return
	}
	f.curve = e.curved.CurveOf(&e.batch)
	if e.draftsCostExtra() {
		f.draftCurve = e.curved.CurveOf(e.draftBatch())
	}
}

// syncToNow runs the steps of a stretch that have ended by now.
func (e *Engine) syncToNow() {
	if e.fastForward.left > 0 && e.stepEnd <= e.loop.Now() {
		e.runEndedSteps()
	}
}

// runEndedSteps is the slow path of syncToNow. If a step ends at this instant, the timer starts the next.
func (e *Engine) runEndedSteps() {
	e.runFastForward()
	if !e.stepping {
		e.timer.ResetLast(e.stepEnd)
	}
}

// stopFastForward makes the step under way the last of its stretch. It is called before a change that affects the next step.
func (e *Engine) stopFastForward() {
	e.meterIsCurrent = false
	e.invalidateSnapshot()
	if e.fastForward.left > 0 {
		e.truncateFastForward()
	}
}

// truncateFastForward is the slow path of stopFastForward.
func (e *Engine) truncateFastForward() {
	e.syncToNow()
	if e.stepping {
		e.fastForward.left = 0
		e.timer.Reset(e.stepEnd)
	}
}

// runFastForward ends the steps whose time is up and starts each next one, unless that
// would start now, and so must wait for this instant's other events.
func (e *Engine) runFastForward() {
	f, now := &e.fastForward, e.loop.Now()
	for f.left > 0 && e.stepEnd <= now {
		start := e.stepStart
		var durations []clock.Time
		if f.linear {
			durations = e.timeDecodeSteps(now)
		} else {
			durations = e.runDecodeSteps(now)
		}
		started := len(durations)
		f.left -= started
		if !e.stepping {
			started--
			f.left = 0
		}
		e.countSteps(int64(len(durations)), e.stepStart-start)
		e.meter.set(e.stepStart, e.meter.running, e.meter.blocks)
		for _, rank := range e.ranks {
			if rank.turn != Run {
				continue
			}
			s := &rank.Steady
			if f.linear {
				s.advanceBy(durations, started, e.stepStart-start)
			}
			s.streams.endSteps(start, durations, e.stepStart)
			s.scheduled = e.stepping
			rank.scheduler.Skipped(started, rank.skippedBlocks)
			e.meter.blocks += rank.skippedBlocks
			rank.skippedBlocks = 0
		}
		if e.schedulesAhead() {
			e.cutoff = e.stepStart
			if !e.stepping {
				e.cutoff -= durations[len(durations)-1]
			}
		}
	}
}

// timeDecodeSteps is the innermost loop of a run. It moves the engine's times past the steps that have
// ended, and returns their durations. advanceBy then updates the ranks.
// Every member gains one token in each, so the sums of context can be kept without a look at any rank.
func (e *Engine) timeDecodeSteps(now clock.Time) []clock.Time {
	f, b := &e.fastForward, &e.batch
	start, end := e.stepStart, e.stepEnd
	context, windowed := b.DecodeContext, b.DecodeWindowed
	durations := e.durations[:min(len(e.durations), f.left)]
	ended := 0
	for ended < len(durations) && end <= now {
		duration := end - start
		durations[ended] = duration
		ended++
		start = end
		if start == now {
			e.stepping = false
			break
		}
		context += b.Decodes
		windowed += f.growing
		// The stretch's timer relies on no step being shorter than the one before.
		// That also keeps the floor which streaming through the API servers put on the first step.
		end += max(duration, f.curve.At(context, windowed))
	}
	b.DecodeContext, b.DecodeWindowed = context, windowed
	e.stepStart = start
	e.stepEnd = min(end, clock.Never)
	return durations[:ended]
}

// advanceBy takes the members through the steps that timeDecodeSteps has ended, which lasted
// elapsed in all. It also counts the blocks that the newly started steps took. There are as many
// of those as ended, or one fewer if the last one ended at this instant.
func (s *SteadyDecodes) advanceBy(durations []clock.Time, started int, elapsed clock.Time) {
	e, steps := s.rank.engine, len(durations)
	if s.watching > 0 {
		s.reportFills(started)
	}
	needBlock, phase := s.needBlock, s.phase
	blocks, blockNs := 0, 0.0
	for _, duration := range durations[:started] {
		phase = nextPhase(phase, len(needBlock))
		elapsed -= duration
		blocks += int(needBlock[phase])
		blockNs += float64(needBlock[phase]) * float64(elapsed)
	}
	if started < steps {
		phase = nextPhase(phase, len(needBlock))
	}
	s.phase = phase
	s.steps += int64(steps)
	s.context += steps * s.count
	s.windowed += steps * s.growing
	s.rank.skippedBlocks = blocks
	e.meter.blockNs += blockNs
	e.counters.OutputTokens += int64(steps * s.count)
}

// reportFills calls OnFill as of each of the next steps in which a block fills, and then puts the count of steps back.
func (s *SteadyDecodes) reportFills(steps int) {
	first, phase := s.steps, s.phase
	for range steps {
		s.steps++
		s.phase = nextPhase(s.phase, len(s.fillers))
		if len(s.fillers[s.phase]) > 0 {
			s.OnFill()
		}
	}
	s.steps, s.phase = first, phase
}

// runDecodeSteps does the work of timeDecodeSteps and advanceBy one step at a time, which speculation and a model without curves need.
func (e *Engine) runDecodeSteps(now clock.Time) []clock.Time {
	limit := min(len(e.durations), e.fastForward.left)
	ended, blocks := 0, 0
	for e.stepping && e.stepEnd <= now && ended < limit {
		duration := e.stepEnd - e.stepStart
		e.durations[ended] = duration
		ended++
		e.meter.blockNs += float64(duration) * float64(blocks)
		e.stepStart = e.stepEnd
		e.stepping = e.stepStart < now
		context, windowed := 0, 0
		for _, rank := range e.ranks {
			if rank.turn != Run {
				continue
			}
			s := &rank.Steady
			e.counters.OutputTokens += int64(s.advance())
			if !e.stepping {
				continue
			}
			blocks += s.Demand()
			rank.skippedBlocks += s.Demand()
			context += s.context
			windowed += s.windowed
			if len(s.Filling()) > 0 {
				s.OnFill()
			}
		}
		if e.stepping {
			e.stepEnd = min(e.stepEnd+max(duration, e.steadyStepTime(context, windowed)), clock.Never)
		}
	}
	return e.durations[:ended]
}

// steadyStepTime is the time of a step of the stretch that has those sums of context.
func (e *Engine) steadyStepTime(context, windowed int) clock.Time {
	f := &e.fastForward
	if !f.curved {
		e.batch.DecodeContext, e.batch.DecodeWindowed = context, windowed
		return e.stepTime()
	}
	cost := f.curve.At(context, windowed)
	if e.draftsCostExtra() {
		cost += e.draftTime(f.draftCurve.At(context, windowed))
	}
	return cost
}
