package html

import (
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study/dayplan"
)

var gpuAxis = chart.Axis{Title: "GPUs"}

// DayPlan fills the page with the GPUs of each model over the day, against a fixed fleet's and foresight's.
func (d *Document) DayPlan(r *dayplan.Result) {
	d.Verdict(toneIf(r.Met), "Plan for a day · Simulated", report.DayPlanVerdict(r))
	if r.Seeds > 0 {
		d.Tiles(dayTiles(r)...)
	}
	d.Section("GPUs over the day")
	d.Charts(stackedGPUs(r))
	d.Section("The plan")
	d.Text(func(p *page.Page) { report.DayPlan(p, r) })
	d.Section("Each model")
	for i, m := range r.Models {
		if m.GPUs != nil {
			d.Charts(modelGPUs(r, &m, chart.Palette(i)))
		}
	}
	if r.Scenario != "" {
		d.Section("Setup")
		d.Folded("The scenario, with all that the plan chose", r.Scenario)
	}
}

func dayTiles(r *dayplan.Result) []Tile {
	priced := func(note string, dollars float64) string {
		if dollars == 0 {
			return note
		}
		return usd(dollars) + ", " + note
	}
	tiles := []Tile{
		{Label: "The plan", Value: page.Number(r.GPUHours), Unit: "GPU-hours", Note: priced("start-ups included", r.USD), Tone: toneIf(r.Met)},
		{Label: "A fixed fleet", Value: page.Number(r.FixedGPUHours), Unit: "GPU-hours", Note: priced("sized for each peak", r.FixedUSD)},
		{Label: "With foresight", Value: page.Number(r.ForesightGPUHours), Unit: "GPU-hours", Note: "an estimate of the least"},
	}
	for _, b := range r.Budget {
		tiles = append(tiles, Tile{Label: "Peak on " + b.GPU, Value: page.Count(b.PeakGPUs), Unit: "GPUs", Note: fmt.Sprintf("of the nodes' %s", page.Count(b.GPUs))})
	}
	return tiles
}

func dayPoints(r *dayplan.Result, values []float64) (points []chart.Point) {
	for w, value := range values {
		points = append(points, chart.Point{X: (float64(w) + 0.5) * r.WindowS, Y: value})
	}
	return points
}

func dayPlot(r *dayplan.Result, title string) chart.Plot {
	return chart.Plot{Title: title, Note: "Each point is the mean over " + page.Seconds(r.WindowS), X: chart.Axis{Title: "time into the day", Unit: "s"}, Y: gpuAxis}
}

func stackedGPUs(r *dayplan.Result) chart.Plot {
	plot := dayPlot(r, "GPUs by model")
	plot.Wide, plot.Stacked = true, true
	fixed, budget := 0, 0
	for i, m := range r.Models {
		if m.GPUs != nil {
			plot.Series = append(plot.Series, chart.Series{Name: m.Name, Color: chart.Palette(i), Style: chart.Area, Points: dayPoints(r, m.GPUs)})
			fixed += m.FixedGPUs
		}
	}
	for _, b := range r.Budget {
		budget += b.GPUs
	}
	plot.YRules = slices.DeleteFunc([]chart.Rule{{At: float64(fixed), Label: "fixed fleet"}, {At: float64(budget), Label: "budget", Color: chart.Bad}},
		func(rule chart.Rule) bool { return rule.At == 0 })
	return plot
}

func modelGPUs(r *dayplan.Result, m *dayplan.Model, color chart.Color) chart.Plot {
	plot := dayPlot(r, m.Name)
	plot.Series = []chart.Series{
		{Name: "the plan", Color: color, Style: chart.Area, Points: dayPoints(r, m.GPUs)},
		{Name: "with foresight", Color: chart.Muted, Points: dayPoints(r, m.ForesightGPUs)},
	}
	plot.YRules = []chart.Rule{{At: float64(m.FixedGPUs), Label: "fixed fleet"}}
	if m.Miss != nil {
		plot.XRules = []chart.Rule{{At: m.Miss.FromS, Label: "first miss", Color: chart.Bad}}
	}
	return plot
}
