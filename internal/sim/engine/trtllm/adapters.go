package trtllm

import "github.com/loadline/loadline/internal/sim/latency"

// collectAdapters finds the adapters of all the requests that have a seat, whose pages the capacity scheduler counts as claimed.
func (s *scheduler) collectAdapters() {
	slots := s.rank.Adapters
	slots.Clear()
	for r := s.running.Front(); r != nil; r = r.inRunning.Next() {
		slots.Add(r.Adapter)
	}
}

// chargeAdapters counts only the requests that have tokens in this step.
func (s *scheduler) chargeAdapters(b *latency.Batch) {
	slots := s.rank.Adapters
	slots.Clear()
	for r := s.running.Front(); r != nil; r = r.inRunning.Next() {
		if r.status == generating || r.status == context && r.tokens > 0 || r.status == finished && r.Limit < r.MaxOutput {
			slots.Add(r.Adapter)
		}
	}
	slots.Charge(b)
}
