package engine

import (
	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/result"
)

// A Request is a call's stay in one engine. For the engine's owner it is valid until Done, Abort or SubmitDecode.
// For the scheduler it is valid until Drop, which may come before or after the call is handed back.
type Request struct {
	// State is the scheduler's own. It is nil when the request is added.
	State any

	Input  int // prompt tokens
	Output int // tokens emitted. It lags while the request is among the steady decodes.
	// Limit is the output at which the request finishes. A scheduler may lower it in Add.
	Limit int
	// MaxOutput is the cap that the request declares, or else all that the context has room for.
	MaxOutput int
	Priority  int
	// Arrival rises with each request that the engine receives.
	Arrival int64
	// Adapter is set when a rank that serves adapters gets the request.
	Adapter AdapterUse
	// PrefillOnly says that another replica will decode the request. The scheduler ends its work with Pin.
	PrefillOnly bool

	phase     phase
	held      bool // by a scheduler
	preempted bool
	steady    bool
	lacksSlot bool // It was passed over, since other adapters had every slot.
	parked    bool
	unsent    int32 // steps whose tokens have not been streamed yet
	slot      int32 // in the heap that holds it

	call   *call.Call  // nil while the call is shelved, and once it has been handed back
	ticket call.Ticket // nil unless the call is shelved
	engine *Engine
	rank   *Rank              // nil until it is dispatched to one
	place  list.Link[Request] // in the API servers' list, or in a Queue
	load   *load              // nil until it uses a tier or a hand-off, and then kept for reuse

	pendingPrefill int        // tokens that it has to compute before it decodes
	lastChunk      clock.Time // when its tokens were last streamed
	joinedAt       int64      // the steady decodes' count of steps when it joined them
	order          int64      // its place among the steady decodes
	draws          uint64     // the position in its stream of draft outcomes

	since  clock.Time // when its present wait began. In the API server, it is when that will end.
	stalls stallTimes // the rank's totals at since
}

// A phase says how a request's time is being accounted.
type phase uint8

const (
	inAPIServer phase = iota
	unassigned        // The balancer has not chosen its rank.
	queued
	loading
	loaded // Its KV arrived during the step under way.
	running
	pinned
	dropped
)

func (p phase) isWaiting() bool { return p >= queued && p <= loaded }

// setPhase keeps the counts of waiting and running requests in step with the phase.
func (r *Request) setPhase(to phase) {
	r.countPhase(-1)
	r.phase = to
	r.countPhase(+1)
}

func (r *Request) countPhase(sign int) {
	switch e := r.engine; {
	case r.phase == running:
		r.rank.running += sign
		e.running += sign
	case r.phase.isWaiting():
		r.rank.waiting += sign
		e.waiting += sign
	case r.phase == pinned:
		e.pinned += sign
	case r.phase != dropped:
		e.waiting += sign
	}
}

// Call returns the request's call, or nil once that has finished or been aborted. The scheduler must not change it.
func (r *Request) Call() *call.Call {
	r.Unshelve()
	return r.call
}

// Reply is the text that the request will write. It needs the call.
func (r *Request) Reply() call.Segment {
	reply := r.Call().Reply
	reply.Len = int32(r.Limit)
	return reply
}

// Finished reports whether the request has emitted all its tokens.
func (r *Request) Finished() bool { return r.Output >= r.Limit }

// Admit notes that a waiting request joins the batch, with KV for so many tokens.
func (r *Request) Admit(cached int) {
	r.endWait()
	r.endFetch()
	r.setPhase(running)
	r.pendingPrefill = r.Input + r.Output - cached
	// Cached tokens count once, at a call's first admission on any replica.
	if c := r.call; c != nil && c.Record.Scheduled == result.Unknown {
		c.Record.Scheduled = r.engine.loop.Now()
		c.Record.Cached = cached
		r.countTierHits()
	}
}

// Computed notes that a step has computed so many of the request's tokens. Only those of its prefill are counted.
func (r *Request) Computed(tokens int) {
	prefilled := min(r.pendingPrefill, tokens)
	r.engine.counters.PrefillTokens += int64(prefilled)
	r.pendingPrefill -= prefilled
}

// Preempt notes that a running request has lost its KV and waits again. It must not be among the steady decodes.
func (r *Request) Preempt() {
	r.preempted = true
	r.LoseTurn()
	r.setPhase(queued)
	r.pendingPrefill = r.Input + r.Output
	r.beginWait()
	r.engine.counters.Preemptions++
	if r.call != nil {
		r.call.Record.Preemptions++
	}
}

// Drop ends the scheduler's use of a request that has finished or been aborted.
func (r *Request) Drop() {
	r.held = false
	r.setPhase(dropped)
	r.recycle()
}

// recycle keeps the request for reuse, once neither its owner nor its scheduler can refer to it.
func (r *Request) recycle() {
	// An event that is being delivered may still point at it.
	if e := r.engine; r.call == nil && !r.held && len(e.events) == 0 {
		e.spare.Put(r)
	}
}

// Abort hands the call back at once, with its record as far as it got. The scheduler
// may keep a running request's slot and blocks until the step under way ends.
func (r *Request) Abort() {
	e := r.engine
	e.stopFastForward()
	r.closeEarly()
	switch {
	case r.held:
		r.rank.scheduler.Abort(r)
	case r.phase != dropped: // No scheduler has seen it.
		r.Drop()
	}
	e.wakeAt(e.loop.Now())
}

// closeEarly completes the record of a call that ends before its last token, and ends its waits and loads.
func (r *Request) closeEarly() {
	e := r.engine
	r.releaseSource()
	switch r.phase {
	case inAPIServer:
		e.api.remove(r, e.loop.Now())
	case unassigned:
		e.arrived.Remove(r)
	case loading, loaded:
		r.cancelLoad()
	case queued, running, pinned, dropped:
	}
	r.endWait()
	r.endFetch()
	r.call.Record.Output = r.Output
	if r.steady {
		r.call.Record.Output, _ = r.rank.Steady.Progress(r)
		r.rank.Steady.leaveGroup(r)
	}
	r.closeRecord(e.loop.Now())
	r.call = nil
}

func (r *Request) closeRecord(now clock.Time) {
	record := &r.call.Record
	record.Done = now
	record.Reasoning = min(r.call.Reasoning, record.Output)
}
