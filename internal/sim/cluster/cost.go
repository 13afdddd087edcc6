package cluster

import (
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/tiers"
	"github.com/loadline/loadline/result"
)

// A bill holds the replica-seconds that each pool had been paid for by some moment.
type bill struct {
	at      clock.Time
	seconds map[string]float64
}

func (c *Cluster) bill() bill {
	b := bill{at: c.loop.Now(), seconds: map[string]float64{}}
	for _, p := range c.pools {
		b.seconds[p.name] = p.usage(b.at).paidSeconds
	}
	return b
}

// meanReplicas is each pool's mean size since an earlier bill.
func (c *Cluster) meanReplicas(since bill) map[string]float64 {
	now, mean := c.bill(), map[string]float64{}
	for name, seconds := range now.seconds {
		mean[name] = over(seconds-since.seconds[name], (now.at - since.at).Seconds())
	}
	return mean
}

// A warmup keeps the bill of the time before the first measured request, when a pool that scales may have had another size.
type warmup struct {
	seen, over bool
	bill       bill
}

func (c *Cluster) followWarmup(r *result.Record) {
	w := &c.warmup
	w.seen = w.seen || r.Warmup
	w.over = !r.Warmup
	if w.seen && w.over {
		w.bill = c.bill()
	}
}

func (c *Cluster) cost(out *result.Cluster, requests *result.Figures) result.Cost {
	replicas := c.meanReplicas(c.warmup.bill)
	stores := result.Cost{USDPerHour: tiers.USDPerHour(c.cfg, replicas)}
	return costOf(c.pools, replicas, stores, out, out.Tiers, requests)
}

// reportModels adds each model's cost, which is that of its pools' GPUs. Tiers are in the cluster's cost alone.
func (c *Cluster) reportModels(s *result.Summary, out *result.Cluster) {
	replicas := c.meanReplicas(c.warmup.bill)
	for _, own := range c.services {
		if own.model == "" {
			continue
		}
		if s.Models == nil {
			s.Models = map[string]result.Model{}
		}
		model := s.Models[own.model]
		// A model's pools are paid for throughout the run, even if its requests came in a part of it.
		paidFor := result.Figures{DurationS: s.DurationS, Tokens: model.Tokens}
		model.Cost = new(costOf(own.pools, replicas, result.Cost{}, out, nil, &paidFor))
		s.Models[own.model] = model
	}
}

// costOf adds the cost of some pools, whose mean sizes after the warm-up are given, and of some tiers to a cost.
func costOf(pools []*pool, replicas map[string]float64, cost result.Cost, out *result.Cluster, stores []result.Tier, requests *result.Figures) result.Cost {
	priced := true
	for _, p := range pools {
		cost.GPUHours += out.Pools[p.name].GPUHours
		cost.MeanGPUs += replicas[p.name] * float64(p.spec.GPUs)
		cost.USD += out.Pools[p.name].USD
		cost.USDPerHour += replicas[p.name] * p.spec.USDPerHour
		priced = priced && p.spec.USDPerHour > 0
	}
	for _, tier := range stores {
		cost.USD += tier.USD
	}
	if !priced {
		cost.USD, cost.USDPerHour = 0, 0
	}
	measured := cost.USDPerHour * requests.DurationS / 3600
	cost.USDPerMillionTokens = over(1e6*measured, float64(requests.Tokens.Input+requests.Tokens.Output))
	cost.USDPerMillionOutputTokens = over(1e6*measured, float64(requests.Tokens.Output))
	return cost
}
