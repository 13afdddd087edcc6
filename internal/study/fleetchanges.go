package study

import (
	"time"

	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/scenario"
)

// recoveryTime is how long a run goes on after the last spike or failure, so that the backlog that it left is measured.
const recoveryTime = scenario.Duration(2 * time.Minute)

// Autoscales reports whether any pool of s has an autoscaler.
func Autoscales(s *scenario.Scenario) bool { return scalingCycleS(s) > 0 }

// startAtFullSize starts each autoscaled pool with its most replicas. From a cold start, the backlog
// that builds up while they start takes hours to drain at a load near the capacity.
func startAtFullSize(s *scenario.Scenario) {
	for _, pool := range s.Cluster.Pools {
		if pool.Scaling != nil {
			pool.Replicas = pool.Scaling.Max
		}
	}
}

// scalingCycleS is how long the slowest autoscaler takes to remove replicas and then add them again. It is 0 if there is none.
func scalingCycleS(s *scenario.Scenario) (seconds float64) {
	for _, pool := range s.Cluster.Pools {
		scaling := pool.Scaling
		if scaling == nil {
			continue
		}
		cycle := 2*(scaling.Interval+scaling.Delay) + scaling.UpWindow + startupOf(s, pool)
		if scaling.Down {
			cycle += scaling.DownWindow
		}
		if scaling.Down && scaling.MaxRemoved > 0 {
			cycle += scaling.Interval * scenario.Duration((scaling.Max-scaling.Min)/scaling.MaxRemoved)
		}
		seconds = max(seconds, time.Duration(cycle).Seconds())
	}
	return seconds
}

// startupOf is how long a replica of a pool that scales may take to start, with the wait for a new node.
func startupOf(s *scenario.Scenario, pool *scenario.Pool) scenario.Duration {
	startup, provisioning := pool.Scaling.Startup, scenario.Duration(0)
	if pool.Scaling.WeightsBandwidth > 0 {
		if replica, err := latency.Resolve(s, pool); err == nil { // Otherwise the run will say why.
			startup = scenario.Duration(replica.StartupTime(pool.Scaling))
		}
	}
	for _, nodes := range s.Cluster.Nodes {
		if fewest, most := nodes.Bounds(); fewest < most {
			provisioning = max(provisioning, nodes.Provisioning)
		}
	}
	return provisioning + startup
}

// coverFailures moves a run's warm-up and end so that every scheduled failure is measured.
func coverFailures(s *scenario.Scenario, warmupIsOurs bool) {
	for _, failure := range s.Cluster.Failures {
		// A failure at the start that never ends is no event, but the fleet that the run has.
		if warmupIsOurs && (failure.At > 0 || failure.For > 0) {
			s.Warmup = min(s.Warmup, failure.At)
		}
		s.Duration = max(s.Duration, failure.At+failure.For+recoveryTime)
	}
}
