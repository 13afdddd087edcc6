package plan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Everything here only ever rules a fleet out, and errs on the side of keeping it.

// traffic is what the searches at one point of the axes share.
type traffic struct {
	load func() (*study.Load, error)

	mu     sync.Mutex
	demand *demand
	// sampled is the finer description that a full search needs.
	sampled *design.Demand
}

func (t *traffic) sample(ctx context.Context, target study.Target, load *study.Load) (d *design.Demand, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sampled == nil {
		t.sampled, err = design.Measure(ctx, target, load)
	}
	return t.sampled, err
}

// A demand is what the traffic asks of any fleet.
type demand struct {
	// tokensPerS must be computed even with an endless cache. It is 0 if a fleet may pass without serving them all.
	tokensPerS float64
	// divisible says that each replica of a fleet sees the same traffic at a lower rate.
	divisible bool
}

var briefLength = study.Length{Sessions: 2000, MaxSessions: 20_000, Seconds: 120}

// measure sends the traffic to one replica that has no limits.
func (t *traffic) measure(ctx context.Context, target study.Target, load *study.Load) (demand, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.demand != nil {
		return *t.demand, nil
	}
	s := load.At(load.Level)
	if load.Knob != study.ByRate || len(load.Fixed) > 0 || mayShed(s) || target.OwnPolicies {
		return demand{}, nil
	}
	steady := !load.Shaped && !study.Limited(s)
	plain := study.OnlyPool(s) != nil && len(s.Cluster.TierNames()) == 0
	design.RemoveLimits(s, 10*time.Millisecond)
	trial, err := load.Try(ctx, target, s, load.Level, briefLength)
	if err != nil {
		return demand{}, err
	}
	t.demand = new(demand)
	if f := &trial.Summary.Figures; f.DurationS > 0 {
		// A fleet may finish later than this one did, and another seed may send less.
		seconds := 1.15 * f.DurationS
		if !steady {
			seconds = 2 * (f.DurationS + 120)
		}
		t.demand.tokensPerS = float64(f.Tokens.Input-f.Tokens.Cached+f.Tokens.Output) / seconds
		t.demand.divisible = steady && plain && f.Session == nil && f.Tokens.Cached == 0
	}
	return *t.demand, nil
}

// mayShed reports whether some requests can go unserved in a run that passes, or the load depends on the fleet.
func mayShed(s *scenario.Scenario) bool {
	for _, c := range s.Clients {
		if c.Timeout > 0 || c.Cancel != nil || c.Concurrency+c.PrefillConcurrency > 0 {
			return true
		}
	}
	return s.Grace != nil || len(s.Cluster.Failures) > 0 || firstPool(s).Engine.MaxModelLen > 0 ||
		!reflect.DeepEqual(s.Cluster.Gateway, *scenario.Default[scenario.Gateway]()) ||
		slices.ContainsFunc(study.Objectives(s), func(o scenario.Objective) bool { return o.Metric == "error_rate" })
}

// pruneAlone raises c.minReplicas, as far as past most, without simulating any fleet.
func (c *candidate) pruneAlone(ctx context.Context, maxReplicas int) (err error) {
	if c.reason == "" && c.search.demand.divisible && !c.passedAlone {
		c.minReplicas, err = firstPassing(c.minReplicas, maxReplicas, true, func(n int) (bool, error) { return c.passesAlone(ctx, n) })
		c.passedAlone = c.minReplicas <= maxReplicas
	}
	return err
}

// pruneByPhysics needs no simulation: no token comes sooner than one lone step, and
// no replica computes more of them than in its best batch with nothing to attend to.
func (c *candidate) pruneByPhysics() {
	loneStep, tokensPerS := time.Duration(math.MaxInt64), 0.0
	for name, r := range c.replicas {
		if c.search.template.Cluster.Pools[name].Engine.Speculative.Tokens > 0 {
			return
		}
		loneStep = min(loneStep, r.Step.Cost(&latency.Batch{Decodes: 1, DecodeContext: 1}))
		for tokens := r.MaxBatchedTokens; tokens > 0; tokens /= 2 {
			best := latency.Batch{Prefills: 1, PrefillTokens: tokens, PrefillContext: tokens, LongestChunk: 1}
			tokensPerS = max(tokensPerS, float64(tokens)/r.Step.Cost(&best).Seconds())
		}
	}
	for _, o := range study.Objectives(c.search.template) {
		if slices.Contains([]string{"tpot", "itl", "ttft", "e2e"}, o.Metric) && !o.Holds(metrics.Ms(loneStep)) {
			c.reason = fmt.Sprintf("a step takes %v ms even for a lone request, which misses %s", sigfig.Round(metrics.Ms(loneStep), 3), o)
			return
		}
	}
	c.minReplicas = max(c.minReplicas, int(min(math.Ceil(c.search.demand.tokensPerS/tokensPerS), gpuLimit+1)))
}

// easedShare is how much of its share the one replica gets. With that, and evenly
// spaced arrivals, it has an easier time than it would behind any router.
const easedShare = 0.95

// passesAlone simulates one replica in place of a fleet of so many. False means that the fleet would fail.
func (c *candidate) passesAlone(ctx context.Context, replicas int) (bool, error) {
	gs := c.search
	level := max(easedShare*gs.load.Level/float64(replicas), gs.load.Min)
	trial, err := gs.cachedRun(runKey{replicaConfig: c.replicaConfig, replicas: replicas, alone: true}, func() (*study.Trial, error) {
		s := c.scenario(level, 1)
		for _, client := range s.Clients {
			client.Arrival = *scenario.Default[scenario.Arrival]()
			client.Arrival.Process = "constant"
			client.Rate = client.TotalRate()
			client.UserRate, client.Users = 0, 0
		}
		return gs.load.Try(ctx, gs.target(), s, level, briefLength)
	})
	if err != nil {
		return false, err
	}
	s := trial.Summary
	if !s.Overloaded && s.Requests.OK > 0 && !slices.ContainsFunc(s.SLOs, func(slo result.SLO) bool { return missedInAnyFleet(s, slo) }) {
		return true, nil
	}
	c.failure = trial
	return false, nil
}

// missedInAnyFleet leaves out what a fleet does better than one replica: it waits less, and evens out the tail.
func missedInAnyFleet(s *result.Summary, slo result.SLO) bool {
	o := study.ObjectiveOf(slo)
	l, timed := metrics.LatencyNamed(o.Metric)
	q, isPercentile := o.Quantile()
	if slo.Met || !timed || slo.Value == nil || o.Scope+slo.Client+slo.Class != "" || isPercentile && q < 0.5 {
		return false
	}
	d, waitMs := *l.In(&s.Figures), 0.0
	if l != metrics.TPOT && l != metrics.ITL {
		waitMs = cmp.Or(s.Queue, &result.Distribution{}).Max
	}
	const tailMargin = 1.5
	alone := l == metrics.TTFT && isPercentile && q <= 0.99 && *slo.Value-waitMs > tailMargin*o.Bound
	return alone || min(d.P50, d.Mean)-waitMs > o.Bound
}
