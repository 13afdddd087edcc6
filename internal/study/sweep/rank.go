package sweep

import (
	"cmp"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/metric"
)

// A rankedPoint is the little that is kept of each point in order to rank them.
type rankedPoint struct {
	index int
	sound bool // It kept up and met its objectives on every seed.
	lossy bool // See Point.Lossy.
	// values holds the metrics that rankedMetrics names, with NaN for one that the point lacks.
	values [rankedCount]float64
}

// The metrics that are kept of each point.
const (
	rankedFocus = iota
	rankedCost
	rankedThroughput
	rankedTokenCost
	rankedLatency
	rankedFrontX
	rankedFrontY
	rankedCount
)

func (c *comparison) rankedMetrics(view View) [rankedCount]string {
	names := [rankedCount]string{c.Focus, metric.Cost, metric.Throughput, metric.TokenCost, c.baseline.mainLatency()}
	copy(names[rankedFrontX:], view.Front)
	return names
}

// mainLatency is that of the first objective on one, or else the tail of the time to the first token.
func (r *pointRuns) mainLatency() string {
	var names []string
	for _, slo := range r.seeds[0].Summary.SLOs {
		if slo.Unit == metric.Milliseconds {
			names = append(names, MetricOf(slo).Name)
		}
	}
	return r.firstKnown(append(names, "ttft.p99", "e2e.p99"))
}

// rank finds the best point and the front. Points that are not sound take part only if none is,
// and those that lose requests only if all do, since the latencies of the rest would flatter them.
func (c *comparison) rank(rankedPoints []rankedPoint, view View) {
	names := c.rankedMetrics(view)
	all := slices.Clone(rankedPoints)
	if slices.ContainsFunc(rankedPoints, func(s rankedPoint) bool { return s.sound }) {
		rankedPoints = slices.DeleteFunc(rankedPoints, func(s rankedPoint) bool { return !s.sound })
	} else if slices.ContainsFunc(rankedPoints, func(s rankedPoint) bool { return !s.lossy }) {
		rankedPoints = slices.DeleteFunc(rankedPoints, func(s rankedPoint) bool { return s.lossy })
	}
	var moreIsBetter [rankedCount]bool
	for i, name := range names {
		m, _ := c.Metric(name)
		moreIsBetter[i] = m.More
	}
	loss := func(s rankedPoint, i int) float64 { // lower is better
		if moreIsBetter[i] {
			return -s.values[i]
		}
		return s.values[i]
	}
	if ranked := having(rankedPoints, rankedFocus, rankedFocus); len(ranked) > 0 {
		c.Best = new(slices.MinFunc(ranked, func(a, b rankedPoint) int { return cmp.Compare(loss(a, rankedFocus), loss(b, rankedFocus)) }).index)
	}
	x, y, found := c.frontAxes(all, rankedPoints, view)
	if !found {
		return
	}
	c.Front, c.front = []string{names[x], names[y]}, map[int]bool{}
	rankedPoints = having(rankedPoints, x, y)
	slices.SortFunc(rankedPoints, func(a, b rankedPoint) int {
		return cmp.Or(cmp.Compare(loss(a, x), loss(b, x)), cmp.Compare(loss(a, y), loss(b, y)))
	})
	var last rankedPoint
	for i, s := range rankedPoints {
		if i == 0 || loss(s, y) < loss(last, y) || loss(s, y) == loss(last, y) && loss(s, x) == loss(last, x) {
			c.front[s.index] = true
			last = s
		}
	}
}

// frontAxes chooses the two metrics that the Pareto frontier trades off. They are never the same one.
func (c *comparison) frontAxes(all, ranked []rankedPoint, view View) (x, y int, found bool) {
	// The time that the last requests take to finish moves the throughput a little by itself, and so does an overload.
	costVaries, loadVaries := relativeRange(all, rankedCost) > 1e-6, relativeRange(ranked, rankedThroughput) > 0.1 && !c.sweep.Capacity
	switch {
	case len(view.Front) == 2:
		return rankedFrontX, rankedFrontY, true
	case !costVaries && !loadVaries:
		return 0, 0, false
	case c.Focus == metric.Cost || c.Focus == metric.TokenCost || c.Focus == metric.Throughput && !costVaries:
		return rankedFocus, rankedLatency, true
	case costVaries && loadVaries:
		return rankedTokenCost, rankedFocus, true
	case costVaries:
		return rankedCost, rankedFocus, true
	}
	return rankedThroughput, rankedFocus, true
}

// having keeps the points that have two of the ranked metrics.
func having(rankedPoints []rankedPoint, i, j int) []rankedPoint {
	return slices.DeleteFunc(slices.Clone(rankedPoints), func(s rankedPoint) bool { return math.IsNaN(s.values[i] + s.values[j]) })
}

// relativeRange is how far a metric's highest value lies above its lowest, as a share of the highest.
func relativeRange(rankedPoints []rankedPoint, i int) float64 {
	low, high := math.Inf(1), 0.0
	for _, s := range having(rankedPoints, i, i) {
		low, high = min(low, s.values[i]), max(high, s.values[i])
	}
	return 1 - low/high
}
