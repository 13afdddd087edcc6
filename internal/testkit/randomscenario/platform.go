package randomscenario

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

// drawPlatform gives some scenarios a second model, and some a budget of nodes. It has a random stream of its own.
func (g *generator) drawPlatform(seed uint64) {
	g.Rand = rand.New(rand.NewPCG(seed, 2))
	budgeted := g.chance(0.25)
	if (g.chance(0.2) || budgeted) && (g.model != "" || len(g.scenario.Adapters) == 0) {
		g.drawSecondModel()
	}
	if budgeted {
		g.drawNodes()
	}
}

func (g *generator) drawSecondModel() {
	cluster, first := g.root().in("cluster"), g.model
	if first == "" {
		first = "first"
		for _, name := range g.pools {
			cluster.set("pools."+name+".served_model_name", first)
		}
	}
	if g.model != "" {
		g.model = g.pick(models...)
	}
	for i, role := range strings.Fields(g.pick("both", "both", "both both", "prefill decode")) {
		name := "second" + strconv.Itoa(i)
		g.pools = append(g.pools, name)
		cluster.set("pools."+name, "{served_model_name: second}")
		if g.model != "" {
			cluster.set("pools."+name+".model", g.model)
		}
		drawPool(cluster.in("pools."+name), role)
	}
	for _, name := range g.clients {
		if g.scenario.Clients[name].Adapter == "" {
			g.root().set("clients."+name+".model", first, "second")
		}
	}
}

// drawNodes leaves little room beyond the pools' fewest replicas, so that those which scale compete.
func (g *generator) drawNodes() {
	cluster := g.root().in("cluster")
	size := 1 << g.IntN(4)
	floors, widest := map[string]int{}, map[string]int{}
	var gpus []string
	for _, name := range g.pools {
		pool, s := g.scenario.Cluster.Pools[name], cluster.in("pools."+name)
		if pool.Scaling == nil {
			drawScaling(s, pool.Role, 0.7)
		}
		floor, each := pool.Replicas, pool.TP*pool.PP*pool.DP
		if pool.Scaling != nil {
			floor = pool.Scaling.Min
			drawShare(s.in("scaling"))
		}
		if widest[pool.GPU] == 0 {
			gpus = append(gpus, pool.GPU)
		}
		floors[pool.GPU] += floor * each
		widest[pool.GPU] = max(widest[pool.GPU], each)
	}
	for _, gpu := range gpus {
		// Sizes are powers of two, so the fewest replicas pack without gaps.
		most := (max(floors[gpu], widest[gpu])+size-1)/size + g.IntN(3)
		drawNodeGroup(cluster.in("nodes.own_"+gpu), gpu, size, most)
	}
}

func drawShare(s section) {
	s.maybe(0.6, "priority", "-1", "1", "2")
	s.maybe(0.2, "weights_bandwidth", "20GB/s")
	s.with(0.3, "sleep", func(s section) {
		s.maybe(0.5, "replicas", "3")
		s.maybe(0.3, "level", "2")
		s.maybe(0.3, "wake", "50ms")
	})
}

func drawNodeGroup(s section, gpu string, size, most int) {
	s.set("gpu", gpu)
	s.set("gpus_per_node", strconv.Itoa(size))
	if s.chance(0.5) {
		s.set("count", strconv.Itoa(most))
		return
	}
	s.set("max", strconv.Itoa(most))
	s.set("count", strconv.Itoa(s.IntN(most+1)))
	s.maybe(0.5, "min", "0")
	s.set("provisioning", "0s", "200ms", "3s")
	s.maybe(0.3, "provisioning_stddev", "100ms")
	s.maybe(0.7, "idle", "0s", "300ms")
}
