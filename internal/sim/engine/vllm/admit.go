package vllm

import (
	"math"
	"slices"

	"github.com/loadline/loadline/internal/sim/engine"
)

// An admission is the outcome of looking at the first request in line.
type admission struct {
	tokens int // taken from the budget
	// stalled says that the request cannot be admitted, and that nobody may overtake it.
	stalled bool
	cause   engine.Stall
}

func stalled(cause engine.Stall) admission { return admission{stalled: true, cause: cause} }

// A round is one step's pass over the waiting requests.
type round struct {
	budget int
	// pads says that a request with one token to compute gets drafts too, to match a batch of decodes.
	pads bool
	// knowsAdapters says that the rank's set of adapters is that of the batch.
	knowsAdapters bool
	// passed counts the requests whose KV has arrived and whose adapter has no slot, and lastLoaded is the last of them.
	passed     int
	lastLoaded *request
}

// scheduleWaiting moves requests from the queue into the batch, until something stalls it.
// It reports whether it stopped short, with requests left that the next step might admit.
func (s *scheduler) scheduleWaiting(budget int) (stoppedShort bool) {
	pass := round{budget: budget, pads: s.Drafts > 0 && s.PadsNewDecodes && s.onlyDecodesScheduled()}
	cause := engine.OnTransfer // If the queue empties, only those that wait for a load are left.
	looks := math.MaxInt
	if s.running.Len() > 0 {
		looks = s.maxLooks
	}
	s.blocked = nil
	for ; s.queued() > pass.passed; looks-- {
		if looks == 0 {
			cause, stoppedShort = engine.OnBudget, true
			break
		}
		outcome := s.admitNext(&pass)
		if outcome.stalled {
			cause = outcome.cause
			// A request whose padding does not fit needs none once a hit of its prompt is evicted.
			stoppedShort = cause == engine.OnBudget && s.blocked != nil
			break
		}
		pass.budget -= outcome.tokens
	}
	if len(s.overBudget) > 0 {
		cause = engine.OnBudget
	}
	s.requeueSetAside()
	s.rank.Stall(cause)
	return stoppedShort
}

func (s *scheduler) onlyDecodesScheduled() bool {
	decodes := s.steady.Len()
	for _, r := range s.active {
		switch {
		case r.scheduled == 0:
		case r.hasDrafts:
			decodes++
		default:
			return false
		}
	}
	return decodes > 0
}

func (s *scheduler) requeueSetAside() {
	for _, r := range s.overBudget { // vLLM puts these back in reverse.
		s.waiting.PushFront(r)
	}
	for _, r := range slices.Backward(s.awaitingFetch) {
		s.waiting.PushFront(r)
	}
	for _, r := range slices.Backward(s.withoutAdapter) {
		s.putBack(r)
	}
	s.withoutAdapter = s.withoutAdapter[:0]
	s.overBudget = s.overBudget[:0]
	s.awaitingFetch = s.awaitingFetch[:0]
}

// admitNext admits the first request in line, starts to load its KV, or sets it aside.
func (s *scheduler) admitNext(pass *round) admission {
	switch {
	case s.running.Len() >= s.MaxSeqs:
		return stalled(engine.OnSlot)
	case pass.budget <= 0:
		return stalled(engine.OnBudget)
	}
	r := s.nextLoaded(pass)
	if r == nil {
		if s.adapters.Parked() > 0 {
			s.recallParked(pass)
		}
		first := s.skipped.Front()
		if first == nil {
			first = s.waiting.Front()
		}
		if first == nil { // All that are left are parked.
			return stalled(engine.OnTransfer)
		}
		r = s.stateOf(first)
	}
	switch {
	case s.adapters != nil && !s.hasSlotFor(r, pass):
		return s.passOver(r, pass)
	case r.status == loaded:
		return s.admitLoaded(r, pass)
	}
	// The last token is always computed, to get the next.
	hits := s.cache.Lookup(&r.table, s.FullBlocks(r.total()-1))
	if r.NeedsPull() {
		return s.pull(r, hits)
	}
	if s.rank.HasTiers() {
		kept := s.cache.Resumable(&r.table, hits)
		if end := r.PlanFetch(kept*s.BlockSize, min(s.MaxBatchedTokens, s.maxChunk)); end > 0 {
			return s.fetch(r, kept, end)
		}
	}
	if s.eagle { // The draft head needs the hidden states of the last block.
		hits = max(0, hits-1)
	}
	return s.admit(r, s.resumable(r, hits), pass)
}

func (s *scheduler) admit(r *request, hits int, pass *round) admission {
	cached := hits * s.BlockSize
	tokens := r.total() - cached
	padded := pass.pads && tokens == 1
	if padded {
		tokens += s.Drafts
		if tokens > pass.budget || cached+tokens > s.MaxModelLen {
			s.blocked = r
			return stalled(engine.OnBudget)
		}
	}
	tokens = min(tokens, s.maxChunk)
	if tokens > pass.budget && !s.chunking {
		if s.OvertakeLongPrompts {
			return s.setAside(r, &s.overBudget)
		}
		return stalled(engine.OnBudget)
	}
	tokens = s.alignChunk(r, cached, min(tokens, pass.budget))
	if tokens == 0 {
		return stalled(engine.OnBudget)
	}

	end := cached + tokens
	if s.LookaheadOnAdmission {
		end = s.withLookahead(end)
	}
	room := end
	if s.ReservePrompt {
		room = max(room, r.total())
	}
	if !s.cache.Fits(&r.table, hits, s.BlocksFor(room)) {
		s.blocked = r
		return stalled(engine.OnKV)
	}
	s.takeHits(r, hits)
	s.run(r, tokens, s.BlocksFor(end), pass)
	r.padded = padded
	return admission{tokens: tokens}
}

func (s *scheduler) setAside(r *request, with *[]*engine.Request) admission {
	if r.inSkipped {
		r.LoseTurn()
	}
	s.dequeue(r)
	*with = append(*with, r.Request)
	return admission{}
}

func (s *scheduler) dequeue(r *request) {
	switch {
	case r.inSkipped:
		r.inSkipped = false
		s.skipped.Remove(r.Request)
	case !r.Unpark():
		s.waiting.Remove(r.Request)
	}
}

// takeHits takes a request out of the queue, and gives it the blocks that it hit.
func (s *scheduler) takeHits(r *request, hits int) {
	s.dequeue(r)
	s.cache.Attach(&r.table, hits)
	r.blocks, r.computed = hits, hits*s.BlockSize
	r.cached = r.computed
}

// run adds a request to the end of the batch.
func (s *scheduler) run(r *request, tokens, blocks int, pass *round) {
	s.admissions++
	r.status, r.admitted = active, s.admissions
	s.running.PushBack(&r.place)
	s.active = append(s.active, r)
	if pass.knowsAdapters {
		s.adapters.Add(r.Adapter)
	}
	r.Admit(r.computed)
	s.allocate(r, tokens, blocks)
}
