// Package trtllm is the scheduler of TensorRT-LLM's PyTorch backend. Its rules were read in that engine's source.
// They have not been checked against recorded steps.
//
// A step has two stages. The capacity scheduler decides which requests have KV: under guaranteed_no_evict,
// only those whose prompt and whole declared output can be reserved. The micro-batch scheduler then shares out
// max_num_tokens, to the decodes first and to the prompts ("context requests") after them, all in one batch.
//
// Start with Schedule in scheduler.go. capacity.go is the first stage, context.go the second, and balancer.go
// dispatches requests to data-parallel ranks.
package trtllm

import (
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/kv"
	"github.com/loadline/loadline/scenario"
)

// A policy is a capacity_scheduler_policy.
type policy uint8

const (
	guaranteedNoEvict policy = iota
	maxUtilization
	staticBatch
)

var policies = map[string]policy{"guaranteed_no_evict": guaranteedNoEvict, "max_utilization": maxUtilization, "static_batch": staticBatch}

// A Kind holds TensorRT-LLM's settings for one pool.
type Kind struct {
	policy   policy
	chunking bool
	// decodeOnly says that the pool gets its prompts computed elsewhere, so that their length is no matter for its token budget.
	decodeOnly bool

	balance                         bool
	timeoutSteps, batchingWaitSteps int

	caches kv.Config
	spare  list.Spares[request]
}

// New returns TensorRT-LLM for a pool, which may be one that only decodes.
func New(settings *scenario.Engine, decodeOnly bool) *Kind {
	own := &settings.TRTLLM
	return &Kind{
		policy: policies[own.Policy], chunking: settings.Chunks(), decodeOnly: decodeOnly,
		balance: own.Balance, timeoutSteps: own.TimeoutSteps, batchingWaitSteps: own.BatchingWaitSteps,
		caches: kv.Config{PrefixCaching: settings.PrefixCaching, UnhashedFirst: true},
	}
}

// NewScheduler returns a scheduler with no requests and an empty cache.
func (k *Kind) NewScheduler(rank *engine.Rank) engine.Scheduler {
	k.caches.Blocks, k.caches.BlockSize = rank.Blocks, rank.BlockSize
	if rank.Hybrid.Recurrent { // It saves no recurrent states by default.
		k.caches.PrefixCaching = false
	}
	// Every running request must have room in the token budget for its decode.
	seats := min(rank.MaxSeqs, max(1, rank.MaxBatchedTokens/(1+rank.Drafts)))
	return &scheduler{Kind: k, rank: rank, seats: seats, cache: kv.NewCache(&k.caches)}
}
