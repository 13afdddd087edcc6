package sglang

import (
	"slices"

	"github.com/loadline/loadline/internal/sim/engine"
)

// A balancer is SGLang's data-parallel controller. It dispatches each request as it comes, and never looks at the caches.
type balancer struct {
	*Kind
	ranks []*engine.Rank
	next  int // for round robin
}

// NewBalancer returns the controller of one replica.
func (k *Kind) NewBalancer(ranks []*engine.Rank) engine.Balancer {
	return &balancer{Kind: k, ranks: ranks}
}

func schedulerOf(rank *engine.Rank) *scheduler { return rank.Scheduler().(*scheduler) }

// Dispatch empties the queue.
func (b *balancer) Dispatch(arrived *engine.Queue) {
	for r := arrived.Front(); r != nil; r = arrived.Front() {
		arrived.Remove(r)
		b.choose().Add(r)
	}
	if b.ranks[0].Drafts > 0 {
		b.separatePrefills()
	}
}

func (b *balancer) choose() *engine.Rank {
	if b.loadBalance == "round_robin" {
		rank := b.ranks[b.next]
		b.next = (b.next + 1) % len(b.ranks)
		return rank
	}
	return slices.MinFunc(b.ranks, func(x, y *engine.Rank) int { return b.load(schedulerOf(x)) - b.load(schedulerOf(y)) })
}

func (b *balancer) load(s *scheduler) int {
	if b.loadBalance == "total_tokens" {
		return s.rank.Blocks*s.page - s.available() + s.queuedTokens
	}
	return s.held.Len()
}

// separatePrefills keeps ranks from decoding while another prefills, which SGLang cannot do under speculation.
func (b *balancer) separatePrefills() {
	anyPrefills := false
	for _, rank := range b.ranks {
		s := schedulerOf(rank)
		s.prepare()
		anyPrefills = anyPrefills || len(s.current.prefills) > 0
	}
	for _, rank := range b.ranks {
		schedulerOf(rank).yieldToPrefill = anyPrefills
	}
}
