package sglang

import (
	"math"

	"github.com/loadline/loadline/internal/sim/engine"
)

// This file is the fast path. A request that has decoded once joins the rank's steady decodes, and no step
// touches it until it finishes, is aborted, or a retraction looks at all. Without this file the rules are the same.

// joinSteady follows a step. The only result of a newcomer that may still be unread is one that adds to its output.
func (s *scheduler) joinSteady(b *batch) {
	joined := false
	for _, r := range b.decodes {
		if r.status == admitted && r.generated == r.Output {
			r.steady = s.rank.Steady.Join(r.Request, engine.Membership{Order: r.order, Until: r.Limit, Blocks: r.pages, Rejected: r.rejected})
			joined = joined || r.steady
		}
	}
	if joined {
		b.decodes = withoutSteady(b.decodes)
		s.active = withoutSteady(s.active)
	}
}

func withoutSteady(requests []*request) []*request {
	kept := requests[:0]
	for _, r := range requests {
		if !r.steady {
			kept = append(kept, r)
		}
	}
	return kept
}

// resume brings a request that has left the steady decodes up to date, as if all its results had been read.
func (s *scheduler) resume(d engine.Departure) *request {
	r := stateOf(d.Request)
	r.steady = false
	r.generated, r.out = r.Output, r.Output
	r.kv = r.total() - 1
	r.pages = d.Blocks
	if d.LastTokens > 0 {
		r.lastTokens = d.LastTokens
		r.rejected = 1 + s.rank.Drafts - d.LastTokens
	}
	s.active = insertInOrder(s.active, r)
	return r
}

// leaveSteady takes a request out of the steady decodes, if it is one, while a turn is being planned.
func (s *scheduler) leaveSteady(r *request) {
	if !r.steady {
		return
	}
	s.resume(s.rank.Steady.Leave(r.Request))
	if s.steadyUnread() {
		r.out -= r.lastTokens
		s.previous.decodes = insertInOrder(s.previous.decodes, r)
	}
}

// steadyUnread reports, while a turn is being planned, whether the last tokens of the steady decodes are still unread.
func (s *scheduler) steadyUnread() bool { return s.rank.Overlap && s.previous.decoded }

// processedOutput is a request's out, whether or not it is steady.
func (s *scheduler) processedOutput(r *request) int {
	if !r.steady {
		return r.out
	}
	output, lastTokens := s.rank.Steady.Progress(r.Request)
	switch {
	case !s.steadyUnread():
		return output
	case lastTokens == 0:
		return output - r.lastTokens
	}
	return output - lastTokens
}

// runningOutputLeft sums the output that the running requests have declared and not yet written.
func (s *scheduler) runningOutputLeft() int {
	tokens := 0
	for r := s.running.Front(); r != nil; r = r.inRunning.Next() {
		tokens += min(r.limit-s.processedOutput(r), maxReservedOutput)
	}
	return tokens
}

// SteadySteps counts the further steps in which nobody would be admitted, and nothing evicted.
func (s *scheduler) SteadySteps() int {
	settled := !s.changed && len(s.active) == 0 && s.chunked == nil && s.loaded.Len() == 0 && (s.batchIsFull || s.queued() == 0 || s.queueLacksSlots())
	if !settled || !s.current.onlySteady() || s.rank.Overlap && !s.previous.onlySteady() {
		return 0
	}
	pages := s.rank.FullBlocks(s.free)
	if s.tree.evictable > 0 {
		pages -= s.running.Len()
	}
	steps := s.rank.Steady.StepsWithin(max(pages, 0))
	if s.inbox.Len() > 0 {
		return min(steps, s.recvInterval-1-s.sincePoll)
	}
	return steps
}

// QuietSteps is all of them, since a step that evicts is never skipped.
func (s *scheduler) QuietSteps() int { return math.MaxInt }

// Skipped does what so many decode turns would have done.
func (s *scheduler) Skipped(steps, pages int) {
	s.free -= pages * s.page
	s.sincePoll = (s.sincePoll + steps) % s.recvInterval
	s.decayRatio(steps)
}
