// Package design describes the fleets that an expert would consider, and estimates what each can
// carry from its step times alone. The full search of plan and the frontier both choose from it.
package design

import (
	"cmp"

	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/scenario"
)

// The routers that a search chooses. llm-d has exact plugins for both.
const (
	LeastLoaded = "least-loaded"
	Weighted    = "weighted"
)

// prefixScore follows the cached prefix until a replica has clearly more in flight than the others.
var prefixScore = scenario.Score{Prefix: 1, InFlight: 1}

// A GPU is a GPU of the catalogue at an hourly price. With no name it stands for the
// scenario's own GPU, and with no price for the usual price.
type GPU struct {
	Name       string  `json:"name,omitempty"`
	USDPerHour float64 `json:"usd_per_hour,omitempty"`
}

// A Config is all that a search chooses for the replicas of one pool. A zero field keeps the scenario's value.
type Config struct {
	Role        string
	GPU         GPU
	Layout      latency.Layout
	DraftTokens int // They are proposed by the model's own head.
	// MaxSeqs and MaxTokens are the limits of one data-parallel rank.
	MaxSeqs, MaxTokens int
	APIServers         int
	// RoutesRanks lets the router choose the data-parallel rank that has a prompt cached.
	RoutesRanks bool
	// BalanceRanks makes TensorRT-LLM's data-parallel ranks compute their prompts in the same steps.
	BalanceRanks bool
	Router       string // It is the same for both pools of a fleet.
}

// applyTo writes the configuration into a pool.
func (c *Config) applyTo(pool *scenario.Pool) {
	pool.Role = c.Role
	if c.GPU.Name != "" && c.GPU.Name != pool.GPU {
		pool.GPU = c.GPU.Name
		pool.GPUSpec = scenario.GPUSpec{}
	}
	pool.GPUSpec.USDPerHour = cmp.Or(c.GPU.USDPerHour, pool.GPUSpec.USDPerHour)
	if c.Layout.TP > 0 {
		c.Layout.ApplyTo(pool)
	}
	e := &pool.Engine
	e.MaxSeqs = cmp.Or(c.MaxSeqs, e.MaxSeqs)
	e.MaxBatchedTokens = cmp.Or(c.MaxTokens, e.MaxBatchedTokens)
	e.APIServers = cmp.Or(c.APIServers, e.APIServers)
	e.TRTLLM.Balance = e.TRTLLM.Balance || c.BalanceRanks
	speculate(pool, c.DraftTokens)
}

func speculate(pool *scenario.Pool, draftTokens int) {
	if draftTokens > 0 {
		pool.Engine.Speculative.Tokens = draftTokens
		pool.Engine.Speculative.Method = "mtp"
	}
}

// A Candidate is a configuration that can run, with what is known of it before any simulation.
type Candidate struct {
	Config
	Replica *latency.Replica
	// Estimate is for the speed that the objectives ask for.
	Estimate
	// Technique is the last of the techniques that the configuration needs.
	Technique Technique
	// FollowsCache says that its router sends a session back to the same replica, and followsRanks to the same rank.
	FollowsCache, followsRanks bool
	// tiered says that there is a store of KV below its cache.
	tiered bool
}

// A Technique is something that a fleet may use. Each includes the ones before it.
type Technique int

// The techniques, from the easiest to deploy to the hardest.
const (
	Simple        Technique = iota // Identical replicas in the usual layouts serve whole requests.
	PrefixRouting                  // The router sends a prompt to the replica that has cached it.
	WideLayouts                    // Any tensor, expert, data-parallel or pipeline layout may be used.
	Speculation                    // The model's own head proposes tokens.
	SeparatePools                  // Prefill and decode have their own replicas.
)

// String is the technique's name in JSON.
func (t Technique) String() string {
	return [...]string{"simple", "prefix_routing", "wide_layouts", "speculation", "separate_pools"}[t]
}

// Precedes reports whether the candidate, as a prefill pool, can work with a decode pool.
func (c *Candidate) Precedes(decode *Candidate) bool {
	return (decode.DraftTokens == 0 || c.canLoadHead()) && c.Replica.CanHandOverTo(decode.Replica)
}

// canLoadHead is false for a pipeline of vLLM or SGLang, which do not speculate across stages.
func (c *Candidate) canLoadHead() bool {
	return c.Replica.Machine.PP == 1 || c.Replica.Machine.Engine == scenario.TRTLLM
}
