package design

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/sim/tiers"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/scenario"
)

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
		c.Failures[i].Pool = poolrole.Decode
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
	return sigfig.Round(usd, exactDigits)
}
