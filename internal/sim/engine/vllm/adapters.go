package vllm

import (
	"math"

	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/latency"
)

// hasSlotFor reports whether a request's adapter is in the batch already, or the batch has room for another.
func (s *scheduler) hasSlotFor(r *request, pass *round) bool {
	s.collectAdapters(pass)
	return s.adapters.HasRoomFor(r.Request)
}

// collectAdapters finds the adapters of the running requests, once in a round. vLLM leaves out one that sits out
// this step, and fails an assertion if its slot is gone when it comes back. Here it keeps its slot.
func (s *scheduler) collectAdapters(pass *round) {
	if pass.knowsAdapters {
		return
	}
	pass.knowsAdapters = true
	s.adapters.Clear()
	for r := s.running.Front(); r != nil; r = r.place.Next() {
		if r.scheduled > 0 || !r.Finished() {
			s.adapters.Add(r.Adapter)
		}
	}
}

// chargeAdapters counts only the requests that have tokens in this step.
func (s *scheduler) chargeAdapters(b *latency.Batch) {
	s.adapters.Clear()
	for r := s.running.Front(); r != nil; r = r.place.Next() {
		if r.status == steady || r.scheduled > 0 {
			s.adapters.Add(r.Adapter)
		}
	}
	s.adapters.Charge(b)
}

// nextLoaded returns the first request whose KV has arrived that this round has not passed over, or nil.
func (s *scheduler) nextLoaded(pass *round) *request {
	if pass.lastLoaded != nil {
		return pass.lastLoaded.place.Next()
	}
	return s.loaded.Front()
}

// keepsSkippedApart reports whether the requests that found no slot go before all that are waiting.
func (s *scheduler) keepsSkippedApart() bool { return s.order == engine.FCFS && s.SkippedQueue }

// parks reports whether the engine's parking gives vLLM's order. It does not where passing
// over a request uses up a look, or where long prompts are put back among those passed over.
func (s *scheduler) parks() bool {
	return s.maxLooks == math.MaxInt && (s.chunking || !s.OvertakeLongPrompts || s.order != engine.FCFS || s.SkippedQueue)
}

// passOver goes on to the request behind r, whose adapter has no slot.
func (s *scheduler) passOver(r *request, pass *round) admission {
	switch {
	case r.status == loaded:
		pass.lastLoaded = r
		pass.passed++
	case s.parks():
		s.dequeue(r)
		s.adapters.Park(r.Request, s.order)
	default:
		return s.setAside(r, &s.withoutAdapter)
	}
	return admission{}
}

// recallParked puts a parked request at the front of the queue, if it is the next that a pass would find a slot for.
func (s *scheduler) recallParked(pass *round) {
	s.collectAdapters(pass)
	next := s.waiting.Front()
	if s.keepsSkippedApart() {
		next = s.skipped.Front()
	}
	if r := s.adapters.Recall(s.order, next); r != nil {
		s.putBack(r)
	}
}

// putBack returns a request that found no slot to the front of its queue.
func (s *scheduler) putBack(r *engine.Request) {
	if s.keepsSkippedApart() {
		s.skipped.PushFront(r)
		s.stateOf(r).inSkipped = true
	} else {
		s.waiting.PushFront(r)
	}
}
