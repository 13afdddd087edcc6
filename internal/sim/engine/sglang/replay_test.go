package sglang

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const tick = time.Millisecond

// A replayer runs a case through the engine, one turn a tick. It stands between
// the engine and the scheduler, and notes what that decides without changing it.
type replayer struct {
	*scheduler
	loop   *clock.Loop
	engine *engine.Engine

	calls    []*call.Call
	requests []*engine.Request // nil before arrival and once the call is handed back
	held     map[int]*request  // by the scheduler
	ids      map[*request]int
	aborted  map[int]bool
	unseen   []int // aborted in the turn of their arrival

	steps    []caseStep
	turn     int // the latest
	skipped  int
	refusals []string
}

// replay runs a case. Calls that want every token keep their requests off the fast path.
func replay(c *testCase, wantTokens bool) *replayer {
	config := c.Config
	r := &replayer{
		loop: clock.NewVirtual(), requests: make([]*engine.Request, len(c.Requests)),
		held: map[int]*request{}, ids: map[*request]int{}, aborted: map[int]bool{},
	}
	replica := &latency.Replica{
		Step: r, MaxSeqs: config.MaxRunning, MaxBatchedTokens: config.Chunk, MaxModelLen: config.Context,
		BlockSize: config.Page, KVBlocks: config.Tokens / config.Page, Async: config.Overlap,
	}
	settings := &scenario.Engine{
		Kind: scenario.SGLang, Policy: config.Policy, PrefixCaching: config.Caching, ChunkedPrefill: config.Chunk > 0,
		SGLang: scenario.SGLangEngine{MixedChunk: config.Mixed, MaxPrefillTokens: config.MaxPrefillTokens, Conservativeness: config.Conservativeness},
	}
	kind := New(settings, 1)
	kind.ignoresEOS = func(arrived *engine.Request) bool { return c.Requests[arrived.Call().Record.Session].IgnoreEOS }
	r.engine = engine.New(r.loop, replica, settings, observedKind{kind, r}, r)
	r.engine.SetReplay(&engine.Replay{})
	r.steps = []caseStep{r.idleStep(0)}

	for id, request := range c.Requests {
		r.calls = append(r.calls, newCall(id, request, config.Context))
		r.calls[id].Watcher, r.calls[id].WantToken = r, wantTokens
		r.at(clock.Time(request.Arrival)*tick, func() { r.submit(id) })
	}
	for id, request := range c.Requests {
		if request.Abort != nil {
			r.at(clock.Time(*request.Abort)*tick, func() { r.abort(id) })
		}
	}
	for turn := range c.Steps { // A look at the engine has it report each step that it skips.
		r.at(clock.Time(turn)*tick+tick/2, func() { r.engine.FreeBlocks() })
	}
	r.at(clock.Time(len(c.Steps)+10)*tick, r.loop.Stop)
	_ = r.loop.Run(context.Background())
	return r
}

func newCall(id int, request caseRequest, context int) *call.Call {
	segment := func(name, tokens int) call.Segment {
		return call.Segment{ID: uint64(rng.Root(0).Index(uint64(name))), Len: int32(tokens)}
	}
	c := &call.Call{Reply: segment(-1-id, request.Output)}
	c.Reply.Private = true
	if request.OutputSegment != nil {
		c.Reply = segment(*request.OutputSegment, request.Output)
	}
	for _, pair := range request.Prompt {
		c.Prompt = append(c.Prompt, segment(pair[0], pair[1]))
	}
	c.Record = result.Record{Input: call.Tokens(c.Prompt), Scheduled: result.Unknown, First: result.Unknown, Answer: result.Unknown, Done: result.Unknown}
	c.Record.Session = id
	// The recordings went past SGLang's API server, which refuses a cap beyond the context. The scheduler lowers it further.
	c.MaxOutput = min(cmp.Or(request.MaxNewTokens, request.Output), context-c.Record.Input)
	return c
}

// at runs f after a step that ends at that time, and before the next is scheduled.
func (r *replayer) at(t clock.Time, f func()) {
	timer := &clock.Timer{}
	timer.Init(r.loop, f)
	timer.ResetLast(t)
}

func (r *replayer) submit(id int) {
	if reason := r.engine.Refusal(r.calls[id]); reason != "" {
		r.refusals = append(r.refusals, fmt.Sprintf("request %d was refused: %s", id, reason))
		return
	}
	r.requests[id] = r.engine.Submit(r.calls[id])
}

func (r *replayer) abort(id int) {
	r.aborted[id] = true
	switch {
	case r.requests[id] != nil && r.held[id] == nil: // It arrived in this very turn, so the engine drops it unseen.
		r.requests[id].Abort()
		r.unseen = append(r.unseen, id)
	case r.requests[id] != nil:
		r.requests[id].Abort()
	case r.held[id] != nil: // Under overlap its client has the last token, and the scheduler has yet to read it.
		r.engine.Slow(1) // This ends any fast-forward, as an abort would.
		r.Abort(r.held[id].Request)
	}
	r.requests[id] = nil
}

// An observedKind makes a replayer the scheduler that the engine sees.
type observedKind struct {
	*Kind
	replayer *replayer
}

func (k observedKind) NewScheduler(rank *engine.Rank) engine.Scheduler {
	k.replayer.scheduler = k.Kind.NewScheduler(rank).(*scheduler)
	k.replayer.observer = k.replayer
	return k.replayer
}

// step returns the entry of a turn. A turn that the engine sleeps through leaves the state as it was.
func (r *replayer) step(turn int) *caseStep {
	for len(r.steps) <= turn {
		r.steps = append(r.steps, r.idleStep(len(r.steps)))
	}
	return &r.steps[turn]
}

func (r *replayer) idleStep(turn int) caseStep {
	evictable := r.available() - r.free
	return caseStep{Step: turn, FreeDuring: r.free, EvictableDuring: evictable, FreeAfter: r.free, EvictableAfter: evictable, Ratio: r.ratio}
}

func (r *replayer) Add(arrived *engine.Request) {
	id := arrived.Call().Record.Session
	r.scheduler.Add(arrived)
	r.held[id] = stateOf(arrived)
	r.ids[r.held[id]] = id
}

func (r *replayer) Schedule(b *latency.Batch) engine.Turn {
	r.turn = int(r.loop.Now() / tick)
	r.step(r.turn)
	chunked := r.chunked
	r.prepare()
	// SGLang removes the aborted requests that wait, the newest last, and then the chunked one.
	step := r.step(r.turn)
	at := len(step.Aborted)
	if chunked != nil && chunked.status == ended {
		at--
	}
	step.Aborted = slices.Insert(step.Aborted, at, r.unseen...)
	r.unseen = nil
	defer r.noteEnd()
	return r.scheduler.Schedule(b)
}

func (r *replayer) Update(due []engine.Departure) {
	r.scheduler.Update(due)
	r.noteEnd()
}

func (r *replayer) Skipped(steps, pages int) {
	r.scheduler.Skipped(steps, pages)
	if steps > 0 {
		r.skipped += steps
		r.turn += steps
		r.planned()
		r.noteEnd()
	}
}

func (r *replayer) planned() {
	step := r.step(r.turn)
	step.FreeDuring, step.EvictableDuring = r.free, r.available()-r.free
	for _, p := range r.current.prefills {
		step.Mode = "prefill"
		step.Scheduled = append(step.Scheduled, [2]int{r.ids[p.request], p.tokens})
	}
	if !r.current.decoded {
		return
	}
	step.Mode = map[string]string{"": "decode", "prefill": "mixed"}[step.Mode]
	for request := r.running.Front(); request != nil; request = request.inRunning.Next() {
		step.Scheduled = append(step.Scheduled, [2]int{r.ids[request], 1})
	}
}

func (r *replayer) noteEnd() {
	step := r.step(r.turn)
	step.FreeAfter, step.EvictableAfter = r.free, r.available()-r.free
	step.Ratio = r.ratio
}

func (r *replayer) admitted(request *request, hit int) {
	step := r.step(r.turn)
	step.Admitted = append(step.Admitted, [2]int{r.ids[request], hit})
}

func (r *replayer) retracted(request *request) {
	step := r.step(r.turn)
	step.Preempted = append(step.Preempted, r.ids[request])
}

func (r *replayer) ended(request *request) {
	id, step := r.ids[request], r.step(r.turn)
	delete(r.held, id)
	if r.aborted[id] {
		step.Aborted = append(step.Aborted, id)
	} else {
		step.Finished = append(step.Finished, id)
	}
}

func (r *replayer) Cost(*latency.Batch) clock.Time { return tick }
func (r *replayer) Done(c *call.Call)              { r.requests[c.Record.Session] = nil }
func (r *replayer) First(*call.Call)               {}
func (r *replayer) Token(*call.Call)               {}
func (r *replayer) Prefilled(*call.Call)           {}
func (r *replayer) Changed()                       {}
