package sglang

import (
	"slices"

	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/latency"
)

// This file has SGLang's rules for LoRA adapters. They were read in its source, and are not covered by the recorded cases.

// adapterPass is what one turn has learnt about the slots.
type adapterPass struct {
	// collected says that the rank's set has the adapters of every request that runs or is being prefilled.
	collected bool
	// onlyParked says that the pass left only requests without a slot, while so many were running.
	onlyParked bool
	running    int
}

// hasSlotFor reports whether a queued request's adapter can run beside those of the running batch and of this turn's prefills.
func (s *scheduler) hasSlotFor(r *request) bool {
	if s.rank.Adapters == nil {
		return true
	}
	s.collectAdapters()
	return s.rank.Adapters.HasRoomFor(r.Request)
}

func (s *scheduler) collectAdapters() {
	if s.adapterPass.collected {
		return
	}
	s.adapterPass.collected = true
	s.rank.Adapters.Clear()
	s.addRunningAdapters()
	s.addPrefillAdapters()
	if s.chunked != nil {
		s.rank.Adapters.Add(s.chunked.adapter)
	}
}

// queued counts the waiting requests, with those that are parked until their adapter has a slot.
func (s *scheduler) queued() int { return s.waiting.Len() + s.rank.Adapters.Parked() }

// nextWithSlot returns the first request from next on that has a slot, or a parked one that comes
// before it and now has one. It parks those that it passes. rest is where the queue goes on.
func (s *scheduler) nextWithSlot(next *engine.Request) (r *request, rest *engine.Request) {
	slots := s.rank.Adapters
	s.collectAdapters()
	for {
		if recalled := slots.Recall(engine.FCFS, next); recalled != nil {
			slots.HasRoomFor(recalled) // Its wait for a slot is over.
			stateOf(recalled).enqueueFirst(&s.waiting)
			return stateOf(recalled), next
		}
		if next == nil {
			s.adapterPass.onlyParked = s.waiting.Len() == 0
			s.adapterPass.running = s.running.Len()
			return nil, nil
		}
		r, next = stateOf(next), s.waiting.Behind(next)
		if slots.HasRoomFor(r.Request) {
			return r, next
		}
		r.dequeue()
		slots.Park(r.Request, engine.FCFS)
	}
}

// recallAll brings back the parked requests, so that the whole queue can be sorted.
func (s *scheduler) recallAll() {
	for _, r := range slices.Backward(s.rank.Adapters.UnparkAll()) {
		stateOf(r).enqueueFirst(&s.waiting)
	}
}

// takeSlot follows the admission of a request for which hasSlotFor found room.
func (s *scheduler) takeSlot(r *request) {
	if s.adapterPass.collected {
		s.rank.Adapters.Add(r.adapter)
	}
}

func (s *scheduler) addRunningAdapters() {
	for r := s.running.Front(); r != nil; r = r.inRunning.Next() {
		s.rank.Adapters.Add(r.adapter)
	}
}

func (s *scheduler) addPrefillAdapters() {
	for _, p := range s.current.prefills {
		s.rank.Adapters.Add(p.adapter)
	}
}

// chargeAdapters counts the running requests only if they decode in this step.
func (s *scheduler) chargeAdapters(b *latency.Batch) {
	s.rank.Adapters.Clear()
	s.addPrefillAdapters()
	if s.current.decoded {
		s.addRunningAdapters()
	}
	s.rank.Adapters.Charge(b)
}

// queueLacksSlots reports whether later turns would pass over the whole queue again, as this one has.
// Under lpm a look at the queue also touches the tree, so it cannot be skipped.
func (s *scheduler) queueLacksSlots() bool {
	return s.adapterPass.onlyParked && s.adapterPass.running == s.running.Len() && !s.lpm
}
