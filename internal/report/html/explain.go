package html

import (
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study/explain"
)

// Explanation fills the page with the cause of a slow tail, and its remedies.
func (d *Document) Explanation(r *explain.Result) {
	figure := Tile{Label: r.Metric, Value: page.Number(r.ValueMs), Unit: "ms"}
	if r.BoundMs > 0 {
		figure.Tone, figure.Note = toneIf(r.ValueMs <= r.BoundMs), "against a bound of "+page.Measure(r.BoundMs, "ms")
	}
	d.Verdict(figure.Tone, r.Metric+" explained · "+runSubject(r.Summary), r.Findings[0])
	d.Tiles(figure)
	if parts := r.Tail.Parts; len(parts) > 0 {
		d.Tiles(Tile{Label: "Of the slow requests' time", Value: page.Percent(parts[0].Share), Note: report.PartTitle(parts[0].Name)})
	}
	if len(r.Remedies) > 0 && r.Remedies[0].Helps {
		best := r.Remedies[0]
		d.Tiles(Tile{Label: "With the first remedy", Value: page.Number(*best.ValueMs), Unit: "ms", Note: best.Title})
	}
	d.Section("Cause and remedies")
	d.Charts(partBars(r), slowOverTime(r))
	d.Charts(remedyCharts(r)...)
	d.Section("Figures")
	d.Text(func(p *page.Page) {
		report.Explanation(p, r)
		report.Trust(p, r.Summary.Trust)
	})
	d.runSections(&Run{Summary: r.Summary})
}

func partBars(r *explain.Result) chart.Bars {
	bars := chart.Bars{Title: "Where their time went", Note: "The mean of the slowest " + page.Counted(r.Tail.Requests, "request"), X: msAxis}
	for _, part := range r.Tail.Parts {
		title, color := report.PartTitle(part.Name), prefillColor
		if _, isWait := report.WaitTitles[part.Name]; isWait {
			color = waitColor
		}
		bars.Rows = append(bars.Rows, chart.Bar(title, part.MeanMs, page.Measure(part.MeanMs, "ms"), color))
	}
	return bars
}

func slowOverTime(r *explain.Result) chart.Plot {
	plot := chart.Plot{
		Title: "When the slow requests were sent", Note: windowNote(r.Tail.Series, nil),
		Series: []chart.Series{{Style: chart.Area, Color: waitColor, Points: overTime(r.Tail.Series, nil)}},
	}
	plot.X, plot.Y = timeAxes(r.Tail.Series)
	return plot
}

func remedyCharts(r *explain.Result) []chart.Chart {
	const asItIs = "as it is"
	bars := chart.Bars{Title: r.Metric + " under each remedy", Note: "The same traffic, simulated again. Green remedies help.", X: msAxis}
	bars.Rows = []chart.Row{chart.Bar(asItIs, r.ValueMs, page.Measure(r.ValueMs, "ms"), chart.Palette(0))}
	cost := r.Summary.Cluster.Cost.USDPerHour
	dots := chart.Series{Style: chart.Dots}
	for _, remedy := range r.Remedies {
		color := chart.Muted
		if remedy.Helps {
			color = chart.Good
		}
		if ms := remedy.ValueMs; ms != nil {
			bars.Rows = append(bars.Rows, chart.Bar(remedy.Title, *ms, page.Measure(*ms, "ms"), color))
			dots.Points = append(dots.Points, chart.Point{X: remedy.USDPerHour, Y: *ms, Name: remedy.Title, Labelled: remedy.Helps, Color: color})
		}
	}
	dots.Points = append(dots.Points, chart.Point{X: cost, Y: r.ValueMs, Name: asItIs, Labelled: true}) // last, to lie over the remedies that change nothing
	if r.BoundMs > 0 {
		bars.Rules = boundRule(r.BoundMs)
	}
	if cost == 0 {
		return []chart.Chart{bars}
	}
	return []chart.Chart{bars, chart.Plot{Title: "Cost against " + r.Metric, X: costAxis, Y: msAxis, YRules: bars.Rules, Series: []chart.Series{dots}}}
}
