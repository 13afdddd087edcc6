package vllm

import (
	"slices"

	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/latency"
)

// hasSlotFor reports whether a request's adapter is in the batch already, or the batch has room for another.
func (s *scheduler) hasSlotFor(r *request, pass *round) bool {
	if !pass.knowsAdapters {
		pass.knowsAdapters = true
		s.collectAdapters()
	}
	return s.adapters.HasRoomFor(r.Request)
}

// collectAdapters finds the adapters of the running requests. vLLM leaves out one that sits out this step, and
// fails an assertion if its slot is gone when it comes back. Here it keeps its slot.
func (s *scheduler) collectAdapters() {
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

// nextSkipped is nextLoaded for the requests that found no slot in an earlier step. vLLM takes
// out those that still find none and puts them back in the same order, so here they stay in place.
func (s *scheduler) nextSkipped(pass *round) *engine.Request {
	if pass.lastSkipped != nil {
		return s.skipped.Behind(pass.lastSkipped)
	}
	return s.skipped.Front()
}

// passOver goes on to the request behind r, whose adapter has no slot.
func (s *scheduler) passOver(r *request, pass *round) admission {
	switch {
	case r.status == loaded:
		pass.lastLoaded = r
	case r.inSkipped:
		pass.lastSkipped = r.Request
	default:
		return s.setAside(r, &s.withoutAdapter)
	}
	pass.passed++
	return admission{}
}

// requeueWithoutAdapter puts back the waiting requests that this round has passed over.
func (s *scheduler) requeueWithoutAdapter() {
	if s.order == engine.FCFS && s.SkippedQueue {
		for _, r := range s.withoutAdapter {
			s.skipped.PushBack(r)
			s.stateOf(r).inSkipped = true
		}
	} else {
		for _, r := range slices.Backward(s.withoutAdapter) {
			s.waiting.PushFront(r)
		}
	}
	s.withoutAdapter = s.withoutAdapter[:0]
}
