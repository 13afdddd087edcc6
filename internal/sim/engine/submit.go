package engine

import "github.com/loadline/loadline/internal/core/call"

// Why a request can never run.
const (
	EmptyPrompt = "the prompt is empty"
	TooLong     = "the prompt plus the output asked for exceeds max_model_len"
	TooLarge    = "the prompt plus its output exceeds the replica's KV cache"
	OverBudget  = "the prompt plus its output exceeds max_num_batched_tokens, and chunked prefill is off"
	NoAdapter   = "nobody serves the adapter that it names"
)

// Refusal says why the engine could never finish a call, or is empty. Only a
// call without one may be submitted.
func (e *Engine) Refusal(c *call.Call) string {
	input := c.Record.Input
	switch {
	case input <= 0:
		return EmptyPrompt
	case input+max(1, c.MaxOutput) > e.limits.MaxModelLen:
		return TooLong
	case c.Adapter != 0 && !e.serves(c):
		return NoAdapter
	}
	output, maxOutput := e.outputLimits(c)
	return e.ranks[0].scheduler.Refusal(input, output, maxOutput)
}

// outputLimits returns the tokens that a call will get, and the cap that it declares.
func (e *Engine) outputLimits(c *call.Call) (output, maxOutput int) {
	maxOutput = e.limits.MaxModelLen - c.Record.Input
	if c.MaxOutput > 0 {
		maxOutput = min(maxOutput, c.MaxOutput)
	}
	return max(1, min(int(c.Reply.Len), maxOutput)), max(1, maxOutput)
}

// Submit starts a call from the beginning of its prompt. The engine adds to the record's waits and
// preemptions, and sets Scheduled, Cached, First and Answer unless an earlier attempt did.
func (e *Engine) Submit(c *call.Call) *Request {
	e.stopFastForward()
	e.arrivals++
	r := e.spare.Get()
	*r = Request{Input: c.Record.Input, Priority: c.Priority, Arrival: e.arrivals, call: c, engine: e, load: r.load}
	r.place.Item = r
	r.Limit, r.MaxOutput = e.outputLimits(c)
	if r.load != nil {
		r.load.reset()
	}
	if e.limits.Drafts > 0 {
		r.draws = e.firstDraw(r)
	}
	r.countPhase(+1)
	c.Record.Output = 0

	e.api.add(r, e.loop.Now())
	if e.api.nextExit == r.since {
		e.wakeAt(r.since)
	}
	return r
}

// Kill aborts every request and empties the caches, after which the engine can be used
// again. It returns the calls, with those that were waiting elsewhere for KV from this one.
func (e *Engine) Kill() []*call.Call {
	e.stopFastForward()
	if e.awake && e.timer.Armed() {
		e.timer.ResetLast(e.loop.Now()) // It will find nothing left, and sleep.
	}
	if e.stepping {
		e.stepping = false
		e.counters.Steps++
		e.counters.Busy += e.loop.Now() - e.stepStart
	}

	var requests []*Request
	for _, event := range e.events {
		requests = append(requests, event.request)
	}
	for _, rank := range e.ranks {
		requests = append(requests, rank.scheduler.Shutdown()...)
	}
	requests = e.arrived.AppendTo(requests)
	for r := e.api.requests.Front(); r != nil; r = r.place.Next() {
		requests = append(requests, r)
	}

	var calls []*call.Call
	for _, r := range requests {
		if decode := r.decodeSide(); decode != nil {
			r.unlinkPeer()
			calls = append(calls, decode.call)
			decode.Abort()
		}
		if r.Call() != nil {
			calls = append(calls, r.call)
			r.closeEarly()
		}
		r.setPhase(dropped)
	}
	e.api.restart()
	for _, rank := range e.ranks {
		e.startRank(rank)
	}
	if e.tiers != nil {
		e.tiers.ClearOwn()
	}
	e.wakeAt(e.loop.Now())
	return calls
}
