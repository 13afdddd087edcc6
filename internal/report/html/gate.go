package html

import (
	"cmp"

	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study/compare"
)

// Gate fills the page with a gate's answer.
func (d *Document) Gate(g *compare.Gate) {
	d.Verdict(gateColor(g.Outcome), "A candidate against its baseline", report.GateHeadline(g))
	d.Section("Changes")
	bars := changeChart(g.Candidate.Name, g.Baseline.Name, "not worse", "inconclusive, or with no threshold")
	for _, c := range g.Checks {
		bars.Rows = append(bars.Rows, changeRow(c.Name, c.Change, cmp.Or(gateColor(c.Outcome), chart.Muted)))
	}
	d.Charts(bars)
	d.Text(func(p *page.Page) { report.GateFigures(p, g) })
}

func gateColor(outcome compare.Outcome) chart.Color {
	return map[page.Tone]chart.Color{page.Good: chart.Good, page.Bad: chart.Bad}[report.GateTones[outcome]]
}
