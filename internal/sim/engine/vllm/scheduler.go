package vllm

import (
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/kv"
)

// A scheduler is vLLM's scheduler and KV cache manager for one rank.
type scheduler struct {
	*kind
	*engine.Limits
	rank     *engine.Rank
	steady   *engine.SteadyDecodes
	adapters *engine.AdapterSlots // nil if it serves none

	// settled says that scheduling again would admit nobody, as long as only the steady decodes run.
	settled bool
	// active holds the running requests that are not steady, in running order.
	active []*request
	// unseen holds, in running order, the requests with tokens that async scheduling has yet to see.
	unseen  []*request
	aborted []*request // They run until the next step is scheduled.
	cache   kv.Cache

	running    list.List[request] // in order of admission
	admissions int64
	waiting    engine.Queue
	// skipped holds the requests that found no slot for their adapter, and are not parked. Under FCFS they go before those waiting.
	skipped engine.Queue
	// loaded holds the requests whose KV has arrived. They have all their blocks, and go before all others.
	loaded list.List[request]
	// outside holds the requests that are loading KV, or are pinned for another replica.
	outside list.List[request]
	// blocked is the request for which the last round of admissions found no memory, or nil.
	blocked *request

	// afterScheduling lets a test see a step's decisions before async scheduling reads the outputs of the last.
	afterScheduling func()

	// The slices begin in here, close to the rest.
	inline struct{ active, unseen [2]*request }
}

// A request is how far an engine.Request has come. It is made when that reaches the front of the queue, which keeps a long queue small.
type request struct {
	*engine.Request
	place  list.Link[request] // in running, loaded or outside
	status status

	hasDrafts bool // its last step gave it a token, and so drafts for the next
	padded    bool // the drafts of this step are padding, which is never accepted
	inSkipped bool
	// cachesLate says that nobody looks for its reply while it runs, so a steady decode's blocks are cached only as it leaves.
	cachesLate bool

	computed  int // tokens that have KV
	cached    int // tokens whose blocks are in the prefix cache, once full
	blocks    int
	scheduled int // tokens in this step, drafts included
	drafts    int
	// sharedPrefix is where it must save a recurrent state for others, or 0.
	sharedPrefix int
	// Async scheduling chooses a step before it sees what the one before gave. unseen counts the
	// tokens that it gave, and rejected the drafts that it did not, for which room is still made.
	unseen, rejected int

	admitted int64 // its place in running
	table    kv.Table
}

type status uint8

const (
	waiting status = iota
	loading
	loaded
	active
	steady
	pinned
	finished
)

// total counts the prompt and the output so far. A request wants total minus computed tokens, which is 1 when it decodes.
func (r *request) total() int { return r.Input + r.Output }

// stateOf returns a request's progress, and starts it if it has none.
func (s *scheduler) stateOf(base *engine.Request) *request {
	if r, ok := base.State.(*request); ok {
		return r
	}
	r := s.spare.Get()
	r.Request = base
	r.place.Item = r
	r.status, r.inSkipped = waiting, false
	r.forgetKV()
	r.unseen = 0
	c := base.Call()
	reply := base.Reply()
	if base.PrefillOnly {
		reply.Len = 1
	}
	s.cache.Open(&r.table, c.Adapter, c.Prompt, reply)
	r.cachesLate = c.ReplyAwaited && !s.cache.ShowsEachBlock()
	base.State = r
	return r
}

func (r *request) forgetKV() {
	r.computed, r.cached = 0, 0
	r.sharedPrefix = 0
	r.blocks, r.scheduled = 0, 0
	r.rejected, r.hasDrafts = 0, false
}

func (s *scheduler) Refusal(input, output, _ int) string {
	peak := input + output - 1 // The last token gets no KV.
	switch {
	case s.BlocksFor(s.withLookahead(peak)) > s.Blocks:
		return engine.TooLarge
	case !s.chunking && min(peak, s.maxChunk) > s.MaxBatchedTokens:
		return engine.OverBudget
	}
	return ""
}

func (s *scheduler) Add(r *engine.Request) {
	s.settled = false
	s.waiting.PushBack(r)
}

func (s *scheduler) Abort(base *engine.Request) {
	s.settled = false
	r, ok := base.State.(*request)
	if !ok {
		s.waiting.Remove(base)
		base.Drop()
		return
	}
	if r.status == steady && r.cachesLate {
		s.cacheAbortedBlocks(r)
	}
	if r.status == active || r.status == steady {
		s.aborted = append(s.aborted, r)
		return
	}
	s.remove(r)
}

// remove takes a request out of the scheduler for good, and frees its blocks.
func (s *scheduler) remove(r *request) {
	switch r.status {
	case waiting:
		s.dequeue(r)
	case loading, pinned:
		s.outside.Remove(&r.place)
	case loaded:
		s.loaded.Remove(&r.place)
	case active, steady:
		s.leaveBatch(r)
	case finished:
	}
	if len(s.aborted) > 0 {
		s.aborted = list.Without(s.aborted, r)
	}
	if r.unseen > 0 {
		s.unseen = list.Without(s.unseen, r)
	}
	s.cache.Release(&r.table, r.blocks, s.FullBlocks(r.cached))
	if r.Finished() {
		r.StoreReply()
	}
	r.status = finished
	r.Drop()
	s.spare.Put(r)
}

// leaveBatch takes a request out of the running ones, between steps.
func (s *scheduler) leaveBatch(r *request) {
	if r.status == steady {
		s.activate(r)
	}
	s.active = list.Without(s.active, r)
	s.running.Remove(&r.place)
}

func (s *scheduler) FreeBlocks() int { return s.cache.Free() }

func (s *scheduler) CachedBlocks(spans []kv.Span) int { return s.cache.Cached(spans) }

func (s *scheduler) Listen(l kv.Listener) { s.cache.Listen(l) }

func (s *scheduler) Shutdown() []*engine.Request {
	s.cache.ReportLoss()
	var all []*engine.Request
	for _, requests := range []*list.List[request]{&s.running, &s.loaded, &s.outside} {
		for r := requests.Front(); r != nil; r = r.place.Next() {
			all = append(all, r.Request)
		}
	}
	return s.waiting.AppendTo(append(s.skipped.AppendTo(all), s.adapters.UnparkAll()...))
}

func insertInOrder(requests []*request, r *request) []*request {
	return list.InsertSorted(requests, r, func(other *request) bool { return other.admitted > r.admitted })
}
