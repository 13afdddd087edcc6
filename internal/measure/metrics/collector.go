package metrics

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A Collector counts a run's requests by their labels.
type Collector struct {
	goals    []goal
	openLoop bool
	groups   map[result.Labels]*Group
	timeline timeline
}

// NewCollector returns a collector that judges by the scenario's objectives.
func NewCollector(s *scenario.Scenario) *Collector {
	return &Collector{goals: goalsOf(s), openLoop: isOpenLoop(s), groups: map[result.Labels]*Group{}}
}

// isOpenLoop reports whether any traffic arrives whether or not earlier requests have ended.
func isOpenLoop(s *scenario.Scenario) bool {
	capped := slices.ContainsFunc(s.Stages, func(stage *scenario.Stage) bool { return stage.Concurrency > 0 })
	for _, client := range s.Clients {
		if client.TotalRate() > 0 || client.StatesRates() || client.Concurrency == 0 && !capped {
			return true
		}
	}
	return slices.ContainsFunc(s.Stages, func(stage *scenario.Stage) bool { return stage.Rate > 0 })
}

// A Group counts the requests that share one set of labels. It is a call.Tally.
type Group struct {
	Totals
	warmup   bool
	bounds   []bound
	timeline *timeline
}

// Group returns the group for a set of labels, the same one each time.
func (c *Collector) Group(labels result.Labels) *Group {
	g := c.groups[labels]
	if g == nil {
		g = &Group{warmup: labels.Warmup, bounds: goodputBounds(c.goals, labels), timeline: &c.timeline}
		c.groups[labels] = g
	}
	return g
}

// Gap counts gaps between tokens.
func (g *Group) Gap(gap clock.Time, count int) { g.Latencies[ITL].Add(gap, count) }

// RisingGaps implements call.RisingGaps.
func (g *Group) RisingGaps(gaps []clock.Time, count int) { g.Latencies[ITL].AddRising(gaps, count) }

// Add counts a request that has ended.
func (g *Group) Add(r *result.Record) {
	g.add(r)
	g.timeline.add(r, g.warmup)
	if r.Status == result.OK && within(g.bounds, r) {
		g.Good++
	}
}

// labels lists the groups in a fixed order, since floating-point sums depend on it.
func (c *Collector) labels() []result.Labels {
	return slices.SortedFunc(maps.Keys(c.groups), func(a, b result.Labels) int {
		return cmp.Or(cmp.Compare(a.Client, b.Client), cmp.Compare(a.Class, b.Class),
			cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.Stage, b.Stage), cmp.Compare(a.Model, b.Model), compareBool(a.Warmup, b.Warmup))
	})
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// Totals merges the measured groups that keep accepts, or all of them if it is nil.
func (c *Collector) Totals(keep func(result.Labels) bool) *Totals {
	totals := new(Totals)
	for _, labels := range c.labels() {
		if !labels.Warmup && (keep == nil || keep(labels)) {
			totals.Merge(&c.groups[labels].Totals)
		}
	}
	return totals
}

// Report fills in a summary's figures, verdicts and series, and warns where they may mislead.
func (c *Collector) Report(summary *result.Summary) {
	all := c.Totals(nil)
	summary.Figures = all.Figures()
	summary.Clients = c.figuresBy(func(l result.Labels) string { return l.Client })
	summary.Classes = c.figuresBy(func(l result.Labels) string { return l.Class })
	summary.Tenants = c.figuresBy(func(l result.Labels) string { return l.Tenant })
	summary.Stages = c.figuresBy(func(l result.Labels) string { return l.Stage })
	summary.StageOrder = c.stageOrder()
	c.reportModels(summary)
	summary.WarmupRequests = 0
	for labels, g := range c.groups {
		if labels.Warmup {
			summary.WarmupRequests += g.requests().Total
		}
	}
	summary.Series = append(summary.Series, c.timeline.report()...)
	notice.Attach(summary, c.warn(summary, all)...)
	notice.Attach(summary, c.judge(summary)...)
}

// StageStarts returns when each stage's first measured request was due.
func (c *Collector) StageStarts() map[string]clock.Time {
	starts := map[string]clock.Time{}
	for labels, g := range c.groups {
		if start, seen := starts[labels.Stage]; labels.Stage != "" && !labels.Warmup && (!seen || g.FirstDue < start) {
			starts[labels.Stage] = g.FirstDue
		}
	}
	return starts
}

func (c *Collector) stageOrder() []string {
	starts := c.StageStarts()
	return slices.SortedFunc(maps.Keys(starts), func(a, b string) int {
		return cmp.Or(cmp.Compare(starts[a], starts[b]), cmp.Compare(a, b))
	})
}

func (c *Collector) figuresBy(nameOf func(result.Labels) string) map[string]result.Figures {
	totals := map[string]*Totals{}
	for _, labels := range c.labels() {
		if name := nameOf(labels); name != "" && !labels.Warmup {
			if totals[name] == nil {
				totals[name] = new(Totals)
			}
			totals[name].Merge(&c.groups[labels].Totals)
		}
	}
	figures := make(map[string]result.Figures, len(totals))
	for name, t := range totals {
		figures[name] = t.Figures()
	}
	return figures
}
