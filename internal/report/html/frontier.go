package html

import (
	"fmt"

	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study/frontier"
)

// Frontier fills the page with a curve for each GPU and engine.
func (d *Document) Frontier(r *frontier.Result) {
	d.Verdict(toneIf(len(r.Points) > 0 && !r.Interrupted), "Frontier · Simulated "+r.Model, report.FrontierVerdict(r))
	if len(r.Points) > 0 {
		d.Section("The Pareto frontier")
		d.Charts(
			frontierPlot(r, "Throughput against speed", chart.Axis{Title: "output tokens a second for each GPU"},
				func(p frontier.Point) float64 { return p.TokensPerSPerGPU }),
			frontierPlot(r, "Cost against speed", chart.Axis{Title: "dollars for a million output tokens", Scale: chart.Auto},
				func(p frontier.Point) float64 { return p.USDPerMillionOutputTokens }),
		)
	}
	d.Section("The points")
	d.Text(func(p *page.Page) { report.Frontier(p, r) })
}

func frontierPlot(r *frontier.Result, title string, y chart.Axis, value func(frontier.Point) float64) chart.Plot {
	plot := chart.Plot{
		Title: title, Note: "Point at a dot for its fleet", Wide: true, Tall: true, X: chart.Axis{Title: "output tokens a second for each user"}, Y: y,
	}
	for i, points := range r.Curves() {
		series := chart.Series{Name: report.CurveTitle(points[0].Curve), Style: chart.LineAndDots, Color: chart.Palette(i)}
		for _, p := range points {
			if value(p) > 0 {
				name := fmt.Sprintf("%s, %s", report.DesignText(p.Design), page.Counted(p.Concurrency, "session"))
				series.Points = append(series.Points, chart.Point{X: p.TokensPerSPerUser, Y: value(p), Name: name})
			}
		}
		plot.Series = append(plot.Series, series)
	}
	return plot
}
