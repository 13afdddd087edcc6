package vllm

import (
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/latency"
)

func (s *scheduler) Schedule(b *latency.Batch) engine.Turn {
	if s.settled && s.steady.Len() > 0 && s.steady.Demand() <= s.cache.Free() {
		s.scheduleSteadyAlone(b)
		return engine.Run
	}
	for len(s.aborted) > 0 {
		s.remove(s.aborted[0])
	}

	budget, preempted := s.scheduleRunning()
	stoppedShort := false
	if preempted { // Admitting now would take back the blocks just freed.
		s.rank.Stall(engine.OnKV)
	} else if s.queued() > 0 {
		stoppedShort = s.scheduleWaiting(budget)
	} else {
		s.rank.Stall(engine.OnTransfer)
	}
	s.addToBatch(b)
	if s.adapters != nil {
		s.chargeAdapters(b)
	}
	if s.afterScheduling != nil {
		s.afterScheduling()
	}
	sawOutputs, freed := len(s.unseen) > 0, false
	if s.Overlap {
		freed = s.seeOutputs()
	}
	mayAdmit := s.queued() > 0 && (preempted || stoppedShort || freed || !s.chunking || s.steadyFeedsQueue())
	// What the tiers hold changes with no event on this rank.
	mayFetch := s.rank.HasTiers() && s.queued() > 0 && s.running.Len() < s.MaxSeqs
	s.settled = len(s.active) == 0 && !mayAdmit && !mayFetch

	switch {
	case b.Decodes+b.Prefills > 0:
		return engine.Run
	case preempted || sawOutputs:
		return engine.Again
	}
	return engine.Idle
}

func (s *scheduler) queued() int {
	return s.loaded.Len() + s.skipped.Len() + s.waiting.Len() + s.adapters.Parked()
}

// scheduleRunning gives the running requests their tokens, in running order, and returns what is left of the budget.
func (s *scheduler) scheduleRunning() (budget int, preempted bool) {
	s.activateContested()
	s.cache.Take(s.steady.Demand())
	spent, filling := 0, s.steady.Filling()
	for i := 0; i < len(s.active); i++ {
		r := s.active[i]
		for ; len(filling) > 0 && filling[0].State.(*request).admitted < r.admitted; filling = filling[1:] {
			s.cacheSteadyBlocks(filling[0]) // A hit takes the copy that was registered first.
		}
		tokens := s.alignChunk(r, r.computed, min(s.newTokens(r), s.MaxBatchedTokens-s.steadyTokens()-spent))
		if tokens <= 0 {
			continue
		}
		for s.newBlocks(r, tokens) > s.cache.Free() {
			victim := s.victim()
			if victim.status == active && victim.admitted < r.admitted {
				spent -= victim.scheduled
				i--
			}
			s.preempt(victim)
			preempted = true
			if victim == r {
				return 0, true
			}
		}
		s.allocate(r, tokens, s.blocksAfter(r, tokens))
		spent += tokens
	}
	for _, member := range filling {
		s.cacheSteadyBlocks(member)
	}
	return s.MaxBatchedTokens - s.steadyTokens() - spent, preempted
}

// newTokens is what a running request wants in this step.
func (s *scheduler) newTokens(r *request) int {
	if r.unseen > 0 && s.SkipsAtMaxTokens && r.Output-r.unseen+1 >= r.MaxOutput {
		return 0 // The token in flight is surely its last.
	}
	tokens := r.total() - r.computed
	if r.hasDrafts {
		tokens += s.Drafts
	}
	return min(tokens, s.maxChunk, s.MaxModelLen-1-r.computed-r.rejected)
}

// withLookahead adds to a position the tokens for which a draft head writes KV.
func (s *scheduler) withLookahead(end int) int { return min(end+s.steady.Lookahead, s.MaxModelLen) }

// blocksAfter is what a request must hold to compute so many more tokens.
func (s *scheduler) blocksAfter(r *request, tokens int) int {
	return s.BlocksFor(s.withLookahead(r.computed + r.rejected + tokens))
}

// newBlocks is never negative, though a request that has loaded its KV holds blocks for its whole prompt.
func (s *scheduler) newBlocks(r *request, tokens int) int {
	return max(0, s.blocksAfter(r, tokens)-r.blocks)
}

// allocate gives a request tokens in this step, and brings it up to so many blocks, which must be free.
func (s *scheduler) allocate(r *request, tokens, blocks int) {
	if blocks > r.blocks {
		s.cache.Take(blocks - r.blocks)
		r.blocks = blocks
	}
	end := r.computed + tokens
	r.scheduled, r.padded = tokens, false
	r.drafts = max(0, end-r.total())
	s.cacheBlocks(r, min(end, r.total()-r.unseen))
}

// cacheBlocks lets others hit the blocks that a request's first tokens fill.
func (s *scheduler) cacheBlocks(r *request, tokens int) {
	r.cached = max(r.cached, tokens)
	s.cache.Register(&r.table, s.FullBlocks(r.cached))
}

func (s *scheduler) victim() *request {
	victim := s.running.Back()
	if s.preemptsByPriority {
		for r := victim; r != nil; r = r.place.Prev() {
			if r.Priority > victim.Priority || r.Priority == victim.Priority && r.Arrival > victim.Arrival {
				victim = r
			}
		}
	}
	return victim
}

// preempt sends a running request back to the queue, to compute again whatever the cache loses.
func (s *scheduler) preempt(r *request) {
	s.leaveBatch(r)
	s.cache.Suspend(&r.table, r.blocks, s.FullBlocks(r.cached))
	r.status = waiting
	r.forgetKV()
	s.waiting.PushFront(r.Request)
	r.Preempt()
	if s.adapters != nil && !s.keepsSkippedApart() {
		s.adapters.PutFirst(r.Request)
	}
}

func (s *scheduler) addToBatch(b *latency.Batch) {
	s.steady.Schedule(b)
	for _, r := range s.active {
		switch {
		case r.scheduled == 0:
		case r.total()-r.computed == 1:
			s.AddDecode(b, r.total(), r.drafts)
		default:
			b.AddPrefill(r.computed, r.scheduled, s.Window)
		}
	}
}
