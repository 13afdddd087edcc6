package sglang

import "github.com/loadline/loadline/internal/sim/latency"

// This file has SGLang's rules for LoRA adapters. They were read in its source, and are not covered by the recorded cases.

// adapterLook is what one turn has learnt about the slots.
type adapterLook struct {
	// collected says that the rank's set has the adapters of every request that runs or is being prefilled.
	collected bool
	// passedOver counts the waiting requests that found no slot, while so many were running.
	passedOver, running int
}

// hasSlotFor reports whether a queued request's adapter can run beside those of the running batch and of this turn's prefills.
func (s *scheduler) hasSlotFor(r *request) bool {
	slots := s.rank.Adapters
	if slots == nil {
		return true
	}
	if !s.look.collected {
		s.look.collected = true
		slots.Clear()
		s.addRunningAdapters()
		s.addPrefillAdapters()
		if s.chunked != nil {
			slots.Add(s.chunked.adapter)
		}
	}
	return slots.HasRoomFor(r.Request)
}

// takeSlot follows the admission of a request for which hasSlotFor found room.
func (s *scheduler) takeSlot(r *request) {
	if s.look.collected {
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
	return s.look.passedOver == s.waiting.Len() && s.look.running == s.running.Len() && !s.lpm
}
