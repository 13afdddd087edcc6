package blis

import (
	"fmt"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/sim/cluster"
	"github.com/loadline/loadline/scenario"
)

// A nodePool is one of the policy file's, with the GPUs that the first instances leave free on each node.
type nodePool struct {
	section compat.Section
	nodes   *scenario.Nodes
	gpu     string
	spec    scenario.GPUSpec
	free    []int
}

func (t *translation) readNodePool(s compat.Section, scales bool) *nodePool {
	const maxNodes = 10_000
	n := scenario.Default[scenario.Nodes]()
	n.GPU = compat.Read(required(s.Key("gpu_type")), "")
	n.GPUsPerNode = compat.Within(required(s.Key("gpus_per_node")), 1, 1, 4096)
	n.Max = compat.Within(required(s.Key("max_nodes")), 1, 1, maxNodes)
	n.Count, n.Min = compat.Within(s.Key("initial_nodes"), 0, 0, n.Max), new(compat.Within(s.Key("min_nodes"), 0, 0, n.Max))
	switch delay := s.Key("provisioning_delay"); {
	case !scales:
		delay.Ignore("the autoscaler is off")
	case *n.Min == n.Max:
		delay.Ignore("min_nodes is max_nodes")
	default:
		n.Provisioning, n.ProvisioningStdDev = compat.Seconds(amount(delay.Key("mean"), 0)), compat.Seconds(amount(delay.Key("stddev"), 0))
	}
	c := &t.Scenario.Cluster
	c.Nodes[freeName(compat.Read(s.Key("name"), "nodes"), func(name string) bool { return c.Nodes[name] != nil })] = n
	return &nodePool{section: s, nodes: n, gpu: cluster.GPUName(n.GPU), free: slices.Repeat([]int{n.GPUsPerNode}, n.Max), spec: scenario.GPUSpec{
		USDPerHour: amount(s.Key("cost_per_hour"), 0) / float64(n.GPUsPerNode),
		Memory:     scenario.Bytes(compat.Within(s.Key("gpu_memory_gib"), 0, 0, 1e6) * (1 << 30)),
	}}
}

// take finds room for an instance on the first so many nodes.
func (p *nodePool) take(gpus, nodes int) bool {
	i := slices.IndexFunc(p.free[:nodes], func(free int) bool { return free >= gpus })
	if i >= 0 {
		p.free[i] -= gpus
	}
	return i >= 0
}

// place returns the first node pool that has room for an instance, on its initial nodes if any has room there. It returns nil if none has.
func place(nodePools []*nodePool, gpus int) *nodePool {
	i := slices.IndexFunc(nodePools, func(p *nodePool) bool { return p.take(gpus, p.nodes.Count) })
	if i < 0 {
		i = slices.IndexFunc(nodePools, func(p *nodePool) bool { return p.take(gpus, p.nodes.Max) })
	}
	if i < 0 {
		return nil
	}
	return nodePools[i]
}

// shareNodes makes the node pools the cluster's budget. A pool whose instances land on several kinds of GPU becomes one for each. scale may be nil.
func (t *translation) shareNodes(sections []compat.Section, scale func(*scenario.Pool, int, ...compat.Section)) {
	c := &t.Scenario.Cluster
	c.Nodes = map[string]*scenario.Nodes{}
	var nodePools []*nodePool
	for _, s := range sections {
		nodePools = append(nodePools, t.readNodePool(s, scale != nil))
	}
	if t.Err() != nil {
		return
	}
	pools, instances := c.Pools, map[string]map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		instances[name] = map[string]int{}
		for placed := range pools[name].Replicas {
			on := place(nodePools, pools[name].TP*pools[name].DP)
			if on == nil {
				sections[0].Failf("the node pools have %s that %s starts with", roomFor(placed, pools[name].Replicas), name)
				return
			}
			instances[name][on.gpu]++
		}
	}
	c.Pools = map[string]*scenario.Pool{}
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		t.splitByGPU(name, pools[name], instances[name], nodePools, scale)
	}
}

func (t *translation) splitByGPU(name string, whole *scenario.Pool, instances map[string]int, nodePools []*nodePool, scale func(*scenario.Pool, int, ...compat.Section)) {
	gpus, first := whole.TP*whole.DP, true
	for _, on := range nodePools {
		same := slices.DeleteFunc(slices.Clone(nodePools), func(other *nodePool) bool { return other.gpu != on.gpu })
		if same[0] != on {
			if on.spec != same[0].spec {
				on.section.Key("cost_per_hour").Ignore("a kind of GPU has the price and memory of its first node pool")
			}
			continue
		}
		pool := schema.Clone(whole)
		pool.GPU, pool.Replicas = on.nodes.GPU, instances[on.gpu]
		pool.GPUSpec.USDPerHour, pool.GPUSpec.Memory = on.spec.USDPerHour, on.spec.Memory
		if pool.Replicas == 0 && scale != nil && place(same, gpus) != nil {
			pool.Replicas = 1
			t.Warnf("instance-added", "One more instance starts on %s: each kind of GPU scales by its own load, which needs an instance to take some.", on.nodes.GPU)
		}
		if pool.Replicas == 0 {
			continue
		}
		if scale != nil {
			most := 0
			for _, p := range same {
				most += p.nodes.Max * (p.nodes.GPUsPerNode / gpus)
			}
			scale(pool, most)
		}
		own, pools := name, t.Scenario.Cluster.Pools
		if !first {
			own += "-" + on.gpu
		}
		pools[freeName(own, func(name string) bool { return pools[name] != nil })] = pool
		first = false
	}
}

func roomFor(placed, wanted int) string {
	if placed == 0 {
		return "no room for any instance"
	}
	return fmt.Sprintf("room for only %d of the %d instances", placed, wanted)
}
