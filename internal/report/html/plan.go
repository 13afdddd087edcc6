package html

import (
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study/plan"
	"github.com/loadline/loadline/result"
)

var costAxis = chart.Axis{Title: "dollars an hour", Name: usd}

// Plan fills the page with the cheapest fleet and its rivals.
func (d *Document) Plan(r *plan.Result) {
	confirmed := len(r.Fleets) > 0 && !r.Interrupted
	d.Verdict(toneIf(confirmed), "Plan · Simulated "+r.Model, report.PlanVerdict(r))
	if confirmed {
		d.Tiles(fleetTiles(&r.Fleets[0], r.BreakEven)...)
	}
	if len(r.Fleets) > 1 {
		d.Section("Cost against latency")
		d.Charts(fleetCosts(r))
		for _, o := range r.Fleets[0].SLOs {
			d.Charts(costAgainst(r, o.SLO))
		}
	}
	if len(r.Techniques) > 1 {
		d.Section("Techniques")
		d.Charts(techniqueCosts(r))
	}
	d.Section("The fleets")
	d.Text(func(p *page.Page) { report.Plan(p, r) })
	if confirmed {
		d.oneRun("The cheapest, on its first seed", r.Fleets[0].Summary)
	}
}

func fleetTiles(f *plan.Fleet, api *plan.BreakEven) []Tile {
	headroom := Tile{Label: "Headroom", Value: report.HeadroomText(f), Note: "more load before it misses"}
	cost := costTile(f.USDPerHour, 0)
	if f.Money != nil {
		cost.Note = "$" + page.Dollars(f.Money.USDPerMonth) + " a month"
	}
	fleet := Tile{Label: "Fleet", Value: page.Count(f.GPUs), Unit: "× " + f.GPU, Note: "in " + page.Counted(f.Replicas, "replica")}
	switch s := f.Sensitivity; {
	case s == nil || s.GPUsIfFaster == 0 || s.GPUsIfFaster == s.GPUsIfSlower:
	case s.GPUsIfSlower == 0:
		fleet.Note += "; " + page.Count(s.GPUsIfFaster) + " GPUs or more with model error"
	default:
		fleet.Note += "; " + page.Count(s.GPUsIfFaster) + " to " + page.Count(s.GPUsIfSlower) + " GPUs with model error"
	}
	tiles := []Tile{fleet, cost}
	if api != nil {
		tiles = append(tiles, Tile{Label: "The API would cost", Value: "$" + page.Dollars(api.APIUSDPerMonth), Note: "a month, for the same traffic"})
	}
	tiles = append(tiles, headroom)
	for _, o := range f.SLOs[:min(len(f.SLOs), 3)] {
		tiles = append(tiles, Tile{
			Label: report.ObjectiveTitle(o.SLO), Value: page.Measure(o.Interval.Mean, o.Unit), Tone: chart.Good, Note: "the mean of " + page.Counted(f.Seeds, "seed"),
		})
	}
	return tiles
}

func fleetColor(rank int) chart.Color {
	if rank == 0 {
		return chart.Good
	}
	return chart.Palette(0)
}

func fleetCosts(r *plan.Result) chart.Bars {
	bars := chart.Bars{Title: "What it costs to meet the objectives", X: costAxis, Wide: true}
	for i, f := range r.Fleets[:min(len(r.Fleets), maxRows)] {
		bars.Rows = append(bars.Rows, chart.Bar(report.FleetTitle(r, &f), f.USDPerHour, usd(f.USDPerHour), fleetColor(i)))
	}
	return bars
}

func techniqueCosts(r *plan.Result) chart.Bars {
	bars := chart.Bars{Title: "What each technique saves", X: costAxis, Wide: true}
	for i, step := range r.Techniques {
		if f := step.Fleet; f != nil {
			bars.Rows = append(bars.Rows, chart.Bar(report.TechniqueTitle(step), f.USDPerHour, usd(f.USDPerHour), fleetColor(len(r.Techniques)-1-i)))
		}
	}
	return bars
}

func costAgainst(r *plan.Result, slo result.SLO) chart.Plot {
	title := report.ObjectiveTitle(slo)
	dots := chart.Series{Style: chart.Dots}
	for i, f := range r.Fleets {
		for _, o := range f.SLOs {
			if report.ObjectiveTitle(o.SLO) == title {
				name := report.ChoiceTitle(r, f.Choice)
				if r.Search == plan.Full { // Its choice has the layout of only one pool.
					name = report.FleetTitle(r, &f)
				}
				dots.Points = append(dots.Points, chart.Point{
					X: f.USDPerHour, Y: o.Interval.Mean, Low: o.Interval.Low, High: o.Interval.High,
					Name: name, Labelled: true, Color: fleetColor(i),
				})
			}
		}
	}
	plot := chart.Plot{Title: title, Note: intervalNote + "; the cheapest is green", X: costAxis, Y: unitAxis(slo.Unit), Series: []chart.Series{dots}}
	plot.X.Scale = chart.Log // the cheap fleets are the ones to tell apart
	if o, ok := objectiveOf(slo); ok {
		plot.YRules = boundRule(o.Bound)
	}
	return plot
}
