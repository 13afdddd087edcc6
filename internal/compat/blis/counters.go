package blis

import (
	"cmp"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// counters count a run as BLIS does, in memory that does not grow with its length.
type counters struct {
	blockSize int
	targets   map[string]targets
	byClass   bool // whether anything will show the latencies of classes

	instances []*instanceCounters // by replica, after one for the requests that reached none
	classes   map[string]*classCounters
	attained  map[string]*attainment
	end       clock.Time

	firstRounds, laterRounds, sessions metrics.Histogram
}

type instanceCounters struct {
	completed, queued, running, unservable, timedOut, failed, preemptions int

	input, output, cached, completedInput int64
	reusedBlocks, blocks                  int64
	ttft, itl, e2e, delay                 metrics.Histogram
}

type classCounters struct {
	ttft, itl, e2e metrics.Histogram
	rejected       int
}

func newCounters(s *scenario.Scenario, blockSize int, goals map[string]targets) *counters {
	t := &counters{blockSize: blockSize, targets: goals, byClass: len(goals) > 0, classes: map[string]*classCounters{}, attained: map[string]*attainment{}}
	for _, c := range s.Clients {
		t.byClass = t.byClass || c.Class != "" || c.Trace != nil
	}
	for class := range goals {
		t.attained[class] = &attainment{}
	}
	return t
}

func (t *counters) instance(replica int) *instanceCounters {
	for len(t.instances) <= replica+1 {
		t.instances = append(t.instances, &instanceCounters{})
	}
	return t.instances[replica+1]
}

func (t *counters) class(name string) *classCounters {
	name = cmp.Or(name, "standard")
	c := t.classes[name]
	if c == nil {
		c = &classCounters{}
		t.classes[name] = c
	}
	return c
}

func (t *counters) add(r *result.Record) {
	if r.Sent == result.Unknown {
		return
	}
	t.end = max(t.end, r.Done)
	if len(t.targets) > 0 {
		if class, found := targetedAs(r.Class, t.targets); found {
			t.attained[class].add(t.targets[class], latenciesOf(r))
		}
	}
	if turnedAway(r) {
		t.class(r.Class).rejected++
		return
	}
	t.instance(r.Replica).add(r, t.blockSize)
	if r.Status != result.OK {
		return
	}
	t.addRound(r)
	if t.byClass {
		class := t.class(r.Class)
		addLatency(&class.ttft, metrics.TTFT, r)
		addLatency(&class.itl, metrics.TPOT, r)
		addLatency(&class.e2e, metrics.E2E, r)
	}
}

// turnedAway reports whether the gateway rejected a request, which BLIS then does not count as injected.
func turnedAway(r *result.Record) bool {
	return r.Status == result.Rejected && !r.Refused
}

func (t *counters) addRound(r *result.Record) {
	if r.Node > 0 {
		addLatency(&t.laterRounds, metrics.TTFT, r)
		addLatency(&t.sessions, metrics.Session, r)
	} else if !r.EndsSession {
		addLatency(&t.firstRounds, metrics.TTFT, r)
	}
}

func addLatency(h *metrics.Histogram, l metrics.Latency, r *result.Record) {
	if d, ok := l.Of(r); ok {
		h.Add(d, 1)
	}
}

func latencyMs(l metrics.Latency, r *result.Record) float64 {
	if d, ok := l.Of(r); ok {
		return metrics.Ms(d)
	}
	return 0
}

func latenciesOf(r *result.Record) *latenciesMs {
	if r.Status != result.OK {
		return nil
	}
	return &latenciesMs{latencyMs(metrics.TTFT, r), latencyMs(metrics.TPOT, r), latencyMs(metrics.E2E, r)}
}

func (n *instanceCounters) add(r *result.Record, blockSize int) {
	switch {
	case r.Status == result.Rejected:
		n.unservable++
		return
	case r.Status == result.OK:
		n.completed++
		n.output += int64(r.Output)
		n.cached += int64(r.Cached)
		n.completedInput += int64(r.Input)
		addLatency(&n.e2e, metrics.E2E, r)
		if gap, ok := metrics.TPOT.Of(r); ok {
			n.itl.Add(gap, r.Output-1)
		}
	case r.Status == result.TimedOut:
		n.timedOut++
	case r.Status != result.Unfinished:
		n.failed++
	case r.Scheduled == result.Unknown:
		n.queued++
	default:
		n.running++
	}
	n.input += int64(r.Input)
	n.preemptions += r.Preemptions
	addLatency(&n.ttft, metrics.TTFT, r)
	addLatency(&n.delay, metrics.Queue, r)
	if r.Scheduled != result.Unknown {
		n.reusedBlocks += int64(r.Cached / blockSize)
		n.blocks += int64((r.Input + r.Output + blockSize - 1) / blockSize)
	}
}

// cluster sums the instances.
func (t *counters) cluster() *instanceCounters {
	sum := &instanceCounters{}
	for _, n := range t.instances {
		sum.completed += n.completed
		sum.queued += n.queued
		sum.running += n.running
		sum.unservable += n.unservable
		sum.timedOut += n.timedOut
		sum.failed += n.failed
		sum.input += n.input
		sum.output += n.output
		sum.preemptions += n.preemptions
		sum.cached, sum.completedInput = sum.cached+n.cached, sum.completedInput+n.completedInput
		sum.reusedBlocks, sum.blocks = sum.reusedBlocks+n.reusedBlocks, sum.blocks+n.blocks
		sum.ttft.Merge(&n.ttft)
		sum.itl.Merge(&n.itl)
		sum.e2e.Merge(&n.e2e)
		sum.delay.Merge(&n.delay)
	}
	return sum
}

func meanMs(h *metrics.Histogram) float64 {
	if h.Count() == 0 {
		return 0
	}
	return h.MeanMs()
}

func percentileMs(h *metrics.Histogram, p float64) float64 {
	n := float64(h.Count())
	return compat.Quantile(int(n), p/100, func(rank int) float64 { return h.QuantileMs((float64(rank) + 0.5) / n) })
}
