package html

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study/eval"
)

// Eval shows each score against the load.
func (d *Document) Eval(r *eval.Result) {
	const maxTiles, maxCharts = 4, 24
	verdict, fell := report.EvalVerdict(r)
	var tone chart.Color
	if fell {
		tone = chart.Bad
	}
	d.Verdict(tone, report.EvalTitle(r), verdict)
	levels := slices.SortedFunc(slices.Values(r.Levels), func(a, b eval.Level) int { return cmp.Compare(a.Load, b.Load) })
	highest, scores := levels[len(levels)-1], report.EvalScores(r)
	var charts []chart.Chart
	for i, score := range scores[:min(len(scores), maxCharts)] {
		if s := score.Within(highest.Scores); s != nil && i < maxTiles {
			d.Tiles(Tile{Label: s.Title(), Value: report.ScoreText(s, s.Value), Note: r.UnderLoad(highest.Load)})
		}
		charts = append(charts, scoreByLoad(&score, levels, report.LoadTitle(r)))
	}
	if len(levels) > 1 {
		d.Section("Scores by load")
		d.Charts(charts...)
	}
	d.Section("Figures")
	d.Text(func(text *page.Page) { report.Eval(text, r) })
}

func scoreByLoad(score *eval.Score, levels []eval.Level, load string) chart.Plot {
	all := chart.Series{Name: "All questions", Style: chart.LineAndDots}
	answered := chart.Series{Name: "Those that got an answer", Style: chart.LineAndDots, Color: chart.Muted}
	lost := false
	for _, level := range levels {
		s := score.Within(level.Scores)
		if s == nil {
			continue
		}
		point := chart.Point{X: level.Load, Y: s.Value}
		if s.Stderr != nil {
			point.Low = new(s.Value - *s.Stderr)
			point.High = new(s.Value + *s.Stderr)
		}
		all.Points = append(all.Points, point)
		if c := s.Counts; c != nil && c.Answered() > 0 {
			answered.Points = append(answered.Points, chart.Point{X: level.Load, Y: float64(c.Right) / float64(c.Answered())})
			lost = lost || c.Answered() < c.Questions
		}
	}
	plot := chart.Plot{Title: score.Title(), Note: "Bars reach one standard error each way.", X: chart.Axis{Title: load + " of the other traffic"}, Series: []chart.Series{all}}
	if score.Counts != nil {
		plot.Y.Unit = "share"
	}
	if lost {
		plot.Series = append(plot.Series, answered)
	}
	return plot
}
