package explain

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/scenario"
)

// A Cause is what mainly makes the slow requests slow.
type Cause string

// The causes.
const (
	BatchCap      Cause = "batch_cap"
	KVShortage    Cause = "kv_shortage"
	LongPrefills  Cause = "long_prefills"
	RouterHerding Cause = "router_herding"
	SlowTier      Cause = "slow_tier"
	SlowHandOff   Cause = "slow_hand_off"
	GatewayQueue  Cause = "gateway_queue"
	FrontEnd      Cause = "front_end"
	Network       Cause = "network"
	LostReplica   Cause = "lost_replica"
	AdapterSlots  Cause = "adapter_slots"
	AdapterLoads  Cause = "adapter_loads"
	Compute       Cause = "compute"
)

var statements = map[Cause]string{
	BatchCap:      "the batch cap: batches were at max_num_seqs, so requests waited for a slot",
	KVShortage:    "a KV shortage: the cache was full, so requests waited for blocks or were preempted",
	LongPrefills:  "long prefills: long prompts filled the steps, and held up themselves and others",
	RouterHerding: "router herding: requests piled up on some replicas while others had room",
	SlowTier:      "a slow tier: requests waited for KV to be loaded, or for the blocks that loads held",
	SlowHandOff:   "a slow hand-off: requests waited for their KV to reach a decode replica",
	GatewayQueue:  "the gateway's queue: requests were held there before any replica saw them",
	FrontEnd:      "the API servers: requests waited for them to tokenize prompts and stream tokens",
	Network:       "the client's network",
	Compute:       "the GPUs' speed: the time went into computing, for these requests or those ahead of them, and not into any one limit",
	LostReplica:   "a lost replica: requests had to be sent again",
	AdapterSlots:  "too few adapter slots: other adapters had all of max_loras, so requests waited for a slot for theirs",
	AdapterLoads:  "adapter loads: whole batches waited while adapters were read from disk",
}

const (
	// longPromptTokens is where one prompt's prefill outlasts several decode steps.
	longPromptTokens = 2048
	// provingGain is the share of the figure that a remedy must remove to prove its cause.
	provingGain = 0.4
)

func (r *Result) diagnose(s *scenario.Scenario, counter *tailCounter) {
	r.Cause = r.largestCause(s, counter)
	bestChange := -provingGain
	for _, remedy := range r.Remedies {
		if remedy.proves == AdapterLoads && r.Cause == AdapterSlots { // Any faster step frees the slots sooner.
			continue
		}
		if remedy.proves != "" && remedy.Helps && remedy.Change <= bestChange {
			r.Cause = remedy.proves
			bestChange = remedy.Change
		}
	}
	findf := func(format string, args ...any) { r.Findings = append(r.Findings, fmt.Sprintf(format, args...)) }
	if lost := study.ErrorShare(r.Summary); lost > study.ToleratedErrors {
		findf("%.1f%% of requests did not succeed and are not in that figure. Among the rest, the cause is %s.", 100*lost, statements[r.Cause])
	} else {
		findf("The cause is %s.", statements[r.Cause])
	}
	if ceiling := apiCeiling(r.Summary.Cluster.Pools); r.Cause == FrontEnd && ceiling != "" {
		findf("%s", ceiling)
	}
	if loading := mostLoading(r.Summary.Cluster.Pools); loading > 0.05 {
		findf("Batches spent %.0f%% of their time waiting for adapters to load.", 100*loading)
	}
	if r.Cause == BatchCap && r.higherCapIsNoHelp() {
		findf("But a higher cap does not help: larger batches get through no more work.")
	}
	switch s := r.Summary; {
	case s.Lateness != nil && s.Queue != nil && s.Lateness.Mean > s.Queue.Mean:
		findf("The client's own concurrency held requests back for a mean of %.0f ms before they were sent, which is not in that figure.", s.Lateness.Mean)
	case s.Overloaded:
		findf("The queue never drained: more work arrives than the cluster, as it is set up, can do.")
	}
	if counter.slow == counter.all {
		return
	}
	if t := r.Tail; t.ToS-t.FromS < counter.lastSent.Seconds()/2 {
		findf("Most of the slow requests were sent between %.1f s and %.1f s.", math.Floor(10*t.FromS)/10, math.Floor(10*t.ToS+1)/10)
	} else {
		findf("The slow requests are spread over the run.")
	}
	if t := r.Tail; t.MeanInputTokens > 2*t.AllMeanInputTokens {
		findf("Their prompts are long: %.0f tokens against a mean of %.0f.", t.MeanInputTokens, t.AllMeanInputTokens)
	}
	for _, name := range slices.Sorted(maps.Keys(counter.byClient)) {
		if share := float64(counter.byClient[name]) / float64(counter.slow); share >= 0.8 && len(r.Summary.Clients) > 1 {
			findf("%.0f%% of them belong to the client %s.", 100*share, name)
		}
	}
}

// higherCapIsNoHelp reports whether other batch caps were simulated, and all in vain.
func (r *Result) higherCapIsNoHelp() (tried bool) {
	for _, remedy := range r.Remedies {
		if strings.Contains(remedy.Set[0], "max_num_seqs=") {
			tried = true
			if remedy.Helps {
				return false
			}
		}
	}
	return tried
}

func (r *Result) largestCause(s *scenario.Scenario, counter *tailCounter) Cause {
	t := &r.Tail
	prompts, transfer := Compute, SlowHandOff
	if counter.longestInput >= longPromptTokens {
		prompts = LongPrefills
	}
	if c := r.Summary.Cluster; len(s.Cluster.TierNames()) > 0 && (c.Transfer == nil || busiestTier(r) >= c.Transfer.Busy) {
		transfer = SlowTier
	}
	best, bestShare := Compute, t.share(partDecode)
	for _, candidate := range []struct {
		cause Cause
		share float64
	}{
		{BatchCap, t.share("slot")},
		{AdapterSlots, t.share("adapter")},
		{KVShortage, t.share("kv", "preempted")},
		{prompts, t.share("budget", "step", partPrefill, partSlowSteps)},
		{transfer, t.share("transfer")},
		{GatewayQueue, t.share("gateway")},
		{FrontEnd, t.share("front_end")},
		{Network, t.share(partNetwork)},
		{LostReplica, t.share(partRetries)},
	} {
		if candidate.share > bestShare {
			best, bestShare = candidate.cause, candidate.share
		}
	}
	return best
}

func busiestTier(r *Result) (busy float64) {
	for _, tier := range r.Summary.Cluster.Tiers {
		busy = max(busy, tier.Busy)
	}
	return busy
}
