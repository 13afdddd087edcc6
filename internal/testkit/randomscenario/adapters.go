package randomscenario

import "math/rand/v2"

// drawAdapters gives some scenarios LoRA adapters. It has a random stream of its own, so a seed names the same
// scenario in every other respect.
func (g *generator) drawAdapters(seed uint64) {
	g.Rand = rand.New(rand.NewPCG(seed, 1))
	if !g.chance(0.3) {
		return
	}
	s := g.root().in("adapters")
	s.set("tuned.count", "3", "12", "200")
	s.maybe(0.5, "tuned.rank", "8", "[8, 32]")
	s.maybe(0.5, "tuned.skew", "0", "2")
	s.maybe(0.2, "tuned.step_cost", "0.05")
	s.set("sql.rank", "8", "16")
	for _, name := range g.clients {
		g.root().in("clients."+name).maybe(0.8, "adapter", "tuned", "tuned", "tuned", "tuned-2", "sql")
	}
	for _, name := range g.pools {
		engine := g.root().in("cluster.pools." + name + ".engine")
		if g.steady { // A study needs a fleet that can carry its load.
			engine.set("max_loras", "8", "16")
		} else {
			engine.maybe(0.8, "max_loras", "1", "2", "4", "16")
		}
		engine.maybe(0.4, "max_cpu_loras", "16", "300")
		engine.maybe(0.2, "max_lora_rank", "32", "64")
		engine.maybe(0.2, "lora.bytes_per_rank", "1MB")
		engine.maybe(0.2, "lora.load_latency", "0s", "50ms")
		engine.maybe(0.2, "lora.host_bandwidth", "5GB/s")
		engine.maybe(0.2, "lora.disk_bandwidth", "10GB/s")
	}
	if router := g.root().in("cluster.router"); g.scenario.Cluster.Router.Policy == "weighted" {
		router.maybe(0.7, "score.adapter", "1", "5")
	}
}
