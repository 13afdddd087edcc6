package trtllm

import "github.com/loadline/loadline/internal/sim/engine"

// blocksToComplete is what the capacity scheduler sets aside for a request: all that it
// could come to hold by its declared cap, or under max_utilization only what it has so far.
func (s *scheduler) blocksToComplete(r *request) int {
	if s.policy == maxUtilization || r.PrefillOnly {
		return s.rank.BlocksFor(r.total())
	}
	return min(s.rank.BlocksFor(r.Input+r.MaxOutput+2*s.rank.Drafts), s.rank.Blocks)
}

// lookup counts a request's cached blocks. Its last token is always computed, to get the next.
func (s *scheduler) lookup(r *request) int {
	return s.cache.Lookup(&r.table, s.rank.FullBlocks(r.total()-1))
}

// fits reports whether a waiting request can have its blocks, beside those reserved for others.
func (s *scheduler) fits(r *request, hits int) bool {
	return s.cache.Fits(&r.table, hits, s.blocksToComplete(r)+s.reserved)
}

// allocate takes a request out of the queue, and gives it a seat and the blocks of its whole text.
func (s *scheduler) allocate(r *request, hits int) {
	s.waiting.Remove(r.Request)
	s.admissions++
	r.order = s.admissions
	s.running.PushBack(&r.inRunning)
	if slots := s.rank.Adapters; slots != nil {
		slots.Add(r.Adapter)
	}

	s.cache.Attach(&r.table, hits)
	r.blocks, r.computed = hits, hits*s.rank.BlockSize
	if s.policy != maxUtilization {
		s.reserved += s.blocksToComplete(r) - hits
	}
	s.grow(r, s.rank.BlocksFor(r.total()))
}

func (s *scheduler) grow(r *request, blocks int) {
	s.takeBlocks(blocks - r.blocks)
	r.blocks = blocks
}

func (s *scheduler) takeBlocks(blocks int) {
	s.cache.Take(blocks)
	if s.policy != maxUtilization {
		s.reserved -= blocks
	}
}

// leaveRunning gives up a request's seat, and what is left of its reservation.
func (s *scheduler) leaveRunning(r *request) {
	s.running.Remove(&r.inRunning)
	if s.policy != maxUtilization {
		s.reserved -= s.blocksToComplete(r) - r.blocks
	}
}

// pauseUntilDecodesFit is max_utilization's preemption. It pauses the latest requests, which later
// compute again what the cache has lost of their text. It reports whether it paused any.
func (s *scheduler) pauseUntilDecodesFit() (paused bool) {
	if s.policy != maxUtilization {
		return false
	}
	for victim := s.running.Back(); s.decodeDemand() > s.cache.Free(); {
		r := victim
		victim = r.inRunning.Prev()
		if r.status == context || r.status == generating {
			s.pause(r)
			paused = true
		}
	}
	return paused
}

func (s *scheduler) decodeDemand() int {
	blocks := s.rank.Steady.Demand()
	for _, r := range s.decodes {
		blocks += s.blocksToDecode(r) - r.blocks
	}
	return blocks
}

func (s *scheduler) pause(r *request) {
	s.unschedule(r)
	s.leaveRunning(r)
	s.cache.Suspend(&r.table, r.blocks, s.rank.FullBlocks(r.computed))
	r.status, r.rejected = waiting, 0
	r.blocks, r.computed = 0, 0
	r.Preempt()
	s.waiting.PushFront(r.Request)
}

// Loaded lets a request whose KV has arrived take part in the next step.
func (s *scheduler) Loaded(arrived *engine.Request) {
	r := stateOf(arrived)
	r.status, r.computed = loaded, r.tokens
	r.tokens = 0
	s.cache.Register(&r.table, s.rank.FullBlocks(r.computed))
	s.contexts = insertInOrder(s.contexts, r)
	s.settled = false
}
