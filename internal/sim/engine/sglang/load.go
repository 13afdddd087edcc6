package sglang

import "github.com/loadline/loadline/internal/sim/engine"

// This file has the requests whose KV comes from elsewhere: from a tier (SGLang's HiCache), or from a
// prefill replica. Its rules were read in SGLang's source, and are not covered by the recorded cases.

const (
	// reservedDecodeTokens is what a decode server keeps free for each of its requests: num_reserved_decode_tokens.
	reservedDecodeTokens = 512
	// A decode server with at most smallBatch seats has twice as many slots again for KV that is on its way.
	smallBatch = 32
)

// handoffQueues are those of a decode server. A request passes through unallocated and arrived on its way to the batch.
type handoffQueues struct {
	unallocated engine.Queue // waiting for memory
	arrived     engine.Queue // their KV is here; waiting for a seat
	swapped     engine.Queue // retracted, with their KV kept in CPU memory
}

// planFetch reports whether the tiers have tokens beyond a request's hit. One that was retracted
// after its call was handed back loads nothing.
func (s *scheduler) planFetch(r *request, hit int) bool {
	return r.Call() != nil && r.PlanFetch(hit, s.chunkSize) > hit
}

// fetch starts to load what planFetch found, for a request that has passed the admission test and whose hit is locked.
func (s *scheduler) fetch(r *request, n *node, hit int) addResult {
	switch {
	case s.caching && r.FetchUnderWay(hit):
		return passedOver
	case s.chunked != nil: // The load would take memory that the rest of that prompt needs.
		return outOfBudget
	case !s.rank.CanFetch():
		return outOfLoads
	}
	s.attach(r, n, hit)
	s.allocateText(r)
	r.kv = r.PlanFetch(hit, s.chunkSize)
	s.adder.seats--
	s.adder.promised += min(r.limit, maxReservedOutput)
	r.Fetch()
	return passedOver
}

// allocateText gives a request that is about to load KV the pages of its whole text.
func (s *scheduler) allocateText(r *request) {
	pages := s.rank.BlocksFor(r.total())
	s.makeRoom((pages - r.pages) * s.page)
	s.grow(r, pages)
	r.status = loading
}

// Loaded queues a request whose KV has arrived. What came from a tier can be hit by others from now on.
func (s *scheduler) Loaded(arrived *engine.Request) {
	r := stateOf(arrived)
	s.changed = true
	if r.handedOff {
		r.enqueue(&s.handoff.arrived)
		return
	}
	s.store(r, r.kv)
	r.enqueue(&s.loaded)
}

// takeLoaded adds to the batch the requests that have loaded from a tier. It reports whether the pass may go on to the queue.
func (s *scheduler) takeLoaded() bool {
	for next := s.loaded.Front(); next != nil; {
		r := stateOf(next)
		next = s.loaded.Behind(next)
		if !s.hasSlotFor(r) {
			continue
		}
		if s.chunked != nil || s.adder.chunk <= 0 || s.adder.input <= 0 && len(s.current.prefills) > 0 {
			s.rank.Stall(engine.OnBudget)
			return false
		}
		r.dequeue()
		r.status = admitted
		r.Admit(r.kv)
		s.take(r, min(r.total()-r.kv, s.adder.chunk))
	}
	return true
}

// admitHandoffs is the turn of a decode server. It allocates memory for whole prompts in order of arrival,
// and adds the requests whose KV has come straight to the running batch.
func (s *scheduler) admitHandoffs() {
	h := &s.handoff
	if h.swapped.Len()+h.unallocated.Len()+h.arrived.Len() == 0 {
		return
	}
	if s.dropEnded() {
		s.batchIsFull = false
	}
	if s.preallocate(&h.swapped) {
		s.preallocate(&h.unallocated)
	}
	for next := h.arrived.Front(); next != nil; {
		r := stateOf(next)
		next = h.arrived.Behind(next)
		if !s.hasSlotFor(r) {
			continue
		}
		if s.running.Len()+s.prefilling() >= s.rank.MaxSeqs {
			s.rank.Stall(engine.OnSlot)
			return
		}
		r.dequeue()
		r.status = admitted
		r.Admit(r.kv)
		s.takeSlot(r)
		s.appendRunning(r)
	}
}

func (s *scheduler) prefilling() int {
	if s.chunked != nil {
		return 1
	}
	return 0
}

// preallocate serves one queue of a decode server, and reports whether it emptied it.
func (s *scheduler) preallocate(queue *engine.Queue) bool {
	slots := s.rank.MaxSeqs
	if slots <= smallBatch {
		slots += 2 * slots
	}
	for r := first(queue); r != nil; r = first(queue) {
		need := s.rank.BlocksFor(r.total()) * s.page
		if s.slots > 0 { // An empty server takes whatever fits, or a small pool would never start.
			need += reservedDecodeTokens * (s.slots + 1)
		}
		switch {
		case s.slots >= slots:
			s.rank.Stall(engine.OnSlot)
			return false
		case need > s.available() || s.chunked != nil:
			s.rank.Stall(engine.OnKV)
			return false
		}
		s.attach(r, s.tree.root, 0)
		s.allocateText(r)
		r.kv = r.total() - 1 // Its first step here yields its next token.
		if r.NeedsPull() {
			r.Pull(r.input)
		} else {
			r.enqueue(&s.handoff.arrived)
		}
	}
	return true
}
