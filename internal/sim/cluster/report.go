package cluster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/result"
)

// Report adds the cluster's figures and warnings to a summary that has the requests' figures.
func (c *Cluster) Report(s *result.Summary) {
	s.Series = append(s.Series, c.meter.report()...)
	out := &result.Cluster{
		Pools: map[string]result.Pool{}, Replicas: slices.Clone(c.history.retired),
		Events: c.history.events, Fairness: fairness(s.Tenants), Transfer: c.transferFigures(), Tiers: c.tierFigures(), Nodes: c.allocator.figures(),
	}
	for _, p := range c.pools {
		out.Pools[p.name] = p.figures()
		for _, r := range p.replicas {
			if r.id < MaxListed {
				out.Replicas = append(out.Replicas, r.figures())
			}
		}
	}
	slices.SortFunc(out.Replicas, func(a, b result.Replica) int { return cmp.Compare(a.ID, b.ID) })
	if peak := c.meter.peakQueued; peak > 0 {
		out.Gateway = &result.Gateway{MeanQueue: over(c.meter.queuedSeconds, c.seconds()), PeakQueue: peak}
	}
	out.Cost = c.cost(out, &s.Figures)
	c.reportModels(s, out)
	s.Cluster = out
	notices := c.warnings(out)
	if out.Transfer != nil || len(out.Tiers) > 0 {
		notices.Notef("kv-transfer-unmeasured", "The speed at which KV moves to tiers or between pools is checked against theory only, so a stated error does not cover it.")
	}
	notice.Attach(s, notices...)
}

// seconds is how long the cluster has existed.
func (c *Cluster) seconds() float64 { return (c.loop.Now() - c.meter.start).Seconds() }

func (p *pool) figures() result.Pool {
	u := p.usage(p.cluster.loop.Now())
	p.short.add(p.cluster.loop.Now(), 0)
	out := result.Pool{
		Model: p.service.model, Role: p.cfg.Role, GPU: p.spec.GPU, GPUsPerReplica: p.spec.GPUs, KVTokens: p.spec.KVBlocks * p.spec.BlockSize,
		MeanReplicas: over(u.paidSeconds, p.cluster.seconds()), PeakReplicas: p.peak, Work: u.work(p),
		APIServers: u.apiServers(p), ShortOfGPUsS: p.short.seconds, Adapters: p.adapterFigures(&u),
	}
	if n := len(p.replicas); n > 1 && n == p.added && n == p.initialSize() {
		busiest := slices.MaxFunc(p.replicas, func(a, b *replica) int { return cmp.Compare(a.served.routed, b.served.routed) })
		out.Imbalance = over(float64(busiest.served.routed*n), float64(u.routed))
	}
	return out
}

func (c *Cluster) transferFigures() *result.Transfer {
	if !slices.ContainsFunc(c.pools, func(p *pool) bool { return p.decodes }) {
		return nil
	}
	now, used := c.loop.Now(), c.handoff.used
	used.add(c.handoff.common, now)
	for _, p := range c.pools {
		for _, r := range p.replicas {
			used.add(r.link, now-r.ordered)
		}
	}
	return &result.Transfer{Transfers: used.transfers, Bytes: used.bytes, Busy: used.busiest, LocalPrefills: c.handoff.local}
}

func (c *Cluster) tierFigures() []result.Tier {
	if c.tiers == nil {
		return nil
	}
	return c.tiers.Figures(c.seconds(), c.meanReplicas(bill{at: c.meter.start}))
}

func fairness(tenants map[string]result.Figures) *result.Fairness {
	var tokens, success []float64
	for _, name := range slices.Sorted(maps.Keys(tenants)) {
		if t := tenants[name]; t.Requests.Total > 0 {
			tokens = append(tokens, float64(t.Tokens.Output))
			success = append(success, float64(t.Requests.OK)/float64(t.Requests.Total))
		}
	}
	if len(tokens) < 2 || slices.Max(success) == 0 {
		return nil
	}
	return &result.Fairness{OutputTokens: jainIndex(tokens), Success: jainIndex(success)}
}

func jainIndex(shares []float64) float64 {
	sum, squares := 0.0, 0.0
	for _, share := range shares {
		sum, squares = sum+share, squares+share*share
	}
	return over(sum*sum, float64(len(shares))*squares)
}
