package sweep

import (
	"cmp"
	"errors"
	"slices"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
)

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
		if !c.holds(index) {
			continue
		}
		p, err := c.point(index)
		if err != nil {
			return nil, err
		}
		if p != nil {
			c.Points = append(c.Points, *p)
		}
	}
	return &c.Result, nil
}

// holds reports whether a point belongs in Points, given those that are there already.
func (c *comparison) holds(index int) bool {
	isBest := c.Best != nil && index == *c.Best
	return c.Total <= MaxHeld || index == c.Baseline || isBest || c.front[index] && len(c.Points) < MaxHeld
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
	case failure == nil && view.Baseline == "":
		return study.ErrNothingFinished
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

func (r *pointRuns) firstKnown(names []string) string {
	for _, name := range names {
		if slices.ContainsFunc(r.readings, func(seed []reading) bool { return indexOf(seed, name) >= 0 }) {
			return name
		}
	}
	return metric.ErrorRate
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
