package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A nodeGroup is a set of identical machines, which may grow and shrink.
type nodeGroup struct {
	owner        *allocator
	name, gpu    string
	cfg          *scenario.Nodes
	fewest, most int
	random       *rng.Stream

	nodes []*node // ordered and not given back, oldest first
	paid  level   // nodes
	held  int     // GPUs that replicas hold

	peakNodes, peakGPUs int
	usdPerGPUHour       float64
}

// A node is one machine. Its counts are of GPUs, and used is never above its size.
type node struct {
	group    *nodeGroup
	ready    bool
	timer    clock.Timer // ends its provisioning, and later its idle time
	replicas []*replica

	used     int
	leaving  int // of those, the ones that draining replicas hold
	promised int // to replicas that wait for the node, or for those to leave
}

// A placement is the nodes of one replica, which holds the same number of GPUs on each.
type placement struct {
	nodes []*node
	each  int
}

// GPUName is the catalogue's name for a GPU, or else the name in lower case.
func GPUName(name string) string {
	if listed, ok := gpu.Find(name); ok {
		return listed.Name
	}
	return strings.ToLower(name)
}

// NodesGPU is the GPU of one of a cluster's groups of nodes, as GPUName gives it.
func NodesGPU(name string, nodes *scenario.Nodes) string { return GPUName(cmp.Or(nodes.GPU, name)) }

// shapeOf returns how many of these nodes a replica takes, and how many GPUs on each.
func (g *nodeGroup) shapeOf(p *pool) (nodes, each int) {
	size := g.cfg.GPUsPerNode
	return (p.spec.GPUs + size - 1) / size, min(p.spec.GPUs, size)
}

// freeNow is how many GPUs a replica could take at once.
func (n *node) freeNow() int {
	if !n.ready {
		return 0
	}
	return n.group.cfg.GPUsPerNode - n.used - n.promised
}

// freeSoon also counts those that provisioning and draining will free.
func (n *node) freeSoon() int { return n.group.cfg.GPUsPerNode - n.used + n.leaving - n.promised }

// withRoom returns as many of the nodes that a replica needs as have room. The fullest are taken, which keeps whole nodes free.
func (g *nodeGroup) withRoom(p *pool, free func(*node) int) (at placement, complete bool) {
	count, each := g.shapeOf(p)
	at.each = each
	for _, n := range g.nodes {
		switch room := free(n); {
		case room < each:
		case len(at.nodes) < count:
			at.nodes = append(at.nodes, n)
		case count == 1 && room < free(at.nodes[0]):
			at.nodes[0] = n
		}
	}
	return at, len(at.nodes) == count
}

// grow completes a placement with new nodes, unless that would take more than the group may have.
func (g *nodeGroup) grow(p *pool, at placement, add func() *node) (placement, bool) {
	count, _ := g.shapeOf(p)
	if len(g.nodes)+count-len(at.nodes) > g.most {
		return at, false
	}
	for len(at.nodes) < count {
		at.nodes = append(at.nodes, add())
	}
	return at, true
}

// addReady adds a node that needs no provisioning.
func (g *nodeGroup) addReady() *node {
	c := g.owner.cluster
	c.meter.readIfIdle()
	n := &node{group: g, ready: true}
	n.timer.Init(c.loop, n.expire)
	g.nodes = append(g.nodes, n)
	g.paid.add(c.loop.Now(), +1)
	g.peakNodes = max(g.peakNodes, len(g.nodes))
	return n
}

func (g *nodeGroup) provision() *node {
	n := g.addReady()
	n.ready = false
	n.timer.Reset(g.owner.cluster.loop.Now() + drawDelay(g.random, clock.Time(g.cfg.Provisioning), g.cfg.ProvisioningStdDev))
	return n
}

// drawDelay draws from a normal distribution that is cut off at 0.
func drawDelay(random *rng.Stream, mean clock.Time, stdDev scenario.Duration) clock.Time {
	return min(max(mean+clock.Time(random.NormFloat64()*float64(stdDev)), 0), clock.Never/2)
}

func (n *node) expire() {
	g := n.group
	c := g.owner.cluster
	switch {
	case !n.ready:
		n.ready = true
	case len(g.nodes) > g.fewest:
		c.meter.readIfIdle()
		g.nodes = slices.DeleteFunc(g.nodes, func(other *node) bool { return other == n })
		g.paid.add(c.loop.Now(), -1)
		for _, p := range c.pools {
			p.sleepers = slices.DeleteFunc(p.sleepers, func(at placement) bool { return slices.Contains(at.nodes, n) })
		}
	}
	g.owner.reconcileSoon()
}

// watchIdleness times how long a node that could be given back has been empty.
func (n *node) watchIdleness() {
	switch g := n.group; {
	case !n.ready:
	case n.used+n.promised > 0 || len(g.nodes) <= g.fewest:
		n.timer.Stop()
	case !n.timer.Armed():
		n.timer.Reset(g.owner.cluster.loop.Now() + clock.Time(g.cfg.Idle))
	}
}

// take counts the placement's GPUs as used.
func (at placement) take() {
	for _, n := range at.nodes {
		g := n.group
		n.used += at.each
		g.held += at.each
		g.peakGPUs = max(g.peakGPUs, g.held)
		if n.used > g.cfg.GPUsPerNode || !n.ready {
			panic("cluster: a replica was placed on GPUs that are not there")
		}
	}
}

// occupy puts r on GPUs that have been taken for it.
func (r *replica) occupy(at placement) {
	r.placement = at
	for _, n := range at.nodes {
		n.replicas = append(n.replicas, r)
	}
}

// markLeaving says that r's GPUs will be free once it has drained.
func (r *replica) markLeaving() {
	r.leaving = true
	for _, n := range r.placement.nodes {
		n.leaving += r.placement.each
		n.group.owner.reconcileSoon()
	}
}

func (r *replica) vacate() {
	at := r.placement
	for _, n := range at.nodes {
		n.replicas = slices.DeleteFunc(n.replicas, func(other *replica) bool { return other == r })
		n.used -= at.each
		n.group.held -= at.each
		if r.leaving {
			n.leaving -= at.each
		}
		n.group.owner.reconcileSoon()
	}
}

// gpuSeconds is what the group's whole nodes have been paid for so far.
func (g *nodeGroup) gpuSeconds() float64 {
	g.paid.add(g.owner.cluster.loop.Now(), 0)
	return g.paid.seconds * float64(g.cfg.GPUsPerNode)
}

func (g *nodeGroup) figures() result.Nodes {
	size, seconds := g.cfg.GPUsPerNode, g.gpuSeconds()
	return result.Nodes{
		GPU: g.gpu, GPUsPerNode: size, MeanNodes: over(seconds/float64(size), g.owner.cluster.seconds()), PeakNodes: g.peakNodes,
		PeakGPUs: g.peakGPUs, MaxGPUs: g.most * size, GPUHours: seconds / 3600, USD: seconds / 3600 * g.usdPerGPUHour,
	}
}
