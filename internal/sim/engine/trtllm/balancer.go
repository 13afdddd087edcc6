package trtllm

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/sim/engine"
)

// A balancer is TensorRT-LLM's attention-DP router. The ranks share one queue, and take from it only what they have seats for.
type balancer struct {
	*Kind
	ranks       []*engine.Rank
	schedulers  []*scheduler
	dispatching []*engine.Request

	// waited and batched count the steps of enable_balance's two waits.
	waited, batched int
	allDecoded      bool // in the last step that was not skipped
}

// NewBalancer returns the router of one replica.
func (k *Kind) NewBalancer(ranks []*engine.Rank) engine.Balancer {
	return &balancer{Kind: k, ranks: ranks}
}

// Dispatch hands out the new requests, and then decides whether prompts may run in this step.
func (b *balancer) Dispatch(arrived *engine.Queue) {
	b.schedulers = b.schedulers[:0]
	for _, rank := range b.ranks {
		s := rank.Scheduler().(*scheduler)
		s.processAborts()
		b.schedulers = append(b.schedulers, s)
	}
	if arrived.Len() > 0 {
		b.dispatch(arrived)
	}
	if b.balance {
		b.alignPrefills()
	}
}

// dispatch gives the longest prompt first to the rank with the fewest prompt tokens, among those below the mean count of requests.
func (b *balancer) dispatch(arrived *engine.Queue) {
	active, busiest := 0, 0
	for _, s := range b.schedulers {
		active += s.active
		busiest = max(busiest, s.active)
	}
	b.dispatching = b.dispatching[:0]
	for seats := b.schedulers[0].seats * len(b.ranks); active < seats && arrived.Len() > 0; active++ {
		r := arrived.Front()
		arrived.Remove(r)
		b.dispatching = append(b.dispatching, r)
	}
	target := max((active+len(b.ranks)-1)/len(b.ranks), busiest)
	slices.SortStableFunc(b.dispatching, func(x, y *engine.Request) int { return y.Input - x.Input })
	for _, r := range b.dispatching {
		var best *scheduler
		for _, s := range b.schedulers {
			if s.active < target && (best == nil || cmp.Or(s.activeTokens-best.activeTokens, s.active-best.active) < 0) {
				best = s
			}
		}
		best.rank.Add(r)
	}
}

// alignPrefills is enable_balance. One rank's prefill slows all, so while every rank decodes, prompts
// are held until each rank has one, or until a timeout. Then they are held a little longer, to collect others.
func (b *balancer) alignPrefills() {
	allHaveContext, allDecode, skipped := true, true, 0
	for _, s := range b.schedulers {
		s.holdContexts = s.hasContext()
		allHaveContext = allHaveContext && s.holdContexts
		allDecode = allDecode && (s.decoding() > 0 || s.active == 0) // An empty rank decodes a dummy request.
		skipped = max(skipped, s.skipped)
		s.skipped = 0
	}
	// TensorRT-LLM counts the steps without any prompt too, so its timeout comes round at a fixed pace.
	if b.allDecoded {
		b.waited = (b.waited + skipped) % max(1, b.timeoutSteps)
	}
	b.allDecoded = allDecode

	hold := false
	switch {
	case !allHaveContext:
		b.waited++
		hold = allDecode && b.waited < b.timeoutSteps
	case allDecode:
		b.batched = (b.batched + 1) % (b.batchingWaitSteps + 1)
		hold = b.batched > 0
	}
	if allHaveContext || !hold {
		b.waited = 0
	}
	for _, s := range b.schedulers {
		s.holdContexts = s.holdContexts && hold
	}
}
