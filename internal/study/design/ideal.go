package design

import (
	"time"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/scenario"
)

// RemoveLimits replaces the cluster of s by one replica that has no limits, and whose steps all take the same time.
func RemoveLimits(s *scenario.Scenario, step time.Duration) {
	s.Model = ""
	s.Cluster = scenario.New().Cluster
	pool := study.OnlyPool(s)
	pool.StepTime = scenario.Duration(step)
	pool.Engine.MaxSeqs = 1e6
	pool.Engine.MaxBatchedTokens = 1e8
}

// InstallAlone is Install for one pool of a fleet. If the pool needs a partner, it gets one that never
// holds it up, so that the pool can be sized by itself. An ideal decode pool takes decodeStep for each token.
func (p Pool) InstallAlone(s *scenario.Scenario, decodeStep time.Duration) {
	s.Cluster.Failures = nil
	partner := Pool{Candidate: &Candidate{Config: p.Config}, Replicas: 1}
	switch p.Role {
	case poolrole.Both:
		Fleet{p}.Install(s)
	case poolrole.Prefill:
		partner.Role = poolrole.Decode
		Fleet{p, partner}.Install(s)
		makeIdeal(s, s.Cluster.Pools[poolrole.Decode], decodeStep)
	case poolrole.Decode:
		partner.Role = poolrole.Prefill
		Fleet{partner, p}.Install(s)
		makeIdeal(s, s.Cluster.Pools[poolrole.Prefill], time.Millisecond)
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

// holdEveryAdapter gives an ideal pool more slots than it can use, which take no memory.
func holdEveryAdapter(e *scenario.Engine) {
	e.MaxLoRAs = 100_000
	e.LoRA.BytesPerRank = 1
}
