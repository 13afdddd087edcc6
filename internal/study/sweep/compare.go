package sweep

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
)

// A View says how to compare the points. It changes nothing that is run or stored.
type View struct {
	// Baseline names a point by some of its values, like router=random. By default it is the first that could be run.
	Baseline string
	// Focus is the metric to rank by. By default the capacity, the first objective's, or ttft.p99.
	Focus string
	// Front is two metrics to trade off. By default the focus, and the cost or else the throughput.
	Front []string
}

// named lists the metrics that the view asks for. The first is empty if it has no focus.
func (v View) named() []string { return append([]string{v.Focus}, v.Front...) }

// A comparison builds a Result, and reads again the points that a large one does not hold.
type comparison struct {
	Result
	sweep    *Sweep
	baseline *pointRuns
	front    map[int]bool
	// kept holds the figures of the first points, or nil for one that is not finished.
	kept []*figures
}

// maxKeptRuns bounds the memory of the figures that are kept, at a few hundred bytes a run. Those of further runs are decoded again.
const maxKeptRuns = 300_000

// checkView finds what is wrong with a view before anything is run.
func (w *Sweep) checkView(view View) error {
	if len(view.Front) != 0 && len(view.Front) != 2 {
		return badinput.At("--front", 0, "", "write two metrics, like usd_per_hour,ttft.p99")
	}
	if len(view.Front) == 2 && view.Front[0] == view.Front[1] {
		return badinput.At("--front", 0, "", "a Pareto frontier trades one metric against another; write two different ones, like usd_per_hour,ttft.p99")
	}
	names := slices.Clone(usualNames)
	for _, o := range study.Objectives(w.base) {
		names = append(names, strings.TrimSuffix(o.Metric+"."+o.Statistic, "."))
	}
	for tier := range w.base.Cluster.Tiers {
		names = append(names, TierHitRate+tier)
	}
	slices.Sort(names[len(usualNames):])
	for _, name := range view.named() {
		_, inTable := metric.Named(name)
		switch bare := name[strings.LastIndex(name, ":")+1:]; {
		case name == Capacity && !w.Capacity:
			return badinput.Errorf("only a sweep with --capacity has that metric")
		case name != "" && !inTable && bare != metric.GoodputShare && !slices.Contains(names, bare):
			return badinput.Errorf("%q is not a metric of this sweep; %s", name, badinput.Suggest(name, names))
		}
	}
	_, err := w.Axes.Find(view.Baseline)
	return err
}

// Compare sums up the points that are finished. It holds only a few of them at a time.
func (w *Sweep) Compare(view View) (*Result, error) {
	if err := w.setView(view); err != nil {
		return nil, err
	}
	c := &comparison{sweep: w, Result: Result{Header: study.NewHeader(Kind), Model: runner.ModelTitle(w.base), Seeds: w.Seeds, Total: w.Axes.Points(), Axes: []string{}}}
	c.source = c
	if w.Axes.Varies("model", "served_model_name") {
		c.Model = ""
	}
	for _, axis := range w.Axes {
		c.Axes = append(c.Axes, axis.Name)
	}
	if err := c.chooseBaseline(view); err != nil {
		return nil, err
	}
	rankedPoints, err := c.survey(view)
	if err != nil {
		return nil, err
	}
	for _, name := range view.named() {
		if _, known := c.Metric(name); name != "" && !known {
			c.Warnf(notice.About("no-such-metric", name), "No point has %s, so nothing is ranked by it.", name)
		}
	}
	c.rank(rankedPoints, view)
	for index := range c.Total {
		if c.Total <= MaxHeld || index == c.Baseline || c.Best != nil && index == *c.Best || c.front[index] && len(c.Points) < MaxHeld {
			if p, err := c.point(index); err != nil {
				return nil, err
			} else if p != nil {
				c.Points = append(c.Points, *p)
			}
		}
	}
	return &c.Result, nil
}

// chooseBaseline also settles the focus, from what that point has.
func (c *comparison) chooseBaseline(view View) (err error) {
	named, _ := c.sweep.Axes.Find(view.Baseline)
	var failure *jobResult
	for c.Baseline = named; c.Baseline < c.Total; c.Baseline++ {
		c.baseline, err = c.sweep.runsOf(c.Baseline, outline)
		if err != nil {
			return err
		}
		if c.baseline != nil && c.baseline.seeds[0].Summary != nil {
			c.Focus = cmp.Or(view.Focus, c.baseline.usualFocus())
			return nil
		}
		if c.baseline != nil {
			failure = cmp.Or(failure, c.baseline.seeds[0])
		}
		if view.Baseline != "" {
			break
		}
	}
	switch {
	case failure == nil:
		return errors.New("the baseline is not finished, so there is nothing to compare yet")
	case failure.Bug:
		return errors.New(failure.Error)
	}
	return badinput.Errorf("%s", failure.Error)
}

func (r *pointRuns) usualFocus() string {
	names := []string{Capacity}
	for _, slo := range r.seeds[0].Summary.SLOs {
		names = append(names, MetricOf(slo).Name)
	}
	return r.firstKnown(append(names, "ttft.p99", "e2e.p99"))
}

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

func (r *pointRuns) firstKnown(names []string) string {
	for _, name := range names {
		if slices.ContainsFunc(r.readings, func(seed []reading) bool { return indexOf(seed, name) >= 0 }) {
			return name
		}
	}
	return metric.ErrorRate
}

func (o *jobResult) failureCode() string {
	if o.Bug {
		return notice.InternalError
	}
	return "point-not-run"
}

// A surveyedPoint is what a survey takes from one point.
type surveyedPoint struct {
	*pointRuns
	notices notice.List
	ranked  rankedPoint
	digest  uint64
}

// surveyPoint returns nil for a point that is not finished. It changes nothing, so many calls may run at once.
func (w *Sweep) surveyPoint(index int, ranked *[rankedCount]string) (*surveyedPoint, error) {
	r, err := w.runsOf(index, outline)
	if r == nil {
		return nil, err
	}
	p, summary := &surveyedPoint{pointRuns: r}, r.seeds[0].Summary
	if summary == nil {
		p.notices.Add(notice.Notice{Code: r.seeds[0].failureCode(), Level: notice.Warning, Text: "Not run: " + r.error + "."})
		return p, nil
	}
	p.notices = notice.Of(summary).At(notice.Warning)
	for _, o := range r.seeds {
		p.notices.Add(notice.Of(o.Summary).At(notice.Invalid)...)
	}
	judged := Point{
		SeedsMet: r.met, SeedsOverloaded: r.overloaded, Summary: summary,
		Metrics: map[string]study.Interval{metric.ErrorRate: r.estimate(metric.ErrorRate)},
	}
	p.ranked, p.digest = rankedPoint{index: index, sound: judged.Sound(w.Seeds), lossy: judged.Lossy()}, digestOf(r.figures)
	for i, name := range ranked {
		p.ranked.values[i] = math.NaN()
		if figure := r.estimate(name); figure.N > 0 {
			p.ranked.values[i] = figure.Mean
		}
	}
	return p, nil
}

func (c *comparison) survey(view View) (rankedPoints []rankedPoint, err error) {
	var tally notice.Tally
	effects, ranked := newEffects(c.sweep.Axes), c.rankedMetrics(view)
	c.kept = make([]*figures, min(c.Total, maxKeptRuns/c.Seeds))
	var lastMetrics []Metric
	err = inOrder(c.Total, func(index int) (*surveyedPoint, error) { return c.sweep.surveyPoint(index, &ranked) }, func(p *surveyedPoint) error {
		c.Done++
		tally.Add(p.index, p.notices...)
		if p.index < len(c.kept) {
			c.kept[p.index] = p.figures
		}
		summary := p.seeds[0].Summary
		if summary == nil {
			c.Failed++
			return nil
		}
		if !slices.Equal(p.metrics, lastMetrics) { // Most points have the same metrics, and then share one list.
			lastMetrics = p.metrics
			c.noteMetrics(p.pointRuns)
		}
		p.metrics = lastMetrics
		c.Mode, c.Trust = summary.Mode, latency.Weaker(c.Trust, summary.Trust)
		if p.met == c.Seeds {
			c.Met++
		}
		effects.digests[p.index] = p.digest
		rankedPoints = append(rankedPoints, p.ranked)
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(c.Metrics, func(a, b Metric) int { return position(a) - position(b) })
	c.Attach(notice.Of(c.baseline.seeds[0].Summary).At(notice.Note)...)
	c.Attach(study.MergeNotices(&tally, c.sweep.Axes.Title, c.Done)...)
	c.Attach(effects.warnings()...)
	return rankedPoints, nil
}

func (c *comparison) noteMetrics(r *pointRuns) {
	for _, m := range r.metrics {
		if m.Name == Capacity && r.seeds[0].Knob == study.ByConcurrency {
			m.Unit = ""
		}
		if _, known := c.Metric(m.Name); !known {
			c.Metrics = append(c.Metrics, m)
		}
	}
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
	loss := func(s rankedPoint, i int) float64 { // lower is better
		if m, _ := c.Metric(names[i]); m.More {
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
	slices.SortStableFunc(rankedPoints, func(a, b rankedPoint) int {
		return cmp.Or(cmp.Compare(loss(a, x), loss(b, x)), cmp.Compare(loss(a, y), loss(b, y)))
	})
	var last rankedPoint
	for i, s := range rankedPoints {
		if i == 0 || loss(s, y) < loss(last, y) || loss(s, y) == loss(last, y) && loss(s, x) == loss(last, x) {
			c.front[s.index], last = true, s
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

// point returns nil for a point that is not finished.
func (c *comparison) point(index int) (*Point, error) {
	r, err := c.sweep.runsOf(index, whole)
	if r == nil {
		return nil, err
	}
	p := c.outlineOf(r.figures)
	p.Summary = r.seeds[0].Summary
	if p.Summary == nil {
		return p, nil
	}
	p.Metrics, p.Change = map[string]study.Interval{}, map[string]study.Interval{}
	for _, cell := range c.appendCells(nil, r.figures) {
		p.Metrics[cell.name] = cell.value
		if cell.change.N > 0 {
			p.Change[cell.name] = cell.change
		}
	}
	return p, nil
}

// outlineOf is a point without its metrics and its summary.
func (c *comparison) outlineOf(f *figures) *Point {
	return &Point{
		Index: f.index, Values: c.sweep.Axes.Labels(f.index), Error: f.error, Limit: f.limit,
		SeedsMet: f.met, SeedsOverloaded: f.overloaded, Pareto: c.front[f.index],
	}
}

// A cell is one metric of one point. A change that is not known has an N of 0.
type cell struct {
	name          string
	value, change study.Interval
}

func (c *comparison) appendCells(cells []cell, f *figures) []cell {
	for i, m := range f.metrics {
		samples := f.samplesAt(i)
		next := cell{name: m.Name, value: study.Estimate(samples)}
		if f.index != c.Baseline {
			next.change, _ = study.PairedChange(samples, c.baseline.samplesOf(m.Name))
		}
		cells = append(cells, next)
	}
	return cells
}

// figuresOf returns nil for a point that is not finished.
func (c *comparison) figuresOf(index int) (*figures, error) {
	if index < len(c.kept) {
		return c.kept[index], nil
	}
	r, err := c.sweep.runsOf(index, outline)
	if r == nil {
		return nil, err
	}
	return r.figures, nil
}
