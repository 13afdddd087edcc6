// Package design describes the fleets that an expert would consider, and estimates what each can
// carry from its step times alone. The full search of plan and the frontier both choose from it.
package design

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/tiers"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/scenario"
)

// The roles of a pool.
const (
	Both    = "both"
	Prefill = "prefill"
	Decode  = "decode"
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

// A Pool is a number of replicas of one candidate.
type Pool struct {
	*Candidate
	Replicas int
}

// GPUs counts the pool's GPUs.
func (p Pool) GPUs() int { return p.Replicas * p.Replica.GPUs }

// A Fleet is either one pool that serves whole requests, or a prefill pool followed by a decode pool.
type Fleet []Pool

// GPUs counts the GPUs of all pools.
func (f Fleet) GPUs() (gpus int) {
	for _, p := range f {
		gpus += p.GPUs()
	}
	return gpus
}

// Replicas counts the replicas of all pools.
func (f Fleet) Replicas() (replicas int) {
	for _, p := range f {
		replicas += p.Replicas
	}
	return replicas
}

// Last is the pool that decodes.
func (f Fleet) Last() Pool { return f[len(f)-1] }

// With returns a copy in which pool i has another number of replicas.
func (f Fleet) With(i, replicas int) Fleet {
	f = slices.Clone(f)
	f[i].Replicas = replicas
	return f
}

// Key is equal for fleets that would be simulated alike.
func (f Fleet) Key() string {
	var key strings.Builder
	for _, p := range f {
		fmt.Fprintf(&key, "%d %v;", p.Replicas, p.Config)
	}
	return key.String()
}

// PoolName is the name that pool i has when the fleet is installed in s.
func (f Fleet) PoolName(s *scenario.Scenario, i int) string {
	if len(f) == 1 {
		return PoolNames(s)[0]
	}
	return f[i].Role
}

// Install replaces the only pool of s by the fleet's pools, which inherit all that their configurations leave open.
func (f Fleet) Install(s *scenario.Scenario) {
	c, template := &s.Cluster, study.OnlyPool(s)
	pools := map[string]*scenario.Pool{}
	for i, p := range f {
		pool := schema.Clone(template)
		p.applyTo(pool)
		pool.Replicas = p.Replicas
		if p.RoutesRanks {
			c.RankRouting = "prefix"
		}
		// The decode replicas need the KV of the speculative head too, so the prefill replicas must load it.
		speculate(pool, f.Last().DraftTokens)
		pools[f.PoolName(s, i)] = pool
	}
	c.Pools = pools
	c.Router.Policy = cmp.Or(f.Last().Router, c.Router.Policy)
	if f.Last().Router == Weighted {
		c.Router.Score = prefixScore
		c.Router.Cache.View = "estimated"
	}
	if len(f) == 1 {
		return
	}
	for _, tier := range c.Tiers {
		tier.Pools = nil
	}
	for i := range c.Failures {
		c.Failures[i].Pool = Decode
	}
}

// USDPerHour is the price of the fleet's GPUs, and of the tiers that the template gives its replicas.
func (f Fleet) USDPerHour(template *scenario.Scenario) (usd float64) {
	const exactDigits = 9
	for _, p := range f {
		usd += float64(p.Replicas) * p.Replica.USDPerHour
	}
	if len(template.Cluster.Tiers) > 0 {
		usd += tiers.USDPerHour(&template.Cluster, map[string]float64{PoolNames(template)[0]: float64(f.Replicas())})
	}
	return study.Rounded(usd, exactDigits)
}

// InstallAlone is Install for one pool of a fleet. If the pool needs a partner, it gets one that never
// holds it up, so that the pool can be sized by itself. An ideal decode pool takes decodeStep for each token.
func (p Pool) InstallAlone(s *scenario.Scenario, decodeStep time.Duration) {
	s.Cluster.Failures = nil
	partner := Pool{Candidate: &Candidate{Config: p.Config}, Replicas: 1}
	switch p.Role {
	case Both:
		Fleet{p}.Install(s)
	case Prefill:
		partner.Role = Decode
		Fleet{p, partner}.Install(s)
		makeIdeal(s, s.Cluster.Pools[Decode], decodeStep)
	case Decode:
		partner.Role = Prefill
		Fleet{partner, p}.Install(s)
		makeIdeal(s, s.Cluster.Pools[Prefill], time.Millisecond)
		s.Cluster.Transfer.Link = "transfer"
	}
}

// makeIdeal gives a pool one replica that has no limits, and whose steps all take the same time.
func makeIdeal(s *scenario.Scenario, pool *scenario.Pool, step time.Duration) {
	const ampleMemory = 64 << 40
	ideal := scenario.Default[scenario.Pool]()
	ideal.Role = pool.Role
	ideal.GPU = pool.GPU
	ideal.GPUSpec = pool.GPUSpec
	ideal.GPUSpec.Memory = ampleMemory
	ideal.WeightDtype = pool.WeightDtype
	ideal.KVDtype = pool.KVDtype
	ideal.StepTime = scenario.Duration(step)
	ideal.Engine.MaxSeqs = 1e6
	ideal.Engine.MaxBatchedTokens = 1e7
	ideal.Engine.MaxModelLen = pool.Engine.MaxModelLen
	ideal.Engine.PrefixCaching = pool.Engine.PrefixCaching
	if len(s.Adapters) > 0 {
		holdEveryAdapter(&ideal.Engine)
	}
	*pool = *ideal
}
