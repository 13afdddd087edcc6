package blis

import (
	"math"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/scenario"
)

// setFleet reads the node pools and the autoscaler, once the scenario has all its pools.
func (t *translation) setFleet() {
	autoscaler, life := t.policy.Key("autoscaler"), t.policy.Key("instance_lifecycle")
	interval := t.option("--model-autoscaler-interval-us", "autoscaler", "interval_us")
	nodePools, pools := t.policy.Key("node_pools").Items(), t.Scenario.Cluster.Pools
	var scale func(pool *scenario.Pool, most int, delays ...compat.Section)
	if micros(interval, 0) > 0 {
		scale = func(pool *scenario.Pool, most int, delays ...compat.Section) {
			pool.Scaling = scalingOf(autoscaler, most)
			pool.Scaling.Interval = duration(micros(interval, 0))
			setStartup(pool.Scaling, append(delays, life.Key("loading_delay"))...)
		}
		if warm := life.Key("warm_start_initial_instances"); !compat.Read(warm, true) {
			warm.Ignore("the first instances are always ready at the start")
		}
	} else {
		autoscaler.Ignore("the autoscaler is off")
		life.Ignore("the autoscaler is off, and the first instances are ready at the start")
	}
	switch {
	case len(nodePools) == 0 && scale != nil:
		interval.Failf("the autoscaler has no room to grow; add node_pools to the policy file")
	case len(nodePools) == 0:
	case len(nodePools) > 1 || len(pools) > 1 || pools[mainPool] == nil:
		t.shareNodes(nodePools, scale)
	case scale != nil:
		scale(pools[mainPool], t.placeOnNodes(pools[mainPool], nodePools[0]), nodePools[0].Key("provisioning_delay"))
	default:
		t.placeOnNodes(pools[mainPool], nodePools[0])
		nodePools[0].Key("provisioning_delay").Ignore("the autoscaler is off")
	}
}

// placeOnNodes is for a lone pool on a lone node pool. It gives the pool the nodes' GPU and price, and returns the most instances that they hold.
func (t *translation) placeOnNodes(pool *scenario.Pool, nodes compat.Section) int {
	nodes.Key("name").Accept()
	for _, key := range []string{"initial_nodes", "min_nodes"} {
		nodes.Key(key).Ignore("instances are started and paid for one by one, not by the node")
	}
	nodes.Key("gpu_type").To(poolPath(mainPool, "gpu"))
	gpus := compat.Within(required(nodes.Key("gpus_per_node")), 1, 1, 4096)
	pool.GPUSpec.USDPerHour = amount(nodes.Key("cost_per_hour"), 0) / float64(gpus)
	pool.GPUSpec.Memory = scenario.Bytes(compat.Within(nodes.Key("gpu_memory_gib"), 0, 0, 1e6) * (1 << 30))
	most := compat.Within(required(nodes.Key("max_nodes")), 1, 1, 100_000) * (gpus / max(pool.TP*pool.DP, 1))
	if most < pool.Replicas {
		nodes.Failf("these nodes hold at most %d instances, and the run starts with %d", most, pool.Replicas)
	}
	return most
}

func scalingOf(autoscaler compat.Section, maxInstances int) *scenario.Scaling {
	analyzer, s := autoscaler.Key("analyzer"), scenario.Default[scenario.Scaling]()
	usable := compat.Within(analyzer.Key("kv_cache_threshold"), 0.8, 0.001, 1)
	s.Signal = "kv"
	s.Max = maxInstances
	s.MaxRemoved = 1
	s.Target = usable * compat.Within(analyzer.Key("scale_up_threshold"), 0.8, 0.001, 1)
	s.DownTarget = usable * compat.Within(analyzer.Key("scale_down_boundary"), 0.4, 0.001, 1)
	s.WaitingTokens = int(compat.Within(analyzer.Key("avg_input_tokens"), 512.0, 0, maxTokens))
	s.UpWindow = duration(micros(autoscaler.Key("scale_up_stabilization_window_us"), 0))
	s.DownWindow = duration(micros(autoscaler.Key("scale_down_stabilization_window_us"), 0))
	scrape := autoscaler.Key("hpa_scrape_delay")
	s.Delay = compat.Seconds(amount(scrape.Key("mean"), 0))
	if amount(scrape.Key("stddev"), 0) > 0 {
		scrape.Key("stddev").Ignore("every reading takes the mean delay")
	}
	return s
}

// setStartup adds up independent delays.
func setStartup(s *scenario.Scaling, delays ...compat.Section) {
	var mean, stdDev float64
	for _, delay := range delays {
		mean, stdDev = mean+amount(delay.Key("mean"), 0), math.Hypot(stdDev, amount(delay.Key("stddev"), 0))
	}
	s.Startup, s.StartupStdDev = compat.Seconds(mean), compat.Seconds(stdDev)
}
