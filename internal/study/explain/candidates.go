package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A candidateList gathers the changes worth trying.
type candidateList []Remedy

// add takes a title with a place for the value, unless it needs none.
func (m *candidateList) add(title, path string, value any) *Remedy {
	*m = append(*m, Remedy{
		Title: strings.Replace(title, "%v", fmt.Sprint(value), 1),
		Set:   []string{fmt.Sprintf("%s=%v", path, value)},
	})
	return &(*m)[len(*m)-1]
}

func (r *Remedy) applyTo(s *scenario.Scenario) (*scenario.Scenario, error) {
	changed := s.Clone()
	for _, set := range r.Set {
		cut := strings.LastIndex(set, "=") // a pool's name may hold one, and no value here does
		if err := changed.Set(set[:cut], set[cut+1:]); err != nil {
			return nil, err
		}
	}
	return changed, nil
}

func candidates(s *scenario.Scenario, summary *result.Summary, t figure) ([]Remedy, error) {
	var m candidateList
	c, replicas := &s.Cluster, 0
	splitsPrefill, hasRanks := false, false
	for _, name := range slices.Sorted(maps.Keys(c.Pools)) {
		pool := c.Pools[name]
		replica, err := latency.Resolve(s, pool)
		if err != nil {
			return nil, err
		}
		path, title := "cluster.", ""
		if len(c.Pools) > 1 {
			path, title = schema.Join("cluster.pools", name)+".", name+": "
		}
		m.addEngine(path+"engine.", title, pool, replica, t)
		m.addAdapters(path+"engine.", title, pool, replica.LoRA, summary.Cluster.Pools[name].Adapters)
		m.addHardware(path, title, pool)
		replicas += pool.Replicas
		hasRanks = hasRanks || pool.DP > 1
		splitsPrefill = splitsPrefill || pool.Role == poolrole.Prefill
	}
	if replicas > 1 {
		m.addRouters(&c.Router)
		m.addAdapterRouter(s)
	}
	if hasRanks && c.RankRouting != "prefix" {
		m.add("ranks chosen by cached prefix", "cluster.rank_routing", "prefix")
	}
	if splitsPrefill {
		m.add("a hand-off link of %v", "cluster.transfer.bandwidth", 4*c.Transfer.Bandwidth).proves = SlowHandOff
	}
	m.addAPIServers(c, summary.Cluster.Pools)
	m.addTiers(c)
	return m, nil
}

func (m *candidateList) addEngine(path, title string, pool *scenario.Pool, replica *latency.Replica, t figure) {
	seqs, budget := replica.MaxSeqs/pool.DP, replica.MaxBatchedTokens/(pool.DP*pool.PP) // The options are for one rank.
	m.add(title+"max_num_seqs %v", path+"max_num_seqs", min(4*seqs, max(seqs, budget)))
	if t.latency == metrics.TPOT || t.latency == metrics.ITL {
		m.add(title+"max_num_seqs %v", path+"max_num_seqs", max(1, seqs/4))
	}
	m.add(title+"max_num_batched_tokens %v", path+"max_num_batched_tokens", 2*budget)
	m.add(title+"max_num_batched_tokens %v", path+"max_num_batched_tokens", max(seqs, budget/4))
	m.addSchedulerSettings(path, title, pool, budget)
	if !pool.Engine.PrefixCaching {
		m.add(title+"prefix caching on", path+"enable_prefix_caching", true)
	}
	if pool.Engine.KVBlocks > 0 {
		m.add(title+"kv_blocks %v, if memory allows", path+"kv_blocks", 2*pool.Engine.KVBlocks)
	}
}

func (m *candidateList) addHardware(path, title string, pool *scenario.Pool) {
	if pool.StepTime == 0 {
		m.add(title+"tp %v", path+"tp", 2*pool.TP)
		if pool.KVDtype != "fp8" {
			m.add(title+"an FP8 KV cache", path+"kv_dtype", "fp8")
		}
	}
	if pool.Scaling != nil {
		m.add(title+"scaling up to %v replicas", path+"scaling.max", 2*pool.Scaling.Max)
		m.add(title+"never fewer than %v replicas", path+"scaling.min", min(pool.Scaling.Max, max(1, 2*pool.Scaling.Min)))
		return
	}
	n := pool.Replicas
	for _, count := range slices.Compact([]int{n + 1, n + (n+3)/4, 2 * n}) {
		m.add(title+"%v replicas", path+"replicas", count)
	}
}

func (m *candidateList) addRouters(router *scenario.Router) {
	plain := scenario.Default[scenario.Router]()
	for _, policy := range []string{"least-loaded", "balanced", "weighted"} {
		plain.Policy = policy
		if *plain != *router {
			// The router is replaced whole, so that stale views and old weights go too.
			remedy := m.add("the %v router", "cluster.router", policy)
			if policy == "least-loaded" {
				remedy.proves = RouterHerding
			}
			plain.Policy = router.Policy
			if *plain != *router {
				remedy.Set = slices.Insert(remedy.Set, 0, "cluster.router=null")
			}
		}
	}
}

func (m *candidateList) addTiers(c *scenario.Cluster) {
	names := c.TierNames()
	if len(names) > 0 && c.Offload.Load == "always" {
		m.add("load from tiers only if faster", "cluster.offload.load", "if-faster")
	}
	for _, name := range names {
		path, tier := schema.Join("cluster.tiers", name), c.Tiers[name]
		m.add("tier "+name+" at %v", path+".bandwidth", 4*tier.Bandwidth).proves = SlowTier
		m.add("tier "+name+" of %v", path+".size", 2**tier.Size)
		m.add("no tier "+name, path+".size", 0)
	}
}
