package cluster

import (
	"cmp"
	"slices"
)

// displace drains replicas of other pools to make room for one more of p, which has or is promised so many.
// It drains none unless that makes enough room.
func (p *pool) displace(has int) (placement, bool) {
	for _, g := range p.groups {
		count, each := g.shapeOf(p)
		at := placement{each: each}
		var victims []*replica
		for len(at.nodes) < count {
			n, more := p.cheapestToClear(g, at, has, victims)
			if n == nil {
				break
			}
			at.nodes = append(at.nodes, n)
			victims = more
		}
		if len(at.nodes) < count {
			continue
		}
		for _, r := range victims {
			p.cluster.history.note(r, "displaced")
			r.drain()
		}
		return at, true
	}
	return placement{}, false
}

// cheapestToClear returns the further node on which room is made at the least harm, or nil. The victims then include those chosen before.
func (p *pool) cheapestToClear(g *nodeGroup, at placement, has int, chosen []*replica) (best *node, victims []*replica) {
	for _, n := range g.nodes {
		if slices.Contains(at.nodes, n) {
			continue
		}
		more, cleared := p.clear(n, at.each, has, chosen)
		if cleared && (best == nil || compareHarm(more[len(chosen):], victims[len(chosen):]) < 0) {
			best, victims = n, more
		}
	}
	return best, victims
}

// clear adds to the victims until a node would have so many GPUs free, and reports whether it then has.
func (p *pool) clear(n *node, gpus, has int, chosen []*replica) (victims []*replica, cleared bool) {
	victims = slices.Clone(chosen)
	free := n.freeSoon()
	for _, r := range n.replicas {
		if slices.Contains(chosen, r) {
			free += r.placement.each
		}
	}
	for _, r := range slices.SortedFunc(slices.Values(n.replicas), compareVictims) {
		if free < gpus && !slices.Contains(victims, r) && p.mayDisplace(r, has, victims) {
			victims = append(victims, r)
			free += r.placement.each
		}
	}
	return victims, free >= gpus
}

// mayDisplace lets no pool go below its minimum. A pool's first replica also comes before the second of an equally urgent one.
func (p *pool) mayDisplace(r *replica, has int, victims []*replica) bool {
	other := r.pool
	if other == p || other.scaler == nil || !r.listed && !r.arrival.Armed() {
		return false
	}
	left := other.held() - 1
	for _, victim := range victims {
		if victim.pool == other {
			left--
		}
	}
	return left >= other.minReplicas() && (has < p.minReplicas() || p.priority() < other.priority() || p.priority() == other.priority() && has == 0 && left > 0)
}

// compareVictims puts the least urgent first, then the least loaded, and of equals the newest.
func compareVictims(a, b *replica) int {
	return cmp.Or(cmp.Compare(b.pool.priority(), a.pool.priority()), a.inFlight-b.inFlight, b.id-a.id)
}

// compareHarm prefers the victims whose most urgent one is less urgent, and then the fewer.
func compareHarm(a, b []*replica) int {
	if len(a) == 0 || len(b) == 0 {
		return len(a) - len(b)
	}
	return cmp.Or(cmp.Compare(b[len(b)-1].pool.priority(), a[len(a)-1].pool.priority()), len(a)-len(b))
}
