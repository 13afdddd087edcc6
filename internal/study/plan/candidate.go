package plan

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/tiers"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/scenario"
)

// A replicaConfig is what a gpuSearch chooses for each replica: its layout and engine limits.
type replicaConfig struct {
	layout             latency.Layout // zero for the scenario's own
	maxSeqs, maxTokens int            // likewise
	maxLoRAs           int            // likewise
}

// A candidate is a replica configuration for which the smallest passing fleet is being searched.
type candidate struct {
	replicaConfig
	search   *gpuSearch
	replicas map[string]*latency.Replica // by pool

	// minReplicas is the lowest count that has not been ruled out.
	minReplicas int
	// passedAlone says that one replica passed with its share of the load of such a fleet.
	passedAlone bool
	// sized is the count that passed on the first seed, and retries is how many counts have since failed on another.
	sized, retries int
	// failure is the run of the highest count that failed, and reason why no count will do, if that is known.
	failure *study.Trial
	reason  string
}

// fittingLayouts lists the widest within a node first: it needs the fewest
// replicas, so it is the quickest to size, and its price then prunes the others.
func (gs *gpuSearch) fittingLayouts(s *scenario.Scenario) []latency.Layout {
	if !gs.plan.Layouts {
		return []latency.Layout{{}}
	}
	s = s.Clone()
	gs.configure(s, replicaConfig{})
	layouts := design.SimpleLayouts(s, firstPool(s))
	if len(layouts) == 0 {
		return []latency.Layout{{}} // resolving it gives the reason
	}
	const node = 8
	slices.SortStableFunc(layouts, func(a, b latency.Layout) int {
		return cmp.Or(cmp.Compare(max(a.GPUs(), node), max(b.GPUs(), node)), b.GPUs()-a.GPUs())
	})
	return layouts
}

// configure gives every pool of s the search's GPU and a replica configuration.
func (gs *gpuSearch) configure(s *scenario.Scenario, b replicaConfig) {
	for _, pool := range s.Cluster.Pools {
		pool.GPU, pool.GPUSpec.USDPerHour = cmp.Or(gs.gpu.Name, pool.GPU), cmp.Or(gs.gpu.USDPerHour, pool.GPUSpec.USDPerHour)
		if listed, known := gpu.Find(pool.GPU); known && s.Model == "" { // a fleet needs a price, even if only a step time describes it
			pool.GPUSpec.USDPerHour = cmp.Or(pool.GPUSpec.USDPerHour, listed.USDPerHour)
		}
		if b.layout.TP > 0 {
			b.layout.ApplyTo(pool)
		}
		gs.plan.Given.ChunkPrompts(pool)
		design.ProvideSlots(s, pool)
		e := &pool.Engine
		e.MaxSeqs, e.MaxBatchedTokens = cmp.Or(b.maxSeqs, e.MaxSeqs), cmp.Or(b.maxTokens, e.MaxBatchedTokens)
		e.MaxLoRAs = cmp.Or(b.maxLoRAs, e.MaxLoRAs)
	}
}

func (gs *gpuSearch) newCandidate(b replicaConfig) (*candidate, error) {
	c := &candidate{replicaConfig: b, search: gs, replicas: map[string]*latency.Replica{}, minReplicas: len(gs.template.Cluster.Pools)}
	s := c.scenario(gs.load.Level, c.minReplicas)
	if _, err := s.Validate(); err != nil {
		return nil, err
	}
	for _, name := range design.PoolNames(s) {
		replica, err := latency.Resolve(s, s.Cluster.Pools[name])
		if err == nil {
			err = design.Runnable(replica)
		}
		if err != nil {
			return nil, err
		}
		c.replicas[name] = replica
	}
	return c, nil
}

// scenario has the traffic at a level, on so many replicas.
func (c *candidate) scenario(level float64, replicas int) *scenario.Scenario {
	s := c.search.load.At(level)
	c.search.configure(s, c.replicaConfig)
	for name, count := range c.search.divide(replicas) {
		s.Cluster.Pools[name].Replicas = count
	}
	return s
}

// divide shares replicas among the pools in the scenario's proportions. Each
// gets one at least, and no pool loses one when the total grows.
func (gs *gpuSearch) divide(replicas int) map[string]int {
	names, pools := design.PoolNames(gs.template), gs.template.Cluster.Pools
	if len(names) == 1 {
		return map[string]int{names[0]: replicas}
	}
	counts := map[string]int{}
	for _, name := range names {
		counts[name] = 1
	}
	for range replicas - len(names) {
		counts[slices.MinFunc(names, func(a, b string) int {
			return cmp.Compare((2*counts[a]+1)*pools[b].Replicas, (2*counts[b]+1)*pools[a].Replicas)
		})]++
	}
	return counts
}

func (c *candidate) first() *latency.Replica {
	return c.replicas[design.PoolNames(c.search.template)[0]]
}

func (c *candidate) gpus(replicas int) (gpus int) {
	for name, count := range c.search.divide(replicas) {
		gpus += count * c.replicas[name].GPUs
	}
	return gpus
}

// usdPerHour covers the GPUs and the tiers.
func (c *candidate) usdPerHour(replicas int) (usd float64) {
	const exactDigits = 9
	counts, sizes := c.search.divide(replicas), map[string]float64{}
	for _, name := range design.PoolNames(c.search.template) {
		sizes[name] = float64(counts[name])
		usd += sizes[name] * c.replicas[name].USDPerHour
	}
	usd += tiers.USDPerHour(&c.search.template.Cluster, sizes)
	return sigfig.Round(usd, exactDigits)
}

// compare orders fleets by price and, since a GPU may have none, by size.
func compare(a *candidate, aReplicas int, b *candidate, bReplicas int) int {
	return cmp.Or(cmp.Compare(a.usdPerHour(aReplicas), b.usdPerHour(bReplicas)), a.gpus(aReplicas)-b.gpus(bReplicas))
}

// maxReplicas is the largest count that is allowed and, if there is a best fleet so far, cheaper than it.
func (c *candidate) maxReplicas(best *candidate) int {
	low, high := c.minReplicas-1, c.search.plan.MaxGPUs
	for low < high {
		n := (low + high + 1) / 2
		if c.gpus(n) <= c.search.plan.MaxGPUs && (best == nil || compare(c, n, best, best.minReplicas) < 0) {
			low = n
		} else {
			high = n - 1
		}
	}
	return low
}

// limitsToTry lists the engine limits worth trying, given how the defaults failed. Limits that the user set stay.
func (c *candidate) limitsToTry() (configs []replicaConfig) {
	m, engine := c.first().Machine, &firstPool(c.search.template).Engine
	if c.failure == nil || m == nil || c.maxSeqs+c.maxTokens+c.maxLoRAs > 0 {
		return nil
	}
	const seqsLimit, smallBudget, tokensLimit, longPrompt = 2048, 512, 32768, 512
	limit, summary := c.failure.Limit(), c.failure.Summary
	if engine.MaxSeqs == 0 && limit.Resource == study.BatchSlots && m.MaxSeqs < min(seqsLimit, m.TokenBudget) {
		configs = append(configs, replicaConfig{layout: c.layout, maxSeqs: min(4*m.MaxSeqs, seqsLimit, m.TokenBudget)})
	}
	if l := m.LoRA; engine.MaxLoRAs == 0 && limit.Resource == study.AdapterSlots && l.Slots < min(l.Count, l.HostSlots) {
		configs = append(configs, replicaConfig{layout: c.layout, maxLoRAs: min(4*l.Slots, l.Count, l.HostSlots)})
	}
	if engine.MaxBatchedTokens > 0 || !engine.ChunkedPrefill || summary.Tokens.Input < longPrompt*int64(summary.Requests.OK) {
		return configs
	}
	switch limit.Resource {
	case study.PrefillCompute:
		if m.TokenBudget < tokensLimit {
			configs = append(configs, replicaConfig{layout: c.layout, maxTokens: min(4*m.TokenBudget, tokensLimit)})
		}
	case study.StepTime: // shorter chunks of prefill hold the decodes up for less
		for tokens := m.TokenBudget / 4; tokens >= max(smallBudget, engine.MaxSeqs); tokens /= 4 {
			b := replicaConfig{layout: c.layout, maxTokens: tokens}
			if tokens < m.MaxSeqs { // which vLLM refuses
				b.maxSeqs = tokens
			}
			configs = append(configs, b)
		}
	}
	return configs
}
