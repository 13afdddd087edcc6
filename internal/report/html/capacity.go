package html

import (
	"cmp"
	"math"

	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/capacity"
	"github.com/loadline/loadline/result"
)

// Capacity fills the page with a search for the highest load.
func (d *Document) Capacity(r *capacity.Result) {
	d.Verdict(toneIf(r.Level() > 0), "Capacity · "+runSubject(r.Summary), report.CapacityVerdict(r))
	if r.Level() > 0 {
		d.Tiles(capacityTile(r))
		d.Tiles(runTiles(r.Summary)...)
	}
	d.Section("Latency against load")
	for i, slo := range r.Summary.SLOs {
		plot := againstLoad(r, report.ObjectiveTitle(slo), unitAxis(slo.Unit), func(p *capacity.Probe) *float64 {
			if i >= len(p.SLOs) {
				return nil
			}
			return p.SLOs[i].Value
		})
		if o, ok := objectiveOf(slo); ok {
			plot.YRules = boundRule(o.Bound)
		}
		d.Charts(plot)
	}
	for _, l := range mainLatencies {
		if bounds(r.Summary.SLOs, l, "") != nil {
			continue
		}
		d.Charts(againstLoad(r, shortTitle(l)+" p99", msAxis, func(p *capacity.Probe) *float64 {
			if d := *l.In(&p.Figures); d != nil {
				return &d.P99
			}
			return nil
		}))
	}
	d.Charts(againstLoad(r, "Output", chart.Axis{Title: "tokens/s", Unit: "tokens/s"}, func(p *capacity.Probe) *float64 {
		return &cmp.Or(p.Throughput, &result.Throughput{}).OutputTokensPerS
	}))
	d.Section("The search")
	d.Text(func(p *page.Page) { report.Capacity(p, r) })
	if r.Level() > 0 {
		d.oneRun("At capacity", r.Summary)
	}
}

// capacityTile repeats the headline's figure. The run's own throughput is a little lower, since it also counts the time after the last arrival.
func capacityTile(r *capacity.Result) Tile {
	tile := Tile{Label: "Capacity"}
	tile.Value, tile.Unit = report.CapacityFigure(r, r.Level())
	if t := r.Summary.Throughput; t != nil {
		tile.Note = page.Number(t.OutputTokensPerS) + " output tokens/s"
	}
	return tile
}

// oneRun adds the run that stands behind a study's answer.
func (d *Document) oneRun(title string, s *result.Summary) {
	if s == nil {
		return
	}
	d.Section(title)
	d.Text(func(p *page.Page) {
		report.Facts(p, s)
		report.Latencies(p, s)
		for _, g := range report.Groupings(s) {
			report.Breakdown(p, g)
		}
	})
	d.cache(s)
}

func unitAxis(unit string) chart.Axis {
	if unit == "ms" {
		return msAxis
	}
	axis := chart.Axis{Title: cmp.Or(map[string]string{"/s": "a second", "$": "dollars"}[unit], unit), Unit: unit}
	if unit == "$" {
		axis.Name = func(v float64) string { return "$" + page.Number(v) }
	}
	return axis
}

func againstLoad(r *capacity.Result, title string, y chart.Axis, read func(*capacity.Probe) *float64) chart.Plot {
	plot := chart.Plot{Title: title, Note: "Green runs passed, and red ones did not", Y: y, X: chart.Axis{Title: "offered rate, a second", Unit: "/s"}}
	if r.Knob == study.ByConcurrency {
		plot.X = chart.Axis{Title: "concurrency", Unit: "at once"}
	}
	if r.Level() > 0 {
		plot.XRules = []chart.Rule{{At: r.Level(), Label: "capacity"}}
	}
	curve := chart.Series{Style: chart.LineAndDots, Color: chart.Muted}
	for _, p := range report.Curve(r) {
		curve.Points = append(curve.Points, chart.Point{X: p.Load, Y: *cmp.Or(read(&p), new(math.NaN())), Color: toneIf(p.Passed), Name: p.Outcome()})
	}
	plot.Series = []chart.Series{curve}
	return plot
}
