// Package vllm is vLLM's V1 scheduler, decision for decision.
//
// schedule.go and admit.go are vLLM's schedule(): the running requests get their tokens, and then waiting ones
// are admitted. update.go is its update_from_output(). steady.go moves requests in and out of the engine's steady
// decodes, which is only a shortcut. plain_test.go has the same rules without it, and is the place to start reading.
package vllm

import (
	"cmp"
	"math"

	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/kv"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/release"
	"github.com/loadline/loadline/scenario"
)

// rules are the settings that decide scheduling, with those of the release filled in.
type rules struct {
	release.VLLMRules
	order    engine.Order
	chunking bool
	maxChunk int
	maxLooks int // waiting requests that a step considers while others run
	// preemptsByPriority says that the victim is the least important request, not the one admitted last.
	preemptsByPriority bool
	// eagle says that the drafts come from a head that keeps KV of its own: EAGLE or MTP.
	eagle bool
	// aligns says that chunks must end where a recurrent state can be cached.
	aligns bool
}

var orders = map[string]engine.Order{"fcfs": engine.FCFS, "priority": engine.ByPriority, "shortest-first": engine.ShortestFirst}

// A kind is vLLM with the settings of one pool.
type kind struct {
	rules
	caches kv.Config
	spare  list.Spares[request]
	// Others may pass these in one round of admissions. The slices are scratch space.
	overBudget, awaitingFetch, withoutAdapter []*engine.Request
}

// New returns vLLM's way of scheduling for the replicas of one pool.
func New(replica *latency.Replica, settings *scenario.Engine) engine.Kind {
	method := settings.Speculative.Method
	k := &kind{rules: rules{
		VLLMRules: release.Of(scenario.VLLM, cmp.Or(replica.Version, settings.Version)).VLLM,
		order:     orders[settings.Policy],
		chunking:  settings.ChunkedPrefill,
		aligns:    settings.ChunkedPrefill && replica.Hybrid.Recurrent,
		maxChunk:  cmp.Or(settings.LongPrefillThreshold, math.MaxInt),
		maxLooks:  cmp.Or(settings.Lookahead, math.MaxInt),
		eagle:     settings.Speculative.Tokens > 0 && (method == "eagle" || method == "mtp"),
	}}
	k.preemptsByPriority = cmp.Or(settings.Preemption, settings.Policy) == "priority"
	if settings.ReservePrompt != nil {
		k.ReservePrompt = *settings.ReservePrompt
	}
	k.caches = kv.Config{
		Blocks: replica.KVBlocks / max(1, replica.Ranks), BlockSize: replica.BlockSize,
		PrefixCaching: settings.PrefixCaching, UnhashedFirst: k.UnhashedFirst,
		Checkpoints: kv.Checkpoints{Blocks: replica.Hybrid.CheckpointBlocks, WindowShare: replica.Hybrid.WindowShare},
	}
	return k
}

func (k *kind) NewScheduler(rank *engine.Rank) engine.Scheduler {
	s := &scheduler{kind: k, Limits: rank.Limits, rank: rank, steady: &rank.Steady, adapters: rank.Adapters, cache: kv.NewCache(&k.caches)}
	s.active, s.unseen = s.inline.active[:0], s.inline.unseen[:0]
	s.waiting.Order = k.order
	if k.eagle {
		s.steady.Lookahead = s.Drafts
	}
	s.steady.OnFill = s.cacheSteadyFills
	return s
}

func (k *kind) NewBalancer(ranks []*engine.Rank) engine.Balancer { return &balancer{ranks: ranks} }

// A balancer is vLLM's own balancing over data-parallel ranks. It does not look at their caches.
type balancer struct {
	ranks []*engine.Rank
	next  int // wins a tie
}

// waitingWeight is how many running requests a waiting one counts for.
const waitingWeight = 4

func (b *balancer) Dispatch(arrived *engine.Queue) {
	for r := arrived.Front(); r != nil; r = arrived.Front() {
		best, bestLoad := 0, math.MaxInt
		for i := range b.ranks {
			at := i + b.next
			if at >= len(b.ranks) {
				at -= len(b.ranks)
			}
			if load := waitingWeight*b.ranks[at].Waiting() + b.ranks[at].Running(); load < bestLoad {
				best, bestLoad = at, load
			}
		}
		b.next = (best + 1) % len(b.ranks)
		arrived.Remove(r)
		b.ranks[best].Add(r)
	}
}
