package sglang

import (
	"slices"

	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/kv"
	"github.com/loadline/loadline/internal/sim/latency"
)

// A scheduler is one rank's SGLang scheduler. Every token of its pool is free, or in the tree, or private to one request.
type scheduler struct {
	*Kind
	rank            *engine.Rank
	page, chunkSize int // tokens

	held    list.List[request] // every request that has not ended, in order of arrival
	inbox   engine.Queue       // requests that the scheduler has not polled for yet
	waiting engine.Queue
	loaded  engine.Queue // requests whose KV has come from a tier; they go before those waiting
	chunked *request     // the one request that is partly prefilled; it is in no list
	handoff handoffQueues

	// running is the decode batch. A request that has ended stays in it, and counts, until the next decode step.
	running list.List[request]
	active  []*request // the running requests that are not steady, in order
	// firstOrder and lastOrder bound the orders of the running requests.
	firstOrder, lastOrder int64

	current, previous *batch
	aborts            []*request // for the next turn

	tree  radixTree
	free  int // tokens that are neither held nor cached
	slots int // requests that have a row in the pool's table
	// While batchIsFull is set, the queue is not even looked at. SGLang has a flag of the same name.
	batchIsFull bool
	fullCause   engine.Stall
	// ratio is the share of their declared output for which running requests have KV reserved.
	ratio float64

	sincePoll    int  // decode steps since the inbox was emptied
	queuedTokens int  // prompt tokens of the queued requests
	highestLimit int  // at least the limit of every request that is held or in the running batch
	changed      bool // the engine has called since the turn began
	prepared     bool // the turn has begun
	// yieldToPrefill says that another rank prefills in this turn, and that this one may not decode meanwhile.
	yieldToPrefill bool

	adder       prefillAdder
	adapterPass adapterPass
	scratch     []*request
	observer    observer // nil outside tests
}

// An observer is told the decisions that the recorded cases list.
type observer interface {
	admitted(r *request, hit int)
	retracted(r *request)
	ended(r *request)
	// planned follows the choice of a turn's batch, and precedes the processing of any results.
	planned()
}

// Schedule is one turn of SGLang's event loop, up to the launch of the batch.
func (s *scheduler) Schedule(b *latency.Batch) engine.Turn {
	s.prepare()
	s.prepared = false
	wasRunning := s.running.Len() > 0
	switch {
	case len(s.current.prefills) > 0:
		s.allocatePrefills(b)
		if s.mixed {
			s.mixInDecodes(b)
		}
	case !s.yieldToPrefill:
		s.scheduleDecodes(b)
	}
	if s.rank.Adapters != nil {
		s.chargeAdapters(b)
	}
	if s.observer != nil {
		s.observer.planned()
	}
	if s.current.ran() {
		return engine.Run
	}

	if s.rank.Overlap && s.previous.ran() {
		s.processResults(s.previous)
		return engine.Again
	}
	if s.queued() == 0 && s.running.Len() == 0 {
		s.ratio = s.firstRatio
	}
	if wasRunning || s.inbox.Len() > 0 {
		return engine.Again
	}
	return engine.Idle
}

// prepare begins a turn, and chooses its prefill batch if it is to have one. The balancer may call it
// ahead of Schedule, to learn which ranks will prefill.
func (s *scheduler) prepare() {
	if s.prepared {
		return
	}
	s.prepared, s.changed = true, false
	s.previous, s.current = s.current, s.previous
	for _, r := range s.current.dropped {
		s.spareRequests.Put(r)
	}
	s.current.reset()
	s.adapterPass = adapterPass{}

	s.receive()
	s.processAborts()
	s.mergePrevious()
	s.admitHandoffs()
	s.choosePrefills()
}

// receive moves new requests to the queue. After a decode step it does so only once in recvInterval turns.
func (s *scheduler) receive() {
	s.sincePoll++
	if s.sincePoll < s.recvInterval && s.previous.decoded && len(s.previous.prefills) == 0 {
		if s.inbox.Len() > 0 && s.inbox.Len() == s.rank.Waiting() {
			s.rank.Stall(engine.OnBudget) // The nearest cause: these steps have no tokens for prompts.
		}
		return
	}
	s.sincePoll = 0
	for r := first(&s.inbox); r != nil; r = first(&s.inbox) {
		r.dequeue()
		if r.handedOff {
			r.enqueue(&s.handoff.unallocated)
		} else {
			r.enqueue(&s.waiting)
		}
	}
}

// processAborts removes the aborted requests that do not run, and flags those that do.
func (s *scheduler) processAborts() {
	for _, r := range s.aborts {
		switch r.status {
		case queued:
			r.dequeue()
			s.queuedTokens -= r.input
			s.end(r)
		case loading, pinned:
			r.dequeue()
			s.release(r)
			s.end(r)
			s.batchIsFull = false
		case admitted:
			s.leaveSteady(r)
			r.aborting = true
		case ended:
		}
	}
	if r := s.chunked; r != nil && slices.Contains(s.aborts, r) {
		s.chunked, s.batchIsFull = nil, false
		s.release(r)
		s.end(r)
	}
	s.aborts = s.aborts[:0]
}

// mergePrevious caches the chunk that the last step computed, and lets the requests whose prefill it completed decode.
func (s *scheduler) mergePrevious() {
	if s.chunked != nil {
		s.store(s.chunked, s.chunked.kv)
	}
	if len(s.previous.prefills) == 0 {
		return
	}
	joining := s.scratch[:0]
	for _, p := range s.previous.prefills {
		if p.status == admitted && !p.middle {
			joining = append(joining, p.request)
		}
	}
	s.scratch = joining
	if s.previous.decoded { // SGLang has put the running requests at the end of the mixed batch.
		s.dropEnded()
		s.batchIsFull = false
		for _, r := range slices.Backward(joining) {
			s.prependRunning(r)
		}
		return
	}
	if len(joining) < len(s.previous.prefills) || s.running.Len() == 0 {
		s.batchIsFull = false
	}
	for _, r := range joining {
		s.appendRunning(r)
	}
}

func (s *scheduler) appendRunning(r *request) {
	s.lastOrder++
	r.order = s.lastOrder
	s.running.PushBack(&r.inRunning)
	s.active = append(s.active, r)
}

func (s *scheduler) prependRunning(r *request) {
	s.firstOrder--
	r.order = s.firstOrder
	s.running.PushFront(&r.inRunning)
	s.active = slices.Insert(s.active, 0, r)
}

// dropEnded takes the requests that have ended out of the running batch, and reports whether there were any.
func (s *scheduler) dropEnded() bool {
	kept := s.active[:0]
	for _, r := range s.active {
		if r.status != ended {
			kept = append(kept, r)
			continue
		}
		s.running.Remove(&r.inRunning)
		s.current.dropped = append(s.current.dropped, r)
	}
	dropped := len(kept) < len(s.active)
	s.active = kept
	return dropped
}

// end forgets a request that holds no memory.
func (s *scheduler) end(r *request) {
	if s.observer != nil {
		s.observer.ended(r)
	}
	r.status = ended
	s.held.Remove(&r.inHeld)
	r.Drop()
	r.Request = nil
}

// Refusal turns down a prompt that leaves the pool no room for a token of output.
func (s *scheduler) Refusal(input, _, _ int) string {
	if s.roomForOutput(input) < 1 {
		return engine.TooLarge
	}
	return ""
}

// roomForOutput is the most output with which a request could still be admitted into the empty pool.
func (s *scheduler) roomForOutput(input int) int {
	room := (s.rank.Blocks-s.rank.BlocksFor(input)-1)*s.page - 1
	if drafts := s.rank.Drafts; drafts > 0 {
		room -= 2*drafts + 1
	}
	return room
}

// Add lowers the request's cap to what the context and the pool allow, as SGLang does.
func (s *scheduler) Add(arrived *engine.Request) {
	r := s.spareRequests.Get()
	*r = request{}
	r.Request, r.input = arrived, arrived.Input
	r.ignoreEOS = s.ignoresEOS(arrived)
	r.handedOff = arrived.NeedsPull()
	r.State, r.adapter = r, arrived.Adapter
	r.inRunning.Item, r.inHeld.Item = r, r
	context := min(s.rank.MaxModelLen, s.rank.Blocks*s.page)
	r.limit = max(1, min(r.MaxOutput, context-r.input-2, s.roomForOutput(r.input)))
	if r.PrefillOnly {
		r.limit = 1
	}
	r.Limit = min(r.Limit, r.limit)
	if s.caching && !r.handedOff {
		r.text = kv.AppendAllSpans(r.fewSpans[:0], r.Call().Adapter, r.Call().Prompt, r.Reply(), s.page)
		r.findable = s.findablePages(r)
	}
	if s.lpm {
		r.opening = openingOf(arrived)
	}

	if s.held.Len()+s.running.Len() == 0 {
		s.highestLimit = 0
	}
	s.held.PushBack(&r.inHeld)
	r.enqueue(&s.inbox)
	s.queuedTokens += r.input
	s.highestLimit = max(s.highestLimit, r.limit)
	s.changed = true
}

// Abort takes effect at the start of the next turn.
func (s *scheduler) Abort(r *engine.Request) {
	s.aborts = append(s.aborts, stateOf(r))
	s.changed = true
}

// FreeBlocks counts the pages that are free or could be evicted.
func (s *scheduler) FreeBlocks() int { return s.rank.FullBlocks(s.free) + s.tree.evictable }

// CachedBlocks leaves the tree as it is, unlike a match by the scheduler.
func (s *scheduler) CachedBlocks(text []kv.Span) int { return s.tree.peek(text) }

// Listen tells the listener of every later change in the tree.
func (s *scheduler) Listen(l kv.Listener) { s.tree.listener = l }

// Shutdown returns the requests in order of arrival.
func (s *scheduler) Shutdown() []*engine.Request {
	s.tree.reportLoss()
	var requests []*engine.Request
	for r := s.held.Front(); r != nil; r = r.inHeld.Next() {
		requests = append(requests, r.Request)
	}
	return requests
}
