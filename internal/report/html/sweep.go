package html

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/sweep"
)

const intervalNote = "Means over the seeds, with 95% intervals"

// Sweep fills the page with the points of a sweep.
func (d *Document) Sweep(r *sweep.Result) {
	var tone chart.Color
	if r.Done < r.Total || r.Met == 0 {
		tone = chart.Warn
	}
	d.Verdict(tone, report.SweepTitle(r), cmp.Or(report.SweepVerdict(r), "Nothing to compare: "+page.Counted(r.Done, "point")+" done"))
	v := sweepView{r, slices.DeleteFunc(slices.Clone(r.Points), func(p sweep.Point) bool { return p.Metrics == nil })}
	if len(v.points) > sweep.MaxHeld {
		v.points = slices.DeleteFunc(v.points, func(p sweep.Point) bool { return !p.Pareto && !v.isBest(&p) && p.Index != r.Baseline })
		v.points = v.points[:min(len(v.points), sweep.MaxHeld)]
	}
	if len(v.points) > 1 {
		shown := v.metrics()
		d.Tiles(v.tiles(shown)...)
		d.Section("How the points compare")
		for _, m := range shown {
			d.Charts(v.chart(m))
		}
		d.Charts(v.front())
	}
	d.Section("Points")
	d.Text(func(p *page.Page) { report.Sweep(p, r) })
}

// A sweepView is the points that are drawn.
type sweepView struct {
	*sweep.Result
	points []sweep.Point
}

func (v sweepView) isBest(p *sweep.Point) bool { return v.Best != nil && *v.Best == p.Index }

func (v sweepView) metrics() []sweep.Metric {
	const maxCharts = 6
	focus, _ := v.Metric(v.Focus)
	all := append([]sweep.Metric{focus}, slices.DeleteFunc(report.SweepColumns(v.Result, v.points), v.isFlat)...)
	return all[:min(len(all), maxCharts)]
}

func (v sweepView) isFlat(m sweep.Metric) bool {
	low, high := math.Inf(1), 0.0
	for _, p := range v.points {
		if value := p.Metrics[m.Name]; value.N > 0 {
			low, high = min(low, value.Mean), max(high, value.Mean)
		}
	}
	return high <= 1.01*low
}

func (v sweepView) tiles(metrics []sweep.Metric) (tiles []Tile) {
	best := slices.IndexFunc(v.points, func(p sweep.Point) bool { return v.isBest(&p) })
	if best < 0 {
		return nil
	}
	for _, m := range metrics {
		if value := v.points[best].Metrics[m.Name]; value.N > 0 {
			tile := Tile{Label: report.MetricTitle(m), Value: report.MetricFormat(m)(value.Mean), Note: "at the best point"}
			if change := v.points[best].Change[m.Name]; change.N > 0 && *v.Best != v.Baseline {
				tile.Note = page.Change(change.Mean) + " from the baseline"
			}
			tiles = append(tiles, tile)
		}
	}
	return tiles
}

func (v sweepView) note() string {
	switch {
	case len(v.points) < v.Done-v.Failed:
		return "Only the baseline, the best and the Pareto frontier"
	case v.Seeds > 1:
		return intervalNote
	}
	return ""
}

func (v sweepView) chart(m sweep.Metric) chart.Chart {
	if axis := v.numericAxis(); axis != "" {
		return v.curves(m, axis)
	}
	return v.bars(m)
}

// numericAxis is the one to draw curves along: that of the load if there is one, or else the one with most values.
func (v sweepView) numericAxis() (chosen string) {
	const fewest = 3
	most := fewest - 1
	for _, axis := range v.Axes {
		values := map[float64]bool{}
		isNumeric := !slices.ContainsFunc(v.points, func(p sweep.Point) bool {
			value, err := strconv.ParseFloat(string(p.Values[axis]), 64)
			values[value] = true
			return err != nil
		})
		switch isLoad := strings.HasSuffix(axis, study.ByRate) || strings.HasSuffix(axis, study.ByConcurrency); {
		case isNumeric && isLoad && len(values) >= fewest:
			return axis
		case isNumeric && len(values) > most:
			chosen, most = axis, len(values)
		}
	}
	return chosen
}

// curves has one for each combination of the other axes, unless they are too many to tell apart.
func (v sweepView) curves(m sweep.Metric, axis string) chart.Plot {
	plot := chart.Plot{
		Title: report.MetricTitle(m) + " against " + axis, Note: v.note(), X: chart.Axis{Title: axis, Scale: chart.Auto}, Y: unitAxis(m.Unit), YRules: v.bounds(m),
	}
	all := chart.Series{Style: chart.Dots}
	for _, p := range v.points {
		value := p.Metrics[m.Name]
		if value.N == 0 {
			value.Mean = math.NaN() // a gap, so that a curve has the same colour in every chart
		}
		var others []string
		for _, other := range v.Axes {
			if other != axis {
				others = append(others, other+"="+string(p.Values[other]))
			}
		}
		name := strings.Join(others, " ")
		i := slices.IndexFunc(plot.Series, func(s chart.Series) bool { return s.Name == name })
		if i < 0 {
			i = len(plot.Series)
			plot.Series = append(plot.Series, chart.Series{Name: name, Style: chart.LineAndDots})
		}
		x, _ := strconv.ParseFloat(string(p.Values[axis]), 64)
		point := chart.Point{X: x, Y: value.Mean, Low: value.Low, High: value.High, Name: report.PointTitle(v.Result, &p)}
		plot.Series[i].Points, all.Points = append(plot.Series[i].Points, point), append(all.Points, point)
	}
	for _, s := range plot.Series {
		slices.SortStableFunc(s.Points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
	}
	if len(plot.Series) > chart.PaletteSize {
		plot.Series = []chart.Series{all}
	}
	return plot
}

func (v sweepView) bars(m sweep.Metric) chart.Bars {
	bars := chart.Bars{Title: report.MetricTitle(m), Note: v.note(), X: unitAxis(m.Unit), Wide: len(v.Axes) > 1}
	points := slices.DeleteFunc(slices.Clone(v.points), func(p sweep.Point) bool { return p.Metrics[m.Name].N == 0 })
	if len(points) > maxRows {
		slices.SortStableFunc(points, func(a, b sweep.Point) int {
			if m.More {
				a, b = b, a
			}
			return cmp.Compare(a.Metrics[m.Name].Mean, b.Metrics[m.Name].Mean)
		})
		points, bars.Note = points[:maxRows], fmt.Sprintf("The best %d of %s", maxRows, page.Count(len(points)))
	}
	largest := 0.0
	for _, p := range points {
		value, color := p.Metrics[m.Name], chart.Palette(0)
		if v.isBest(&p) {
			color = chart.Good
		}
		row := chart.Bar(report.PointTitle(v.Result, &p), value.Mean, report.MetricFormat(m)(value.Mean), color)
		row.High = value.High
		if value.Low != nil {
			row.Low = new(max(*value.Low, 0)) // no metric is below 0, though a wide interval may reach there
		}
		bars.Rows = append(bars.Rows, row)
		largest = max(largest, value.Mean)
	}
	bars.Rules = slices.DeleteFunc(v.bounds(m), func(rule chart.Rule) bool { return rule.At > 3*largest })
	return bars
}

// bounds marks the objectives on a metric, as the first point has them.
func (v sweepView) bounds(m sweep.Metric) (rules []chart.Rule) {
	if s := v.points[0].Summary; s != nil {
		for _, slo := range s.SLOs {
			if o, ok := objectiveOf(slo); ok && sweep.MetricOf(slo).Name == m.Name {
				rules = append(rules, chart.Rule{At: o.Bound, Label: slo.Expr, Color: chart.Bad})
			}
		}
	}
	return rules
}

func (v sweepView) front() chart.Plot {
	if len(v.Front) != 2 {
		return chart.Plot{}
	}
	x, _ := v.Metric(v.Front[0])
	y, _ := v.Metric(v.Front[1])
	rest := chart.Series{Name: "others", Style: chart.Dots, Color: chart.Muted}
	front := chart.Series{Name: "Pareto frontier: no point is better in both", Style: chart.LineAndDots, Color: chart.Palette(0)}
	for _, p := range v.points {
		across, up := p.Metrics[x.Name], p.Metrics[y.Name]
		point := chart.Point{X: across.Mean, Y: up.Mean, Name: report.PointTitle(v.Result, &p), Labelled: p.Pareto}
		switch {
		case across.N == 0 || up.N == 0:
		case p.Pareto:
			front.Points = append(front.Points, point)
		default:
			rest.Points = append(rest.Points, point)
		}
	}
	slices.SortStableFunc(front.Points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
	plot := chart.Plot{
		Title: report.MetricTitle(y) + " against " + report.MetricTitle(x), Wide: true,
		X: unitAxis(x.Unit), Y: unitAxis(y.Unit), YRules: v.bounds(y), Series: []chart.Series{rest, front},
	}
	plot.X.Title = report.MetricTitle(x)
	if x.Unit == "$" {
		plot.X.Scale = chart.Log
	}
	return plot
}
