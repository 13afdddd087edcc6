package randomscenario

import (
	"strconv"
	"strings"
)

func (g *generator) drawCluster() {
	if g.chance(0.6) {
		g.model = g.root().set("model", models...)
	}
	s := g.root().in("cluster")
	roles := strings.Fields(g.pick("both", "both", "both", "both both", "prefill decode", "prefill decode", "prefill decode both"))
	for i, role := range roles {
		name := role + strconv.Itoa(i)
		g.pools = append(g.pools, name)
		s.set("pools."+name, "{}")
		drawPool(s.in("pools."+name), role)
	}
	drawRouter(s.in("router"))
	s.maybe(0.3, "rank_routing", "prefix")
	if roles[0] == "prefill" {
		drawHandOff(s)
	}
	if !g.thrashing {
		drawGateway(s.in("gateway"))
	}
	if g.chance(0.3) || g.thrashing && g.chance(0.7) {
		drawTiers(s)
	}
	if !g.steady {
		drawFailures(s)
	}
}

func drawPool(s section, role string) {
	s.set("role", role)
	s.set("replicas", "1", "1", "2", "4")
	drawHardware(s)
	drawEngine(s.in("engine"))
	drawScaling(s, role, 0.15)
}

func drawScaling(s section, role string, p float64) {
	s.with(p, "scaling", func(s section) {
		s.set("max", "4", "6")
		if role != "prefill" {
			s.maybe(0.4, "min", "0", "2")
		}
		if s.set("signal", choices("cluster.pools.NAME.scaling.signal")...) == "kv" {
			s.set("target", "0.3", "0.8")
			s.maybe(0.5, "waiting_tokens", "500")
		} else {
			s.set("target", "2", "10")
		}
		s.maybe(0.3, "down_target", "0.2")
		s.set("interval", "100ms", "1s")
		s.set("startup", "0s", "300ms", "2s")
		s.set("down_window", "0s", "500ms")
		s.maybe(0.3, "startup_stddev", "100ms")
		s.maybe(0.3, "delay", "200ms")
		s.maybe(0.3, "up_window", "300ms")
		s.maybe(0.1, "down", "false")
		s.maybe(0.3, "max_starting", "1")
		s.maybe(0.3, "max_removed", "1")
	})
}

func drawRouter(s section) {
	drawPolicy(s)
	s.maybe(0.2, "imbalance", "1.1")
	s.maybe(0.2, "ties", "first")
	s.maybe(0.25, "refresh", "20ms", "500ms")
	s.with(0.3, "cache", func(s section) {
		s.maybe(0.3, "tiers", "0.5")
		if s.maybe(0.5, "view", "estimated") == "" {
			s.maybe(0.5, "delay", "30ms")
			s.maybe(0.5, "period", "200ms")
			return
		}
		s.maybe(0.5, "remember", "500")
		s.maybe(0.5, "block_size", "64")
		s.maybe(0.5, "max_match", "256")
	})
}

func drawPolicy(s section) {
	if s.maybe(0.7, "policy", choices("cluster.router.policy")...) != "" {
		return
	}
	for _, option := range options {
		if scorer, ok := strings.CutPrefix(option.Path, "cluster.router.score."); ok {
			s.maybe(0.25, "score."+scorer, "1", "3")
		}
	}
}

func drawHandOff(s section) {
	drawPolicy(s.in("router.prefill"))
	s.maybe(0.3, "router.prefill.above", "64", "500")
	s.maybe(0.5, "transfer.bandwidth", "500MB/s", "100GB/s")
	s.maybe(0.3, "transfer.latency", "0s", "10ms")
	s.maybe(0.3, "transfer.concurrency", "1", "4")
	s.maybe(0.5, "transfer.link", choices("cluster.transfer.link")...)
}

func drawGateway(s section) {
	s.maybe(0.2, "latency", "1ms", "20ms")
	s.maybe(0.1, "protect", "0", "3")
	s.with(0.08, "bucket", drawBucket)
	s.with(0.1, "shed."+s.pick(classes...), func(s section) {
		s.maybe(0.5, "in_flight", "3")
		s.maybe(0.4, "waiting", "1")
		s.maybe(0.4, "kv", "0.5")
		s.maybe(0.3, "busiest", "4")
		s.maybe(0.1, "always", "true")
	})
	s.with(0.12, "tenants."+s.pick(tenants...), func(s section) {
		s.maybe(0.5, "in_flight", "2", "10")
		s.maybe(0.3, "share", "0.3")
		s.maybe(0.5, "weight", "4")
		s.with(0.3, "bucket", drawBucket)
	})
	s.with(0.25, "queue", drawQueue)
}

func drawBucket(s section) {
	if s.set("cost", "input", "total", "request") == "request" {
		s.set("size", "5")
		s.set("rate", "30")
		return
	}
	s.set("size", "3000", "20000")
	s.set("rate", "5000", "50000")
}

func drawQueue(s section) {
	s.maybe(0.7, "in_flight", "1", "8")
	s.maybe(0.3, "waiting", "1", "3")
	s.maybe(0.3, "kv", "0.3", "0.9")
	if s.maybe(0.6, "order", "priority", "deadline") != "" {
		s.maybe(0.4, "evict", "true")
		s.maybe(0.4, "deadlines", "{batch: 5s, gold: 20ms}")
	}
	s.maybe(0.3, "fair", "requests", "tokens")
	s.maybe(0.3, "timeout", "100ms", "2s")
	s.maybe(0.3, "limit", "3", "20")
	s.maybe(0.2, "priority_limit", "5")
	s.maybe(0.3, "displace", "true")
	s.maybe(0.2, "ceiling", "0.5")
	s.maybe(0.2, "batch", "1", "3")
	s.maybe(0.2, "poll", "1ms", "100ms")
}

func drawTiers(s section) {
	shared := false
	chunk := s.pick("16", "64", "256")
	for level, name := range []string{"cpu", "disk", "remote"}[:1+s.IntN(3)] {
		s.with(1, "tiers."+name, func(s section) {
			s.set("level", strconv.Itoa(level+1))
			s.set("size", "100MB", "2GB", "100GB", "100GB")
			s.set("bandwidth", "500MB/s", "5GB/s", "50GB/s")
			s.set("chunk_tokens", chunk)
			s.maybe(0.3, "write_bandwidth", "200MB/s")
			s.maybe(0.3, "latency", "1ms", "50ms")
			s.maybe(0.3, "concurrency", "1", "4")
			s.maybe(0.2, "expiry", "200ms")
			s.maybe(0.2, "usd_per_gb_month", "2")
			if level > 0 {
				s.maybe(0.4, "write_through", "true", "false")
			}
			// A replica's own tier cannot lie below a shared one.
			shared = shared || s.chance(0.3)
			if shared {
				s.set("shared", "true")
			} else {
				s.maybe(0.2, "pools", s.pools...)
			}
		})
	}
	s.maybe(0.3, "offload.load", "if-faster")
	s.maybe(0.3, "offload.max_pending", "1", "64")
	s.maybe(0.3, "offload.replies", "true")
}

func drawFailures(s section) {
	s.withList(0.25, "failures", 1+s.IntN(3), func(_ int, s section) {
		s.set("at", "0s", "50ms", "400ms", "2s")
		replicas := s.scenario.Cluster.Pools[s.set("pool", s.pools...)].Replicas
		first := s.IntN(replicas)
		s.set("replica", strconv.Itoa(first))
		s.set("count", strconv.Itoa(1+s.IntN(replicas-first)))
		s.maybe(0.6, "for", "100ms", "1s")
		if s.maybe(0.3, "slow", "2", "10") == "" {
			s.maybe(0.4, "detect", "200ms")
		}
	})
	s.with(0.25, "retry", func(s section) {
		s.set("attempts", "1", "3")
		s.maybe(0.5, "backoff", "50ms")
		s.maybe(0.3, "streaming", "false")
	})
}
