package sglang

import "math"

// roundUp and roundDown round a number of tokens to whole pages.
func (s *scheduler) roundUp(tokens int) int   { return s.roundDown(tokens + s.page - 1) }
func (s *scheduler) roundDown(tokens int) int { return s.rank.FullBlocks(tokens) * s.page }

// available counts the tokens that are free or could be evicted.
func (s *scheduler) available() int { return s.free + s.tree.evictable*s.page }

// stateTokens is what a request holds besides the KV of its tokens, such as a Mamba state.
func (s *scheduler) stateTokens() int { return s.rank.StateBlocks * s.page }

// match looks up the first tokens of a request's text. It returns the last node of the hit and its length.
func (s *scheduler) match(r *request, tokens int) (*node, int) {
	if len(r.text) == 0 || r.findable == 0 {
		return s.tree.root, 0
	}
	n := s.tree.match(r.text, int32(s.rank.FullBlocks(tokens)))
	return n, int(n.to) * s.page
}

// findablePages counts the first pages of a new request's text that a match may have to find. Those from its first private segment
// on are its own. It looks for them again only after a retraction, a retry of its hand-off, or to save a recurrent state.
func (s *scheduler) findablePages(r *request) int {
	if r.PrefillOnly || s.rank.Hybrid.Recurrent {
		return math.MaxInt
	}
	tokens := 0
	for _, segment := range r.Call().Prompt {
		if segment.Private && segment.Len > 0 {
			return s.rank.FullBlocks(tokens)
		}
		tokens += int(segment.Len)
	}
	if r.Call().Reply.Private {
		return s.rank.FullBlocks(tokens)
	}
	return math.MaxInt
}

// attach gives a request that leaves the queue a slot, and the hit whose node the caller has locked.
func (s *scheduler) attach(r *request, n *node, hit int) {
	r.dequeue()
	r.node = n
	r.kv, r.shared = hit, hit
	r.pages = s.rank.FullBlocks(hit)
	s.queuedTokens -= r.input
	s.slots++
}

// store puts a request's first tokens in the tree. It frees its own copies of those that were there already.
func (s *scheduler) store(r *request, tokens int) {
	if len(r.text) == 0 {
		return
	}
	n, known := r.node, r.shared
	if int(n.to) >= r.findable {
		s.tree.touch(n)
	} else {
		n, known = s.match(r, tokens)
	}
	s.free += known - r.shared
	r.shared = s.roundDown(tokens)
	if known < r.shared {
		n = s.tree.addLeaf(n, r.text, int32(s.rank.FullBlocks(tokens)), int(n.to) >= r.findable)
	}
	s.tree.lock(n)
	s.tree.unlock(r.node)
	r.node = n
	if s.rank.Hybrid.Recurrent {
		s.saveStates(r, tokens)
	}
}

// release frees a request's private pages and its slot, and unlocks its text in the tree.
func (s *scheduler) release(r *request) {
	s.free += r.pages*s.page - r.shared
	s.tree.abandon(r.node)
	r.node, r.pages = nil, 0
	r.kv, r.shared = 0, 0
	s.slots--
}

// makeRoom evicts whole leaves until so many tokens are free, or nothing is left to evict.
func (s *scheduler) makeRoom(tokens int) {
	for s.free < tokens && s.tree.evictable > 0 {
		s.free += s.tree.evictOldest() * s.page
	}
}

// grow takes free pages until the request holds so many.
func (s *scheduler) grow(r *request, pages int) {
	if pages > r.pages {
		s.free -= (pages - r.pages) * s.page
		r.pages = pages
	}
}
