package cluster

import (
	"math"

	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/result"
)

// adapterHome keeps each adapter on few replicas. Among those within the bound on load, it takes the least loaded that has
// the adapter in a slot. If none has, it goes by a hash of the adapter, so that a burst for one adapter loads it once.
func (r *router) adapterHome(f *routedRequest) int {
	key := f.call.Adapter
	if key == 0 {
		return r.leastLoaded(f)
	}
	scores := r.blankScores()
	bound := math.Ceil(r.imbalance * float64(r.group.inFlight+1) / float64(len(scores)))
	for i, m := range r.group.members {
		switch load := float64(m.inFlight); {
		case load >= bound:
			scores[i] = -1
		case m.engine.HoldsAdapter(key):
			scores[i] = 2 - load/bound
		default:
			scores[i] = rng.Key(key).Index(uint64(m.id)).Uniform()
		}
	}
	return r.best(scores)
}

func (r *router) rateAdapter(f *routedRequest, values []float64) {
	clear(values)
	for i, m := range r.group.members {
		if m.holdsAdapter(f.call.Adapter) {
			values[i] = 1
		}
	}
}

func (r *replica) holdsAdapter(key uint64) bool { return key != 0 && r.engine.HoldsAdapter(key) }

func (p *pool) adapterFigures(u *usage) *result.Adapters {
	l, log := p.spec.LoRA, &p.adapterLog
	if l == nil || len(l.Served) == 0 {
		return nil
	}
	return &result.Adapters{
		Slots: l.Slots, SlotRank: l.SlotRank, SlotBytes: int64(p.spec.Machine.SlotBytes()),
		Loads: log.Loads, DiskLoads: log.DiskLoads, Loading: min(1, over(log.Stalled.Seconds(), u.busySeconds)), ByName: log.ByName,
	}
}
