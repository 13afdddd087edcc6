package vllm

import (
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/latency"
)

// steadyTokens is what the steady decodes take of the budget.
func (s *scheduler) steadyTokens() int { return s.steady.Len() * (1 + s.Drafts) }

// joinSteady hands the engine a request that has just emitted tokens, if its next steps will all be alike.
func (s *scheduler) joinSteady(r *request) bool {
	if r.Finished() || s.maxChunk <= s.Drafts || s.steadyTokens()+1+s.Drafts > s.MaxBatchedTokens {
		return false
	}
	terms := engine.Membership{
		Order: r.admitted, WatchFills: r.table.SharesReply() && !r.cachesLate, Blocks: r.blocks, Rejected: r.rejected,
		Until: min(r.Limit, s.MaxModelLen-r.Input-3*s.Drafts), // Near the end of the context, drafts are cut.
	}
	if !s.steady.Join(r.Request, terms) {
		return false
	}
	r.status = steady
	return true
}

// activate takes a request out of the steady decodes before its part of the next step is scheduled.
func (s *scheduler) activate(r *request) {
	d := s.steady.Leave(r.Request)
	s.restore(r, d)
	if d.LastTokens > 0 {
		r.cached = max(r.cached, r.total()-d.LastTokens)
		if s.Overlap {
			r.cached = r.total() - d.LastTokens - 1
			r.unseen, r.rejected = d.LastTokens, 1+s.Drafts-d.LastTokens
		}
	}
	if s.Overlap {
		s.unseen = insertInOrder(s.unseen, r)
	}
	s.cacheLate(r)
}

// activateDue takes back a request that was a steady decode in the step that is ending.
func (s *scheduler) activateDue(d engine.Departure) {
	r := s.stateOf(d.Request)
	s.restore(r, d)
	r.scheduled, r.drafts = 1+s.Drafts, s.Drafts
	r.padded = false
	r.cached = r.total()
	if s.Overlap {
		r.cached--
		r.unseen, r.rejected = 0, 0
	}
	s.cacheLate(r)
}

// cacheLate caches the blocks that a request filled as a steady decode, if that was put off.
func (s *scheduler) cacheLate(r *request) {
	if r.cachesLate {
		s.cache.Register(&r.table, s.FullBlocks(r.cached))
	}
}

// cacheAbortedBlocks is cacheLate for a request that is still a steady decode. Its next turn may be routed before it leaves.
func (s *scheduler) cacheAbortedBlocks(r *request) {
	output, lastTokens := s.steady.Progress(r.Request)
	if !s.steady.Scheduled() {
		if lastTokens == 0 {
			return
		}
		output -= lastTokens
	}
	if s.Overlap {
		output--
	}
	s.cache.Register(&r.table, s.FullBlocks(r.Input+output))
}

func (s *scheduler) restore(r *request, d engine.Departure) {
	r.status = active
	r.computed = r.total() - 1
	r.blocks = d.Blocks
	s.active = insertInOrder(s.active, r)
}

// activateContested takes out the steady decodes whose place in the running order matters in this step, because the
// budget or the memory may not be enough for all. The rest can then be served first, wherever they stand.
func (s *scheduler) activateContested() {
	if s.steady.Len() == 0 {
		return
	}
	tokens := s.steadyTokens()
	for _, r := range s.active {
		tokens += max(0, s.newTokens(r))
	}
	for r := s.running.Back(); tokens > s.MaxBatchedTokens && r != nil; r = r.place.Prev() {
		if r.status == steady {
			s.activate(r)
		}
		tokens -= max(0, s.newTokens(r))
	}

	blocks := s.steady.Demand()
	for _, r := range s.active {
		blocks += s.newBlocks(r, min(s.newTokens(r), s.MaxBatchedTokens))
	}
	if blocks <= s.cache.Free() {
		return
	}
	for len(s.steady.Filling()) > 0 {
		s.activate(s.stateOf(s.steady.Filling()[0]))
	}
	// Under priority the victim can stand anywhere, and those behind a request that preempts itself get no token.
	all := s.preemptsByPriority
	for r := s.running.Front(); r != nil && (all || s.steady.Demand() > 0); r = r.place.Next() {
		if r.status == steady && (all || s.steady.NeedsBlocks(r.Request)) {
			s.activate(r)
		}
	}
}

// scheduleSteadyAlone schedules a step that holds the steady decodes and nothing else.
func (s *scheduler) scheduleSteadyAlone(b *latency.Batch) {
	s.cache.Take(s.steady.Demand())
	s.cacheSteadyFills()
	s.steady.Schedule(b)
	if s.adapters != nil {
		s.chargeAdapters(b)
	}
}

// cacheSteadyFills caches the blocks that the steady decodes fill in a step of their own.
func (s *scheduler) cacheSteadyFills() {
	filling := s.steady.Filling()
	for _, member := range filling {
		s.cacheSteadyBlocks(member)
	}
	if s.Overlap && s.Drafts > 0 {
		for _, member := range filling {
			s.seeSteadyOutput(member)
		}
	}
}

// cacheSteadyBlocks is what allocate caches of a steady decode.
func (s *scheduler) cacheSteadyBlocks(member *engine.Request) {
	r := member.State.(*request)
	output, unseen := s.steady.Progress(member)
	switch {
	case !s.Overlap:
		unseen = 0
	case unseen == 0: // It has not had a step as a member yet.
		unseen = r.unseen
	}
	s.cache.Register(&r.table, s.FullBlocks(r.Input+output-unseen))
}

// seeSteadyOutput is what seeOutputs caches of a steady decode.
func (s *scheduler) seeSteadyOutput(member *engine.Request) {
	output, _ := s.steady.Progress(member)
	s.cache.Register(&member.State.(*request).table, s.FullBlocks(member.Input+output-1))
}

// steadyFeedsQueue reports whether the request that holds up the queue could hit blocks that a steady decode is yet to fill.
func (s *scheduler) steadyFeedsQueue() bool {
	if s.blocked == nil || !s.steady.WatchesFills() {
		return false
	}
	for r := s.running.Front(); r != nil; r = r.place.Next() {
		if r.table.SharesReply() && s.blocked.table.Continues(&r.table) {
			return true
		}
	}
	return false
}

func (s *scheduler) SteadySteps() int {
	if !s.settled {
		return 0
	}
	return s.steady.StepsWithin(s.cache.Free())
}

func (s *scheduler) QuietSteps() int {
	if s.steady.WatchesFills() {
		return 0
	}
	return s.steady.StepsWithin(s.cache.FreeUncached())
}

func (s *scheduler) Skipped(_, blocks int) { s.cache.Take(blocks) }
