package vllm

import (
	"context"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/kv"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/scenario"
)

const tick = time.Millisecond

// A replayer runs a case through the engine's ordinary API, one step a tick.
// It sees each step without changing the path that the engine takes.
type replayer struct {
	loop      *clock.Loop
	engine    *engine.Engine
	scheduler *scheduler
	calls     []*call.Call
	requests  []*engine.Request // nil before arrival and after the end
	steps     []caseStep
	batches   map[int]latency.Batch
	gaps      [3]gapSum
	// cachedAtAbort is how many tokens of its own text each aborted request had in the cache.
	cachedAtAbort []int

	running      map[int]int64 // the admission of each request that ran in the last step
	noted        bool          // the step that is about to be priced has been noted
	lastStart    clock.Time
	skippedSteps int
	// The scheduler had so many free blocks when it was last told of skipped steps, and later ones have taken so many.
	knownFree, taken int
}

type gapSum struct {
	count int
	total clock.Time
}

func (g *gapSum) Gap(gap clock.Time, count int) {
	g.count += count
	g.total += gap * clock.Time(count)
}

func replay(c *testCase) *replayer {
	r := &replayer{
		loop: clock.NewVirtual(), calls: caseCalls(c), requests: make([]*engine.Request, len(c.Requests)),
		batches: map[int]latency.Batch{}, lastStart: -tick,
	}
	config := c.Config
	replica := &latency.Replica{
		Step: r, MaxSeqs: config.MaxSeqs, MaxBatchedTokens: config.MaxBatchedTokens, MaxModelLen: config.MaxModelLen,
		BlockSize: config.BlockSize, KVBlocks: config.Blocks, Window: config.Window, StateBlocks: config.StateBlocks,
		LoRA: caseLoRA(c), Async: config.Async, Serving: latency.Serving{StreamInterval: config.StreamInterval},
	}
	settings := &scenario.Engine{
		Version: c.Version, Policy: config.Policy, Preemption: config.Preemption, PrefixCaching: config.Caching,
		ChunkedPrefill: config.Chunking, LongPrefillThreshold: config.Threshold, Speculative: config.Speculative,
	}
	r.engine = engine.New(r.loop, replica, settings, New(replica, settings), r)
	r.engine.SetReplay(&engine.Replay{Accepted: func(id, n int) int { return c.Requests[id].accepted(n) }})
	r.scheduler = r.engine.Ranks()[0].Scheduler().(*scheduler)
	r.scheduler.afterScheduling = func() { r.note(r.loop.Now(), r.scheduler.cache.Free()) }

	for id, request := range c.Requests {
		r.calls[id].Gaps = &r.gaps[id%len(r.gaps)]
		r.at(clock.Time(request.Arrival)*tick, func() { r.requests[id] = r.engine.Submit(r.calls[id]) })
	}
	for id, request := range c.Requests {
		if request.Abort == nil {
			continue
		}
		at := clock.Time(*request.Abort) * tick
		if config.Async && *request.Abort > request.Arrival { // The batch before is still running.
			at--
		}
		r.at(at, func() { r.abort(id, *request.Abort) })
	}
	_ = r.loop.Run(context.Background())
	return r
}

// at runs f after a step that ends at that time, and before the next is scheduled.
func (r *replayer) at(t clock.Time, f func()) {
	timer := &clock.Timer{}
	timer.Init(r.loop, f)
	timer.ResetLast(t)
}

func (r *replayer) abort(id, number int) {
	if r.requests[id] == nil {
		return
	}
	r.requests[id].Abort()
	r.requests[id] = nil
	c := r.calls[id]
	r.cachedAtAbort = append(r.cachedAtAbort, r.engine.Cached(kv.AppendAllSpans(nil, c.Adapter, c.Prompt, c.Reply, r.scheduler.BlockSize)))
	step := r.step(clock.Time(number) * tick)
	step.Aborted = append(step.Aborted, id)
	slices.Sort(step.Aborted)
}

// step returns the entry for the step under way at a time, after adding the idle ones before it.
func (r *replayer) step(at clock.Time) *caseStep {
	for len(r.steps) <= int(at/tick) {
		all := r.scheduler.Blocks
		r.steps = append(r.steps, caseStep{Step: len(r.steps), FreeDuring: all, FreeAfter: all})
	}
	return &r.steps[at/tick]
}

func idOf(r *engine.Request) int { return int(r.Arrival - 1) }

// note records the decisions of the step that starts at a time.
func (r *replayer) note(start clock.Time, free int) {
	s := r.scheduler
	if s.running.Len()+s.queued() == 0 && start >= clock.Time(len(r.steps))*tick {
		return // The engine has found nothing to do.
	}
	r.noted, r.lastStart = true, start
	step := r.step(start)
	step.FreeDuring, step.FreeAfter = free, free
	running := map[int]int64{}
	for request := s.running.Front(); request != nil; request = request.place.Next() {
		id, tokens, drafts := idOf(request.Request), request.scheduled, request.drafts
		running[id] = request.admitted
		if request.status == steady {
			tokens, drafts = 1+s.Drafts, s.Drafts
		}
		if tokens > 0 {
			step.Scheduled = append(step.Scheduled, [2]int{id, tokens})
		}
		if tokens > 0 && drafts > 0 {
			step.Drafts = append(step.Drafts, [2]int{id, drafts})
		}
		if r.running[id] != request.admitted {
			step.Admitted = append(step.Admitted, [2]int{id, request.computed})
		}
	}
	for _, request := range s.waiting.AppendTo(nil) {
		if r.running[idOf(request)] > 0 {
			step.Preempted = append(step.Preempted, idOf(request))
		}
	}
	slices.Sort(step.Preempted)
	r.running = running
}

// Cost makes the replayer the engine's step model. It is called for a skipped step too, though later.
func (r *replayer) Cost(batch *latency.Batch) clock.Time {
	s := r.scheduler
	free := s.cache.Free()
	start := r.lastStart + tick
	skipped := !r.noted && start < r.loop.Now()
	if !skipped || free != r.knownFree {
		r.knownFree, r.taken = free, 0
	}
	if skipped {
		r.skippedSteps++
		r.taken += s.steady.Demand()
		free -= r.taken
	}
	if !r.noted {
		r.note(start, free)
	}
	r.noted = false
	step := r.step(r.lastStart)
	step.FreeAfter = free
	r.batches[step.Step] = *batch
	return tick
}

func (r *replayer) Done(c *call.Call) {
	step := r.step(r.loop.Now() - 1)
	if r.scheduler.Overlap {
		step = r.step(r.loop.Now())
	} else {
		step.FreeAfter = r.engine.FreeBlocks()
	}
	step.Finished = append(step.Finished, c.Record.Session)
	r.requests[c.Record.Session] = nil
}

func (r *replayer) Prefilled(*call.Call) {}
func (r *replayer) Changed()             {}
