package cluster

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/sim/tiers"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// warnings names the settings that only the run could show to have had no effect, or to have been a limit.
func (c *Cluster) warnings(out *result.Cluster) (w notice.List) {
	if c.seconds() == 0 {
		return nil
	}
	c.warnOfPools(&w, out)
	c.warnOfNodes(&w, out)
	c.warnOfAPIServers(&w, out)
	c.warnOfFailures(&w)
	if t := out.Transfer; t != nil && t.Busy > 0.9 && c.cfg.Transfer.Link != "transfer" {
		w.Warnf("transfer-link-busy", "A link from prefill to decode was busy %.0f%% of the time; more cluster.transfer.bandwidth would cut TTFT.", 100*t.Busy)
	}
	c.warnOfKVFormats(&w)
	w.Add(tiers.Warnings(out.Tiers)...)
	c.warnOfRouter(&w)
	c.warnOfGateway(&w)
	return w
}

// warnNoEffect says that the option at path changed nothing in this run, and why.
func warnNoEffect(w *notice.List, path, format string, args ...any) {
	w.Warnf(notice.About(notice.NoEffect, path), "%s had no effect: %s.", path, fmt.Sprintf(format, args...))
}

func (c *Cluster) warnOfPools(w *notice.List, out *result.Cluster) {
	for _, p := range c.pools {
		if len(c.pools) > 1 && out.Pools[p.name].Requests == 0 {
			w.Warnf(notice.About("pool-unused", p.name), "Pool %s got no requests.", p.name)
		}
		if p.misrouted > 0 {
			w.Warnf(notice.About("pool-misrouted", p.name),
				"Pool %s rejected %d of its requests as too long, though another pool could have run them: the router does not look at a pool's max_model_len or KV size.",
				p.name, p.misrouted)
		}
	}
	for _, s := range c.scalers() {
		if s.capped {
			w.Warnf(notice.About(notice.ScalingCapped, s.pool.name), "Pool %s wanted more replicas than its scaling.max of %d.", s.pool.name, s.cfg.Max)
		}
		if !s.decided {
			warnNoEffect(w, "cluster.pools."+s.pool.name+".scaling", "the run ended before its first reading, at %v", s.cfg.Interval)
		}
	}
}

func (c *Cluster) warnOfNodes(w *notice.List, out *result.Cluster) {
	for _, p := range c.pools {
		if seconds := out.Pools[p.name].ShortOfGPUsS; seconds > 0 {
			w.Warnf(notice.About("pool-short-of-gpus", p.name), "Pool %s wanted replicas for which the nodes had no room, for %v in all.", p.name, clock.Seconds(seconds).Round(time.Second))
		}
		if s := p.cfg.Scaling; s != nil && s.WeightsBandwidth > 0 && p.spec.Machine == nil {
			warnNoEffect(w, "cluster.pools."+p.name+".scaling.weights_bandwidth", "the pool has no model, so no weights")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(out.Nodes)) {
		if gpu := out.Nodes[name].GPU; !slices.ContainsFunc(c.pools, func(p *pool) bool { return GPUName(p.cfg.GPU) == gpu }) {
			warnNoEffect(w, "cluster.nodes."+name, "no pool has the GPU %s", gpu)
		}
	}
}

func (c *Cluster) warnOfFailures(w *notice.List) {
	for i, struck := range c.history.struck {
		failure, path := &c.cfg.Failures[i], fmt.Sprint("cluster.failures.", i)
		switch {
		case struck < 0:
			warnNoEffect(w, path, "the run ended at %.1fs, before %v", c.seconds(), failure.At)
		case struck < failure.Count:
			w.Warnf(notice.About("failure-partial", path), "%s struck %d of its %d replicas: the others were not running at %v.", path, struck, failure.Count, failure.At)
		}
	}
}

func (c *Cluster) warnOfKVFormats(w *notice.List) {
	for _, from := range c.pools {
		for _, to := range from.service.pools {
			if from.group != &from.service.prefill || !to.decodes || from.spec.Machine == nil {
				continue
			}
			sent, kept := from.spec.Machine.Model.Precision.KV, to.spec.Machine.Model.Precision.KV
			if sent.Bytes() != kept.Bytes() {
				w.Warnf(notice.About("kv-dtype-mismatch", from.name+"/"+to.name),
					"Pool %s keeps KV as %s and pool %s as %s, and a real hand-off does not convert it; give both the same kv_dtype.", from.name, sent, to.name, kept)
			}
		}
	}
}

func (c *Cluster) warnOfRouter(w *notice.List) {
	cfg, usual := &c.cfg.Router, scenario.Default[scenario.Router]()
	name, _ := cfg.Choice()
	usualName, _ := usual.Choice()
	switch {
	case name == usualName:
	case c.nextID == 1:
		warnNoEffect(w, "cluster.router", "there was one replica")
	case len(c.services) > 1 && !slices.ContainsFunc(c.services, func(s *service) bool { return s.added > 1 }):
		warnNoEffect(w, "cluster.router", "each model had one replica")
	}
	if !c.view.asked && cfg.Cache != usual.Cache {
		warnNoEffect(w, "cluster.router.cache", "the routing policy does not look at caches")
	}
	if !c.reports.read && cfg.Refresh > 0 {
		warnNoEffect(w, "cluster.router.refresh", "nothing read a replica's queue, batch or KV use")
	}
}

func (c *Cluster) warnOfGateway(w *notice.List) {
	cfg, usual := &c.cfg.Gateway, scenario.Default[scenario.Queue]()
	configured := cfg.Queue.Order != usual.Order || cfg.Queue.Fair != usual.Fair || cfg.Queue.Timeout > 0 || cfg.Queue.Limit+cfg.Queue.BandLimit > 0
	if configured && !c.services[0].gateway.gated && c.meter.peakQueued == 0 {
		warnNoEffect(w, "cluster.gateway.queue", "it holds requests only once in_flight, waiting or kv says when a replica is full")
	}
	if c.admission == nil {
		return
	}
	for _, class := range slices.Sorted(maps.Keys(cfg.Shed)) {
		if !c.admission.shedFor[class] {
			warnNoEffect(w, "cluster.gateway.shed."+class, "no request was of that class")
		}
	}
	for _, tenant := range slices.Sorted(maps.Keys(cfg.Tenants)) {
		if tenant != everyOther && c.admission.budgets[tenant] == nil {
			warnNoEffect(w, "cluster.gateway.tenants."+tenant, "no request came from that tenant")
		}
	}
}
