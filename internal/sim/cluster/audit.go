package cluster

import (
	"errors"
	"fmt"
)

// Audit reports every request, KV block and pinned chunk that is still held. Call it once all
// calls have ended and the loop has no timers left, when anything that it finds is a leak.
func (c *Cluster) Audit() error {
	var leaks []error
	leakf := func(format string, args ...any) { leaks = append(leaks, fmt.Errorf(format, args...)) }
	held, listed := c.meter.inFlight.count+c.meter.queued.count+len(c.draining), 0
	for _, s := range c.services {
		held += s.inFlight + s.gateway.queue.size + s.serving.inFlight + s.prefill.inFlight
		listed += len(s.serving.members) + len(s.prefill.members)
		for _, b := range s.gateway.queue.bands {
			if b.waiting.Len()+b.running.Len()+len(b.turns) != 0 {
				leakf("priority %d still has requests", b.priority)
			}
		}
	}
	if held != 0 || c.meter.ready.count != listed {
		leakf("the counts are off: %d requests are held, %d replicas are ready, and %d are draining", held, c.meter.ready.count, len(c.draining))
	}
	if c.tiers != nil && c.tiers.Pins() != 0 {
		leakf("the tiers still have %d pins", c.tiers.Pins())
	}
	for _, p := range c.pools {
		for _, r := range p.replicas {
			if r.inFlight != 0 || !r.engine.Empty() || r.engine.FreeBlocks() != p.spec.KVBlocks || r.gauges() != (gauges{}) {
				leakf("replica %d has %d in flight, %d of %d blocks free, and reports %+v", r.id, r.inFlight, r.engine.FreeBlocks(), p.spec.KVBlocks, r.gauges())
			}
		}
	}
	if c.allocator != nil {
		for _, g := range c.allocator.groups {
			for _, n := range g.nodes {
				used := 0
				for _, r := range n.replicas {
					used += r.placement.each
				}
				if n.used != used || n.leaving != 0 || len(g.nodes) > g.most {
					leakf("a node of %s counts %d GPUs in use and %d leaving, but its replicas hold %d", g.name, n.used, n.leaving, used)
				}
			}
		}
	}
	if c.admission != nil {
		for tenant, budget := range c.admission.budgets {
			if budget != nil && budget.inFlight != 0 {
				leakf("tenant %s has %d in flight", tenant, budget.inFlight)
			}
		}
	}
	return errors.Join(leaks...)
}
