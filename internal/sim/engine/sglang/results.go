package sglang

import "github.com/loadline/loadline/internal/sim/engine"

// Update ends a step. Clients get its tokens now. Under overlap the scheduler reads them a step later, so
// what it processes here is the step before, and a request that ended there has had one wasted decode.
func (s *scheduler) Update(due []engine.Departure) {
	b := s.current
	for _, d := range due {
		r := s.resume(d)
		r.kv++
		b.decodes = insertInOrder(b.decodes, r)
	}
	if s.rank.Overlap {
		s.processResults(s.previous)
	}
	for _, p := range b.prefills {
		s.endPrefill(p)
	}
	for _, r := range b.decodes {
		s.endDecode(r)
	}
	if !s.rank.Overlap {
		s.processResults(b)
	}
	s.joinSteady(b)
}

func (s *scheduler) endPrefill(p prefill) {
	p.Computed(p.tokens)
	switch {
	case p.middle:
	case p.PrefillOnly && p.Call() != nil:
		p.StorePrompt()
		s.store(p.request, p.kv)
		p.status = pinned
		p.Pin()
	default:
		s.generate(p.request, 1)
	}
}

func (s *scheduler) endDecode(r *request) {
	if r.status == ended {
		return
	}
	accepted := 0
	if drafts := s.rank.Drafts; drafts > 0 {
		accepted = r.Accept(drafts)
		r.rejected = drafts - accepted
	}
	tokens := min(1+accepted, r.Limit-r.generated)
	r.kv += tokens - 1
	s.generate(r, tokens)
}

// generate sends new tokens to the client, unless it already got them before a retraction.
func (s *scheduler) generate(r *request, tokens int) {
	if r.generated == 0 {
		r.StorePrompt()
	}
	r.generated += tokens
	r.lastTokens = tokens
	if r.generated > r.Output {
		r.Emit(r.generated - r.Output)
	}
}

// processResults reads the tokens of a batch, in its order. It passes over requests that have since ended or been retracted.
func (s *scheduler) processResults(b *batch) {
	for _, p := range b.prefills {
		if p.status != admitted || p.middle {
			continue
		}
		prefilled := p.total()
		if !s.processResult(p.request) {
			s.store(p.request, prefilled)
		}
	}
	for _, r := range b.decodes {
		if r.status == admitted {
			s.processResult(r)
		}
	}
}

// processResult reports whether the request has ended. Its output enters the cache only then.
func (s *scheduler) processResult(r *request) bool {
	r.out = r.generated
	if !r.aborting && r.out < r.Limit {
		return false
	}
	if !r.aborting {
		r.StoreReply()
	}
	s.store(r, r.kv)
	s.release(r)
	s.end(r)
	return true
}
