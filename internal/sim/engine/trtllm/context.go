package trtllm

import (
	"slices"

	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/kv"
	"github.com/loadline/loadline/internal/sim/latency"
)

// A blockName names one block of one text.
type blockName struct {
	key   kv.Key
	block int
}

// scheduleContexts shares what the decodes have left of the token budget among prompts, in order of arrival.
func (s *scheduler) scheduleContexts(b *latency.Batch) {
	s.firstUncached = s.firstUncached[:0]
	// A static batch is closed once it has begun to generate.
	closed := s.policy == staticBatch && b.Decodes > 0
	for _, r := range s.contexts {
		s.claimFirstUncached(r, s.lookup(r))
		s.scheduleChunk(b, r, s.chunkFor(b, r, r.computed))
	}
	if closed {
		s.rank.Stall(engine.OnSlot)
		s.settled = true
		return
	}
	s.admit(b)
}

// admit takes requests from the queue until one does not fit, which stops the rest.
func (s *scheduler) admit(b *latency.Batch) {
	stall, passedOver := engine.OnSlot, false
	next := s.waiting.Front()
	if s.rank.Adapters != nil && next != nil {
		s.collectAdapters()
	}
	// The scheduler sees only as many requests as it has seats.
	for seats := s.seats - s.running.Len(); seats > 0 && next != nil; seats-- {
		r := stateOf(next)
		next = s.waiting.Behind(next)
		cause, stop := s.try(b, r)
		if r.status == waiting {
			stall = cause
			passedOver = passedOver || !stop && !r.LacksSlot()
		}
		if stop {
			break
		}
	}
	s.rank.Stall(stall)
	// Decoding frees no seat and no block, and leaves the same budget. It can evict a hit, but never adds one.
	// Where blocks are not reserved, it can also turn a wait for the budget into one for KV.
	causeMayChange := stall == engine.OnBudget && s.policy == maxUtilization
	s.settled = !passedOver && !s.rank.HasTiers() && !causeMayChange
	s.settled = s.settled || s.waiting.Len() == 0 || s.running.Len() >= s.seats
}

// try handles one waiting request. If that still waits, it says for what, and whether those behind it must wait too.
func (s *scheduler) try(b *latency.Batch, r *request) (cause engine.Stall, stop bool) {
	hits := s.lookup(r)
	cached := hits * s.rank.BlockSize
	if slots := s.rank.Adapters; slots != nil && !slots.HasRoomFor(r.Request) {
		if s.fits(r, hits) {
			return engine.OnSlot, false
		}
		return engine.OnKV, true
	}
	if !r.NeedsPull() && s.policy != staticBatch && !s.claimFirstUncached(r, hits) {
		return engine.OnBudget, false
	}
	if !s.fits(r, hits) {
		return engine.OnKV, true
	}
	if r.NeedsPull() {
		s.beginLoad(r, hits, r.total()-1) // Its first step here yields its first token.
		r.Pull(r.total() - cached)
		return 0, false
	}
	if end := r.PlanFetch(cached, s.rank.MaxBatchedTokens); end > cached {
		switch {
		case s.cache.PrefixCaching && r.FetchUnderWay(cached):
			return engine.OnTransfer, false
		case !s.rank.CanFetch():
			return engine.OnTransfer, true
		}
		s.beginLoad(r, hits, end)
		r.Fetch()
		return 0, false
	}
	tokens := s.chunkFor(b, r, cached)
	if tokens == 0 {
		return engine.OnBudget, true
	}
	s.allocate(r, hits)
	s.contexts = append(s.contexts, r)
	s.scheduleChunk(b, r, tokens)
	return 0, false
}

// beginLoad allocates for a request whose first tokens a transfer will bring.
func (s *scheduler) beginLoad(r *request, hits, tokens int) {
	s.allocate(r, hits)
	r.status, r.tokens = loading, tokens
}

// claimFirstUncached notes the first block that r lacks. It reports false if an earlier request of this
// step is about to compute that block, since it then pays r to wait until the block is cached.
func (s *scheduler) claimFirstUncached(r *request, hits int) bool {
	if hits >= s.rank.FullBlocks(r.total()-1) {
		return true
	}
	for _, span := range r.prompt {
		if int(span.To) <= hits {
			continue
		}
		name := blockName{span.Key, hits}
		if slices.Contains(s.firstUncached, name) {
			return false
		}
		s.firstUncached = append(s.firstUncached, name)
		break
	}
	return true
}

// chunkFor is how many tokens of a request's text fit in the batch, when so many have KV. A cut chunk is whole blocks.
func (s *scheduler) chunkFor(b *latency.Batch, r *request, computed int) int {
	budget := s.rank.MaxBatchedTokens - b.Decodes - b.Drafts - b.PrefillTokens
	want := r.total() - computed
	switch {
	case want <= budget:
		return want
	// Only a paused request, or a prompt that a decode pool computes itself, can exceed a whole step. It is cut so that it ends.
	case budget <= 0 || !s.chunking && r.total() <= s.rank.MaxBatchedTokens:
		return 0
	case s.rank.MaxBatchedTokens < s.rank.BlockSize:
		return budget
	}
	return s.rank.FullBlocks(budget) * s.rank.BlockSize
}

func (s *scheduler) scheduleChunk(b *latency.Batch, r *request, tokens int) {
	if tokens == 0 {
		return
	}
	if r.status != context {
		r.status = context
		r.Admit(r.computed)
	}
	r.tokens = tokens
	if r.total()-r.computed == 1 {
		s.rank.AddDecode(b, r.total(), 0)
	} else {
		b.AddPrefill(r.computed, tokens, s.rank.Window)
	}
}

// hasContext reports whether the next step would compute a prompt, if the balancer let it.
func (s *scheduler) hasContext() bool {
	for _, r := range s.contexts {
		if r.total()-r.computed > 1 {
			return true
		}
	}
	next := s.waiting.Front()
	if next == nil || next.NeedsPull() || next.LacksSlot() || s.running.Len() >= s.seats || s.policy == staticBatch && s.decoding() > 0 {
		return false
	}
	r, decodes := stateOf(next), latency.Batch{Decodes: s.decoding(), Drafts: s.decoding() * s.rank.Drafts}
	hits := s.lookup(r)
	return s.fits(r, hits) && s.chunkFor(&decodes, r, hits*s.rank.BlockSize) > 0
}

func (s *scheduler) decoding() int { return s.rank.Steady.Len() + len(s.decodes) }
