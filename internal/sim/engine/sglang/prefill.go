package sglang

import (
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/latency"
)

// A prefillAdder holds the budgets of one pass over the queue.
type prefillAdder struct {
	seats        int
	input, chunk int // the tokens that are left of max_prefill_tokens and of chunked_prefill_size
	// allocated is the KV that this step takes. promised adds the output reserved for the requests of the batch.
	allocated, promised int
	// runningReserve is the KV reserved for the output of the running requests. It is worked out at most once in a pass.
	runningReserve float64
	knowsReserve   bool

	finishes finishOrder // for requests that ignore EOS, without a cache
}

// An addResult is the outcome of trying one waiting request.
type addResult uint8

const (
	taken       addResult = iota
	passedOver            // It loads KV from a tier, or waits for another's load.
	outOfMemory           // This also sets batchIsFull.
	outOfBudget
	outOfLoads
)

// remainingTokens is SGLang's rem_total_tokens: the KV that is neither held nor reserved. It changes whenever a node is locked.
func (s *scheduler) remainingTokens() float64 {
	a := &s.adder
	if !a.knowsReserve {
		a.runningReserve = s.ratio * float64(s.runningOutputLeft())
		a.knowsReserve = true
	}
	return float64(s.available()-a.promised) - a.runningReserve
}

// hasRemaining reports whether more than so many tokens remain. With ample memory it need not look at the running requests.
func (s *scheduler) hasRemaining(tokens int) bool {
	mostReserved := s.running.Len() * min(s.highestLimit, maxReservedOutput)
	return s.available()-s.adder.promised-mostReserved > tokens || s.remainingTokens() > float64(tokens)
}

// choosePrefills fills the turn's prefill batch: the chunked request first, then the queue in order until one does not fit.
func (s *scheduler) choosePrefills() {
	seats := s.rank.MaxSeqs - max(s.running.Len(), s.slots)
	if s.chunked == nil && s.loaded.Len() == 0 {
		switch {
		case s.queued() == 0:
			return
		case s.batchIsFull:
			s.rank.Stall(s.fullCause)
			return
		case seats <= 0:
			s.setFull(engine.OnSlot)
			return
		}
	}
	if s.lpm {
		s.sortByLongestPrefix()
	}
	s.resetAdder(seats)
	if s.chunked != nil && !s.continueChunked() {
		return
	}
	if s.takeLoaded() {
		s.takeWaiting()
	}
}

func (s *scheduler) setFull(cause engine.Stall) {
	s.batchIsFull, s.fullCause = true, cause
	s.rank.Stall(cause)
}

func (s *scheduler) resetAdder(seats int) {
	decodes := 0
	if s.mixed {
		decodes = s.running.Len()
	}
	a := &s.adder
	a.seats, a.knowsReserve = seats, false
	a.input, a.chunk = s.maxPrefillTokens-decodes, s.chunkSize-decodes
	a.allocated, a.promised = decodes, decodes
	a.finishes.empty()
}

// continueChunked gives the chunked request its next chunk, which is not rounded to pages.
// It reports false where SGLang would run out of memory. The running requests then decode, and some are retracted.
func (s *scheduler) continueChunked() bool {
	r := s.chunked
	chunk := s.adder.chunk
	if !s.hasRemaining(chunk) && s.remainingTokens() >= 1 {
		chunk = int(s.remainingTokens())
	}
	tokens := min(chunk, r.total()-r.kv)
	if tokens <= 0 || (s.rank.BlocksFor(r.kv+tokens)-r.pages)*s.page > s.available() {
		return false
	}
	s.chunked = nil
	s.take(r, tokens)
	return true
}

func (s *scheduler) takeWaiting() {
	a := &s.adder
	for r, next := s.nextWaiting(s.waiting.Front()); r != nil; r, next = s.nextWaiting(next) {
		// The chunked request counts against the seats although it already has a slot.
		if len(s.current.prefills) >= a.seats {
			s.setFull(engine.OnSlot)
			return
		}
		result := outOfMemory
		switch {
		case s.batchIsFull:
		case r.ignoreEOS && !s.caching:
			result = s.tryIgnoringEOS(r)
		default:
			result = s.try(r)
		}
		if result == taken {
			result = s.budgetLeft()
		}
		switch result {
		case taken, passedOver:
		case outOfMemory:
			s.setFull(engine.OnKV)
			return
		case outOfBudget:
			s.rank.Stall(engine.OnBudget)
			return
		case outOfLoads:
			s.rank.Stall(engine.OnTransfer)
			return
		}
	}
	if s.waiting.Len() > 0 { // They wait for loads.
		s.rank.Stall(engine.OnTransfer)
	}
}

// nextWaiting returns the request that a pass tries once it has come to next, or nil, and where the queue goes on.
func (s *scheduler) nextWaiting(next *engine.Request) (r *request, rest *engine.Request) {
	switch {
	case s.rank.Adapters != nil:
		return s.nextWithSlot(next)
	case next == nil:
		return nil, nil
	}
	return stateOf(next), s.waiting.Behind(next)
}

// try admits a request if its uncached text and its declared output fit.
func (s *scheduler) try(r *request) addResult {
	a := &s.adder
	n, hit := s.match(r, r.total()-1) // The last token is always computed, to get the next.
	n, hit = s.lastState(r, n, hit)
	want := r.total() - hit
	need := want + min(r.limit-r.out, maxReservedOutput) + s.page + s.stateTokens()
	if !s.hasRemaining(need) {
		return outOfMemory
	}
	if !s.chunking && len(s.current.prefills) > 0 && s.roundUp(want) >= a.input {
		return outOfBudget
	}
	s.tree.lock(n)
	tokens := want
	if s.roundUp(want) > a.chunk {
		tokens = s.roundDown(max(a.chunk, 0))
	}
	result := taken
	switch {
	case !s.hasRemaining(need): // Its own hit can no longer be evicted.
		result = outOfMemory
	case tokens == 0 || tokens < want && s.chunked != nil:
		result = outOfBudget
	case s.planFetch(r, hit):
		result = s.fetch(r, n, hit)
	default:
		s.admit(r, n, hit, tokens)
	}
	if r.status == queued {
		s.tree.unlock(n)
	}
	return result
}

// budgetLeft says whether the pass goes on after an admission.
func (s *scheduler) budgetLeft() addResult {
	switch a := &s.adder; {
	case !s.hasRemaining(0) || s.available() <= a.allocated:
		return outOfMemory
	case a.input <= 0 || a.chunk <= 0:
		return outOfBudget
	}
	return taken
}

func (s *scheduler) admit(r *request, n *node, hit, tokens int) {
	s.attach(r, n, hit)
	r.status = admitted
	r.Admit(hit)
	s.adder.allocated += s.stateTokens()
	s.adder.promised += s.stateTokens()
	s.take(r, tokens)
	if s.observer != nil {
		s.observer.admitted(r, hit)
	}
}

// take adds a chunk to the batch, and charges the budgets for it.
func (s *scheduler) take(r *request, tokens int) {
	a, rounded := &s.adder, s.roundUp(tokens)
	a.input -= rounded
	a.chunk -= rounded
	a.allocated += rounded + s.page
	a.promised += rounded + s.page
	middle := r.kv+tokens < r.total()
	if middle {
		s.chunked = r
	} else {
		a.promised += min(r.limit, maxReservedOutput) // the whole limit, even for a request that resumes
	}
	s.takeSlot(r)
	s.current.prefills = append(s.current.prefills, prefill{r, tokens, middle})
}

// allocatePrefills gives the chunks of the batch their pages.
func (s *scheduler) allocatePrefills(b *latency.Batch) {
	tokens := 0
	for _, p := range s.current.prefills {
		tokens += p.tokens + s.stateTokens()
		if s.page > 1 {
			tokens += s.page
		}
	}
	s.makeRoom(tokens)
	for _, p := range s.current.prefills {
		b.AddPrefill(p.kv, p.tokens, s.rank.Window)
		p.kv += p.tokens
		s.grow(p.request, s.rank.BlocksFor(p.kv))
	}
}
