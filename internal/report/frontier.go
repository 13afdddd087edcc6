package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study/frontier"
	"github.com/loadline/loadline/result"
)

// Frontier adds a table of points for each GPU and engine.
func Frontier(p *page.Page, r *frontier.Result) {
	p.Headingf("%s", FrontierVerdict(r))
	for _, points := range r.Curves() {
		p.Headingf("%s", CurveTitle(points[0].Curve))
		var rows [][]string
		for _, pt := range points {
			rows = append(rows, []string{
				DesignText(pt.Design), page.Count(pt.GPUs), page.Count(pt.Concurrency), page.Number(pt.TokensPerSPerUser), page.Number(pt.TokensPerSPerGPU),
				page.Measure(pt.MeanTTFTMs, "ms"), numberIfAny(pt.USDPerMillionOutputTokens), numberIfAny(pt.JoulesPerOutputToken), string(pt.Trust.Level),
			})
		}
		p.Table([]string{"fleet", "GPUs", "sessions", "tok/s/user", "tok/s/GPU", "mean TTFT", "$/M out", "J/tok", "trust"}, rows)
	}
	if len(r.RuledOut) > 0 {
		p.Headingf("Ruled out")
	}
	for _, out := range r.RuledOut {
		p.Linef("%s: %s", CurveTitle(out.Curve), out.Reason)
	}
	if len(r.Points) > 0 {
		p.Break()
		p.Linef("Tokens are output tokens, and $/M out puts the whole cost on them. --json has the lines that check and launch each point.")
	}
	var weakest *result.Trust
	for _, point := range r.Points {
		weakest = latency.Weaker(weakest, point.Trust)
	}
	if weakest != nil && slices.ContainsFunc(r.Points, func(point frontier.Point) bool { return point.Trust.Level != weakest.Level }) {
		weakest.Basis += " That is for the weakest points; the tables give each one's evidence."
	}
	Trust(p, weakest)
	addNotes(p, r.Notes)
}

func numberIfAny(v float64) string {
	if v == 0 {
		return page.Absent
	}
	return page.Number(v)
}

// CurveTitle names a GPU and an engine.
func CurveTitle(c frontier.Curve) string { return c.GPU + " with " + c.Engine }

// FrontierVerdict gives the two ends of the frontier in one sentence.
func FrontierVerdict(r *frontier.Result) string {
	stopped := ""
	if r.Interrupted {
		stopped = " (stopped early, so better points may exist)"
	}
	if len(r.Points) == 0 {
		return "No point was found for " + r.Model + stopped
	}
	most := slices.MaxFunc(r.Points, func(a, b frontier.Point) int { return cmp.Compare(a.TokensPerSPerGPU, b.TokensPerSPerGPU) })
	fastest := slices.MaxFunc(r.Points, func(a, b frontier.Point) int { return cmp.Compare(a.TokensPerSPerUser, b.TokensPerSPerUser) })
	return fmt.Sprintf("%s reaches %s output tokens a second for each GPU on %s, or %s for each user on %s%s",
		r.Model, page.Number(most.TokensPerSPerGPU), CurveTitle(most.Curve), page.Number(fastest.TokensPerSPerUser), CurveTitle(fastest.Curve), stopped)
}
