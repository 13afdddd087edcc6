package html

import (
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study/fleetimport"
)

// Import adds a fleet's load over time, and its latencies beside the predicted ones.
func (d *Document) Import(r *fleetimport.Result) {
	d.Verdict("", "Import from Prometheus", report.ImportTitle(r))
	d.Tiles(importTiles(r)...)
	hours := chart.Axis{Title: "Hours from " + r.From.Format("2006-01-02 15:04 MST"), Unit: "h"}
	load := chart.Series{Style: chart.Area}
	for i, rate := range r.Rates {
		load.Points = append(load.Points, chart.Point{X: (float64(i) + 0.5) * r.WindowS / 3600, Y: rate})
	}
	d.Charts(chart.Plot{Title: "Load", Wide: true, X: hours, Y: chart.Axis{Title: "Requests/s", Unit: "/s"}, Series: []chart.Series{load}})
	if b := r.Backtest; b != nil {
		d.Section("Windows that were not fitted")
		d.Charts(backtestCharts(r, hours)...)
		d.Section("Shares of requests under each bound")
		d.Charts(shareCharts(b.Shares)...)
	}
	d.Text(func(text *page.Page) { report.Import(text, r) })
}

func importTiles(r *fleetimport.Result) []Tile {
	tiles := []Tile{
		{Label: "Peak load", Value: page.Number(r.PeakRatePerS), Unit: "requests/s", Note: page.Number(r.RatePerS) + " on average"},
		{Label: "Mean prompt", Value: page.Number(r.InputTokens), Unit: "tokens", Note: page.Percent(r.HitRate) + " cached"},
		{Label: "Mean reply", Value: page.Number(r.OutputTokens), Unit: "tokens"},
	}
	if r.Backtest == nil {
		return tiles
	}
	addError := func(name string, percent *float64) {
		if percent != nil {
			tiles = append(tiles, Tile{Label: "Error in mean " + name, Value: page.Percent(*percent / 100), Note: "in " + page.Counted(len(r.Backtest.Windows), "tested window")})
		}
	}
	addError("TTFT", r.Backtest.ErrorPct.TTFT)
	addError("TPOT", r.Backtest.ErrorPct.TPOT)
	return tiles
}

func observedAndPredicted() []chart.Series {
	return []chart.Series{
		{Name: "observed", Style: chart.LineAndDots, Color: chart.Palette(0)},
		{Name: "predicted", Style: chart.LineAndDots, Color: chart.Palette(1)},
	}
}

func backtestCharts(r *fleetimport.Result, hours chart.Axis) (charts []chart.Chart) {
	ms := chart.Axis{Title: "ms", Unit: "ms"}
	axes := [...]chart.Axis{ms, ms, ms, {Title: "Requests on each replica", Unit: "requests"}, {Title: "Share of the cache", Unit: "share"}}
	for k, name := range fleetimport.FigureNames {
		series := observedAndPredicted()
		for _, w := range r.Backtest.Windows {
			if x, observed := w.From.Sub(r.From).Hours(), *w.Observed.All()[k]; observed > 0 {
				series[0].Points = append(series[0].Points, chart.Point{X: x, Y: observed})
				series[1].Points = append(series[1].Points, chart.Point{X: x, Y: *w.Predicted.All()[k]})
			}
		}
		if len(series[0].Points) > 0 {
			charts = append(charts, chart.Plot{Title: name + ", mean", X: hours, Y: axes[k], Series: series})
		}
	}
	return charts
}

func shareCharts(all []fleetimport.Shares) (charts []chart.Chart) {
	for _, s := range all {
		series := observedAndPredicted()
		for i := range min(len(s.BoundsMs), len(s.Observed), len(s.Predicted)) {
			series[0].Points = append(series[0].Points, chart.Point{X: s.BoundsMs[i], Y: s.Observed[i]})
			series[1].Points = append(series[1].Points, chart.Point{X: s.BoundsMs[i], Y: s.Predicted[i]})
		}
		charts = append(charts, chart.Plot{
			Title: s.Metric + " buckets", Series: series,
			X: chart.Axis{Title: "ms", Unit: "ms", Scale: chart.Auto}, Y: chart.Axis{Title: "Share of requests", Unit: "share"},
		})
	}
	return charts
}
