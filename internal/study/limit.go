package study

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/sim/cluster"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A Limit says why a load was not carried.
type Limit struct {
	// Missed is the objective missed by the most. It is absent if all were met.
	Missed *result.SLO `json:"missed,omitempty"`
	// Growing says that the backlog never settled.
	Growing bool `json:"growing,omitempty"`
	// Starved says that some users of a closed loop waited for most of the run.
	Starved bool `json:"starved,omitempty"`
	// Errors is the share of requests that did not succeed, and Reason the commonest cause.
	// They are absent unless that share is above 1%, or is why an objective was missed.
	Errors float64 `json:"errors,omitempty"`
	Reason string  `json:"reason,omitempty"`
	// Unsent is the share of the arrivals that a client's own concurrency limit kept it from sending, if it is above 1%.
	Unsent float64 `json:"unsent,omitempty"`
	// Resource is what ran out, where that is known. It is one of the constants below.
	Resource string `json:"resource,omitempty"`
}

// The resources that limit a cluster.
const (
	BatchSlots     = "batch slots"
	AdapterSlots   = "adapter slots"
	KVCache        = "KV cache"
	PrefillCompute = "prefill compute"
	StepTime       = "step time"
	KVTransfer     = "KV transfer"
	Gateway        = "gateway"
	TokenBucket    = "token bucket"
	TenantBudget   = "tenant budget"
	LoadShedding   = "load shedding"
	FrontEnd       = "front end"
	ClientSlots    = "client concurrency"
)

var resourceOfWait = map[string]string{
	"slot": BatchSlots, "kv": KVCache, "preempted": KVCache, "budget": PrefillCompute, "step": PrefillCompute,
	"transfer": KVTransfer, "gateway": Gateway, "front_end": FrontEnd, "adapter": AdapterSlots,
}

var resourceOfRejection = map[string]string{
	cluster.BucketEmpty: TokenBucket, cluster.OverTenantBudget: TenantBudget, cluster.Shed: LoadShedding, cluster.RefusedByPolicy: Gateway,
	cluster.QueueFull: Gateway, cluster.Displaced: Gateway, cluster.Evicted: Gateway, cluster.QueueTimedOut: Gateway,
}

// Limit says what a run that did not pass ran into.
func (t *Trial) Limit() *Limit {
	s := t.Summary
	limit := &Limit{Growing: t.Growing, Starved: t.Starved}
	for _, slo := range s.SLOs {
		if !slo.Met && (limit.Missed == nil || Strain(slo) > Strain(*limit.Missed)) {
			limit.Missed = &slo
		}
	}
	if s.UnsentShare > ToleratedErrors {
		limit.Unsent = s.UnsentShare
	}
	failuresDecide := losesTooMany(s) || limit.Missed != nil && missedByFailures(s, *limit.Missed)
	if failuresDecide || ErrorShare(s) > ToleratedErrors {
		limit.Errors, limit.Reason = ErrorShare(s), metrics.CommonestFailure(s.Reasons)
	}
	switch rejectedBy := resourceOfRejection[limit.Reason]; {
	case limit.Unsent > 0 && limit.Missed == nil:
		limit.Resource = ClientSlots
	case s.Mode != "run": // A real server does not say what ran out.
	case failuresDecide && rejectedBy != "":
		limit.Resource = rejectedBy
	case failuresDecide && s.Requests.Rejected > s.Requests.TimedOut: // The engine refused them, whatever the load.
	case s.Requests.OK > 0:
		limit.Resource = t.slowestResource(limit)
	}
	return limit
}

// missedByFailures reports whether the requests that failed are why an objective was missed.
func missedByFailures(s *result.Summary, missed result.SLO) bool {
	o, failed := ObjectiveOf(missed), ErrorShare(s)
	row := metrics.MetricOf(o)
	quantile, isPercentile := o.Quantile()
	switch {
	case failed == 0 || !row.CountsFailures:
		return false
	case missed.Value == nil || row.Name == metric.ErrorRate || o.Holds(*missed.Value):
		return true
	case row.Name == metric.GoodputShare:
		return failed > (1-*missed.Value)/2
	}
	// Failed requests count as infinitely slow, so here they make up most of the tail beyond the percentile.
	return isPercentile && failed > (1-quantile)/2
}

// slowestResource blames the longest wait, if waiting is what went wrong.
func (t *Trial) slowestResource(limit *Limit) string {
	waits := map[string]float64{}
	for _, cause := range slices.Sorted(maps.Keys(t.Summary.WaitMs)) {
		waits[resourceOfWait[cause]] += t.Summary.WaitMs[cause]
	}
	longest, missed := longestWait(waits), ""
	if limit.Missed != nil {
		missed = ObjectiveOf(*limit.Missed).Metric
	}
	const significant = 0.1 // of a request's time
	e2eMs := cmp.Or(t.Summary.E2E, &result.Distribution{}).Mean
	row, _ := metric.Row(missed)
	switch late := t.Summary.Lateness; {
	case (limit.Missed == nil || missed == "lateness") && late != nil && late.Mean > max(waits[longest], significant*e2eMs):
		return ClientSlots
	case limit.Missed != nil && limit.Missed.Value == nil && limit.Errors == 0, row.WholeRun: // No request has that metric.
		return ""
	case (missed == metric.Throughput || missed == metric.OutputTokens) && !limit.Growing && limit.Errors == 0 && t.openLoop():
		return "" // All that was offered was served.
	case apiServersAreTheLimit(t.Summary): // When they cannot stream any faster, steps slow down and every queue grows.
		return FrontEnd
	case missed == "tpot" || missed == "itl":
		if t.Summary.Preemptions > t.Summary.Requests.OK/100 {
			return KVCache
		}
		return StepTime
	case missed == "ttft" && (!waitedInTail(limit.Missed, waits[longest]) || longest == FrontEnd && onlyTokenizes(t.Summary, waits[longest])):
		return PrefillCompute
	case missed == "ttft" || missed == "queue":
		return cmp.Or(longest, PrefillCompute)
	case waits[longest] > significant*e2eMs:
		return longest
	case limit.Errors > 0 || missed == metric.HitRate:
		return ""
	}
	return StepTime
}

func (t *Trial) openLoop() bool {
	return !slices.ContainsFunc(clientsOf(t.Scenario), func(c *scenario.Client) bool { return c.Concurrency > 0 }) &&
		!slices.ContainsFunc(t.Scenario.Stages, func(s *scenario.Stage) bool { return s.Concurrency > 0 })
}

// waitedInTail reports whether waits of this mean are enough to have moved the figure that was missed.
func waitedInTail(missed *result.SLO, meanWaitMs float64) bool {
	const significant = 0.1 // of the figure, for the requests at or beyond it
	q, isPercentile := ObjectiveOf(*missed).Quantile()
	return !isPercentile || missed.Value == nil || meanWaitMs > significant*(1-q)**missed.Value
}

func longestWait(waits map[string]float64) (resource string) {
	for _, key := range slices.Sorted(maps.Keys(waits)) {
		if resource == "" || waits[key] > waits[resource] {
			resource = key
		}
	}
	return resource
}

// onlyTokenizes reports whether the wait for the front end is not a queue, and is shorter than the prefill that follows it.
func onlyTokenizes(s *result.Summary, waitMs float64) bool {
	if s.Cluster == nil || s.TTFT == nil || s.Queue == nil {
		return false
	}
	for _, pool := range s.Cluster.Pools {
		if metric.APIServersSaturated(pool.APIServers) {
			return false
		}
	}
	return waitMs < s.TTFT.Mean-s.Queue.Mean
}

func apiServersAreTheLimit(s *result.Summary) bool {
	if s.Cluster == nil {
		return false
	}
	for _, pool := range s.Cluster.Pools {
		if pool.APIServers != nil && metric.APIServerLoad(pool.APIServers) > 0.95 {
			return true
		}
	}
	return false
}
