package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/result"
)

// An allocator divides the nodes' GPUs among the pools, as Kubernetes' scheduler and cluster autoscaler do together. A replica
// that a scaler wants is pending until it has GPUs. It takes free ones, or else waits for a replica that is draining, or else
// for a new node, or else displaces replicas of less urgent pools. Every pool's min comes before any pool's priority.
//
// Nothing is remembered of what a pending replica waits for. Each change goes through all of them again, most urgent first.
type allocator struct {
	cluster *Cluster
	groups  []*nodeGroup // in order of name
	timer   clock.Timer
}

// A claim is a pool's standing with the allocator.
type claim struct {
	groups       []*nodeGroup // those with its GPU
	pending      int
	pendingSince clock.Time
	sleepers     []placement
	// short is 1 while some pending replica has no prospect of GPUs.
	short level
}

// newAllocator returns nil for a cluster that has no nodes.
func newAllocator(c *Cluster) (*allocator, error) {
	if len(c.cfg.Nodes) == 0 {
		return nil, nil
	}
	a := &allocator{cluster: c}
	a.timer.Init(c.loop, a.reconcile)
	var gpus []string
	for _, name := range slices.Sorted(maps.Keys(c.cfg.Nodes)) {
		cfg := c.cfg.Nodes[name]
		g := &nodeGroup{owner: a, name: name, gpu: NodesGPU(name, cfg), cfg: cfg, random: rng.New(c.key.Name("provisioning").Name(name))}
		g.fewest, g.most = cfg.Bounds()
		for range max(cfg.Count, g.fewest) {
			g.addReady()
		}
		a.groups = append(a.groups, g)
		gpus = append(gpus, g.gpu)
	}
	for _, p := range c.pools {
		fits := false
		for _, g := range a.groups {
			if g.gpu == GPUName(p.cfg.GPU) {
				p.groups = append(p.groups, g)
				g.usdPerGPUHour = max(g.usdPerGPUHour, p.spec.USDPerHour/float64(p.spec.GPUs))
				nodes, _ := g.shapeOf(p)
				fits = fits || nodes <= g.most
			}
		}
		switch {
		case p.groups == nil:
			return nil, badinput.Field(&p.cfg.GPU, "no node has %s; cluster.nodes have %s. Choose one of those, or add nodes with this GPU", p.cfg.GPU, strings.Join(gpus, ", "))
		case !fits:
			return nil, badinput.Field(&p.cfg.TP, "a replica takes %d GPUs, which is more than any group of nodes with %s has; add nodes", p.spec.GPUs, p.cfg.GPU)
		}
	}
	return a, nil
}

// minReplicas is how many replicas the pool has whatever the others want.
func (p *pool) minReplicas() int {
	if p.cfg.Scaling != nil {
		return p.cfg.Scaling.Min
	}
	return p.cfg.Replicas
}

func (p *pool) priority() int {
	if p.cfg.Scaling != nil {
		return p.cfg.Scaling.Priority
	}
	return 0
}

// held counts the replicas that have GPUs and are not giving them up.
func (p *pool) held() int { return len(p.ready) + p.coming() }

// placeFirst takes GPUs for the replicas that the run starts with. Their nodes are there from the start.
// Each pool's minimum must fit. Of the replicas above it, those that do not fit are left out.
func (a *allocator) placeFirst() (map[*pool][]placement, error) {
	placed := map[*pool][]placement{}
	fill := func(p *pool, size int) bool {
		for len(placed[p]) < size {
			at, found := p.findRoom((*node).freeNow)
			if !found {
				at, found = p.findNodes(func(g *nodeGroup) func() *node { return g.addReady })
			}
			if !found {
				return false
			}
			at.take()
			placed[p] = append(placed[p], at)
		}
		return true
	}
	pools := slices.Clone(a.cluster.pools)
	slices.SortStableFunc(pools, func(x, y *pool) int { return y.spec.GPUs - x.spec.GPUs })
	for _, p := range pools {
		if !fill(p, p.minReplicas()) {
			return nil, a.noRoomError(p, len(placed[p]))
		}
	}
	slices.SortStableFunc(pools, func(x, y *pool) int { return cmp.Compare(x.priority(), y.priority()) })
	for _, p := range pools {
		fill(p, p.initialSize())
	}
	a.reconcileSoon()
	return placed, nil
}

func (a *allocator) noRoomError(p *pool, placed int) error {
	field, need, have := &p.cfg.Replicas, 0, 0
	if p.cfg.Scaling != nil {
		field = &p.cfg.Scaling.Min
	}
	for _, other := range a.cluster.pools {
		if other.groups[0] == p.groups[0] {
			need += other.minReplicas() * other.spec.GPUs
		}
	}
	for _, g := range p.groups {
		have += g.most * g.cfg.GPUsPerNode
	}
	room := fmt.Sprintf("room for only %d of these %d replicas", placed, p.minReplicas())
	if placed == 0 {
		room = "no room for a replica of this pool"
	}
	return badinput.Field(field, "the nodes have %s: the pools' fewest replicas take %d × %s, the nodes have %d, "+
		"and a replica lies within one node or takes whole ones; add nodes, or keep fewer replicas", room, need, p.groups[0].gpu, have)
}

// findRoom looks for room on the nodes that there are.
func (p *pool) findRoom(free func(*node) int) (placement, bool) {
	for _, g := range p.groups {
		if at, complete := g.withRoom(p, free); complete {
			return at, true
		}
	}
	return placement{}, false
}

// findNodes adds nodes to the first group that may grow enough.
func (p *pool) findNodes(adder func(*nodeGroup) func() *node) (placement, bool) {
	for _, g := range p.groups {
		at, _ := g.withRoom(p, (*node).freeSoon)
		if at, complete := g.grow(p, at, adder(g)); complete {
			return at, true
		}
	}
	return placement{}, false
}

// ask changes how many replicas a pool is waiting for.
func (a *allocator) ask(p *pool, change int) {
	if p.pending == 0 {
		p.pendingSince = a.cluster.loop.Now()
	}
	p.pending += change
	a.reconcileSoon()
}

// reconcileSoon reconciles at this instant. It cannot do so at once, since an engine may be calling.
func (a *allocator) reconcileSoon() { a.timer.Reset(a.cluster.loop.Now()) }

// reconcile starts the pending replicas that have GPUs now, and finds GPUs for the others to wait for.
func (a *allocator) reconcile() {
	for _, g := range a.groups {
		for _, n := range g.nodes {
			n.promised = 0
		}
	}
	pools := slices.Clone(a.cluster.pools)
	slices.SortStableFunc(pools, func(x, y *pool) int {
		return cmp.Or(cmp.Compare(x.priority(), y.priority()), min(x.held(), 1)-min(y.held(), 1), cmp.Compare(x.pendingSince, y.pendingSince))
	})
	promised := map[*pool]int{}
	for _, p := range pools {
		p.serveClaims(p.minReplicas(), promised)
	}
	for _, p := range pools {
		p.serveClaims(p.held()+p.pending, promised)
		p.short.add(a.cluster.loop.Now(), min(p.pending-promised[p], 1)-p.short.count)
	}
	for _, g := range a.groups {
		for _, n := range g.nodes {
			n.watchIdleness()
		}
	}
}

// serveClaims starts pending replicas, or promises them GPUs, until the pool would have that size or no more can be found.
func (p *pool) serveClaims(size int, promised map[*pool]int) {
	for has := p.held() + promised[p]; has < size && promised[p] < p.pending; has++ {
		if p.startOnFreeGPUs() {
			p.pending--
			continue
		}
		at, found := p.findRoom((*node).freeSoon)
		if !found {
			at, found = p.findNodes(func(g *nodeGroup) func() *node { return g.provision })
		}
		if !found {
			at, found = p.displace(has)
		}
		if !found {
			return
		}
		for _, n := range at.nodes {
			n.promised += at.each
		}
		promised[p]++
	}
}

// startOnFreeGPUs wakes a replica or starts a new one, if there are GPUs for it now.
func (p *pool) startOnFreeGPUs() bool {
	for i, at := range p.sleepers {
		if !slices.ContainsFunc(at.nodes, func(n *node) bool { return n.freeNow() < at.each }) {
			p.sleepers = slices.Delete(p.sleepers, i, i+1)
			at.take()
			p.start("waking", p.spec.WakeTime(p.cfg.Scaling)).occupy(at)
			return true
		}
	}
	at, found := p.findRoom((*node).freeNow)
	if found {
		at.take()
		p.scaler.startCold().occupy(at)
	}
	return found
}

// fallAsleep keeps the process of a replica that has drained, if its pool has room for another.
func (r *replica) fallAsleep() bool {
	p := r.pool
	if s := p.cfg.Scaling; s == nil || s.Sleep == nil || r.state != draining || !r.loaded || len(p.sleepers) >= s.Sleep.Replicas {
		return false
	}
	p.sleepers = append(p.sleepers, r.placement)
	return true
}

// isStuck reports whether no GPUs will ever come free, however the traffic changes.
func (a *allocator) isStuck() bool {
	if len(a.cluster.draining) > 0 || a.timer.Armed() {
		return false
	}
	return !slices.ContainsFunc(a.cluster.pools, func(p *pool) bool {
		return p.scaler != nil && (p.cfg.Scaling.Down && p.held() > p.minReplicas() || p.pending > 0 && p.short.count == 0)
	})
}

func (a *allocator) figures() map[string]result.Nodes {
	if a == nil {
		return nil
	}
	figures := map[string]result.Nodes{}
	for _, g := range a.groups {
		figures[g.name] = g.figures()
	}
	return figures
}
