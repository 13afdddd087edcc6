package design

import (
	"slices"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/scenario"
)

// A PoolDescription is a pool of a fleet as an answer shows it.
type PoolDescription struct {
	Name     string `json:"name"`
	Role     string `json:"role"`
	Engine   string `json:"engine"`
	GPU      string `json:"gpu"`
	Replicas int    `json:"replicas"`
	GPUs     int    `json:"gpus"`

	TP             int  `json:"tp"`
	PP             int  `json:"pp"`
	DP             int  `json:"dp"`
	ExpertParallel bool `json:"expert_parallel,omitempty"`
	// The limits are those of one data-parallel rank.
	MaxNumSeqs          int `json:"max_num_seqs"`
	MaxNumBatchedTokens int `json:"max_num_batched_tokens"`
	SpeculativeTokens   int `json:"speculative_tokens,omitempty"`
}

// Describe lists the pools of a valid scenario, with the prefill pools first, and resolves their replicas.
func Describe(s *scenario.Scenario) (pools []PoolDescription, replicas map[string]*latency.Replica, err error) {
	replicas = map[string]*latency.Replica{}
	for _, name := range PoolNames(s) {
		pool := s.Cluster.Pools[name]
		r, err := latency.Resolve(s, pool)
		if err != nil {
			return nil, nil, err
		}
		replicas[name] = r
		d := PoolDescription{
			Name: name, Role: pool.Role, Engine: pool.Engine.Kind, GPU: r.GPU, Replicas: pool.Replicas, GPUs: pool.Replicas * r.GPUs,
			TP: pool.TP, PP: pool.PP, DP: pool.DP, ExpertParallel: pool.ExpertParallel,
			MaxNumSeqs: r.MaxSeqs, MaxNumBatchedTokens: r.MaxBatchedTokens, SpeculativeTokens: pool.Engine.Speculative.Tokens,
		}
		if m := r.Machine; m != nil {
			d.MaxNumSeqs, d.MaxNumBatchedTokens = m.MaxSeqs, m.TokenBudget
		}
		if pool.Role == poolrole.Prefill {
			pools = slices.Insert(pools, 0, d)
		} else {
			pools = append(pools, d)
		}
	}
	return pools, replicas, nil
}
