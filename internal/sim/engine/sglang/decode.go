package sglang

import (
	"cmp"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/latency"
)

// scheduleDecodes gives every running request a token, after retracting those for which there is no memory.
//
// batchIsFull is cleared only here, after the turn's look at the queue. So a seat is filled again no sooner than two steps after it is left.
func (s *scheduler) scheduleDecodes(b *latency.Batch) {
	if s.dropEnded() {
		s.batchIsFull = false
	}
	if s.running.Len() == 0 {
		return
	}
	demand := s.decodeDemand()
	if s.fits(demand) {
		s.decayRatio(1)
	} else {
		s.retract()
		demand = s.decodeDemand()
	}
	if s.running.Len() > 0 {
		s.allocateDecodes(b, demand)
	}
}

// mixInDecodes adds the running requests to a prefill batch. A mixed step retracts nobody, so without memory they sit it out.
func (s *scheduler) mixInDecodes(b *latency.Batch) {
	s.dropEnded()
	if demand := s.decodeDemand(); s.running.Len() > 0 && demand <= s.available() {
		s.allocateDecodes(b, demand)
	}
}

func (s *scheduler) decayRatio(steps int) {
	for ; steps > 0 && s.ratio != s.minRatio; steps-- {
		s.ratio = max(s.ratio-(s.firstRatio-s.minRatio)/ratioDecaySteps, s.minRatio)
	}
}

// pagesToDecode is what a request must hold for its next decode step.
func (s *scheduler) pagesToDecode(r *request) int {
	reach := r.kv + 1 + s.rank.Drafts
	if s.rank.Overlap { // The step is planned before the last one's drafts are known to be rejected.
		reach += r.rejected
	}
	return max(r.pages, s.rank.BlocksFor(reach))
}

// decodeDemand is the new KV, in tokens, that the running requests need for one step.
func (s *scheduler) decodeDemand() int {
	pages := s.rank.Steady.Demand()
	for _, r := range s.active {
		pages += s.pagesToDecode(r) - r.pages
	}
	return pages * s.page
}

// fits evicts what it must for a demand, and reports whether that was enough.
func (s *scheduler) fits(demand int) bool {
	s.makeRoom(demand)
	return demand <= s.free
}

func (s *scheduler) allocateDecodes(b *latency.Batch, demand int) {
	// SGLang evicts as if every request needed a new page.
	s.makeRoom(max(s.running.Len()*s.page, demand))
	s.free -= s.rank.Steady.Demand() * s.page
	s.rank.Steady.Schedule(b)
	for _, r := range s.active {
		s.grow(r, s.pagesToDecode(r))
		r.kv++
		s.rank.AddDecode(b, r.kv, s.rank.Drafts)
		s.current.decodes = append(s.current.decodes, r)
	}
	s.current.decoded = true
}

// retract sends requests back to the queue until the others fit: those with the least output first, and of
// those the longest prompt. Their output's KV is lost. The ratio is then set to what the others have really written.
func (s *scheduler) retract() {
	s.scratch = s.scratch[:0]
	for r := s.running.Front(); r != nil; r = s.running.Front() {
		s.leaveSteady(r)
		s.running.Remove(&r.inRunning)
		s.scratch = append(s.scratch, r)
	}
	slices.SortStableFunc(s.scratch, func(a, b *request) int { return cmp.Or(b.out-a.out, a.input-b.input) })
	s.active = s.active[:0]
	for _, r := range s.scratch {
		s.appendRunning(r)
	}

	// SGLang aborts a last request that does not fit. Here that happens only while loads or
	// hand-offs hold the memory, so the request waits for them.
	for {
		last := len(s.active) - 1
		s.requeue(s.active[last])
		s.active = s.active[:last]
		s.makeRoom(retractHeadroom * last)
		if s.fits(s.decodeDemand()) {
			break
		}
	}

	written, declared := 0, 1
	for _, r := range s.active {
		written += r.out + retractHeadroom
		declared += r.limit
	}
	s.ratio = min(1, float64(written)/float64(declared))
	s.batchIsFull = false
	s.rank.Stall(engine.OnKV)
}

func (s *scheduler) requeue(r *request) {
	s.running.Remove(&r.inRunning)
	s.tree.reveal(r.node)
	r.findable = math.MaxInt
	s.release(r)
	r.status = queued
	r.generated, r.rejected = r.out, 0 // Under overlap, the token of the step before is lost.
	r.Preempt()
	s.queuedTokens += r.input
	if r.handedOff {
		r.enqueue(&s.handoff.swapped)
	} else {
		r.enqueue(&s.waiting)
	}
	if s.observer != nil {
		s.observer.retracted(r)
	}
}
