package html

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/compare"
	"github.com/loadline/loadline/result"
)

// Comparison fills the page with saved runs side by side.
func (d *Document) Comparison(r *compare.Result) {
	tone, headline := comparisonVerdict(r)
	d.Verdict(tone, fmt.Sprintf("%d runs compared, with %s as the baseline", len(r.Runs), r.Runs[0].Name), headline)
	d.Section("Changes")
	for i := 1; i < len(r.Runs); i++ {
		regressed := slices.ContainsFunc(r.Metrics, func(m compare.Metric) bool { return m.Values[i].Regressed })
		if i < chart.PaletteSize || regressed {
			d.Charts(changeBars(r, i))
		}
	}
	d.Text(func(p *page.Page) {
		report.Comparison(p, r)
		trustOnce(p, r.Runs)
	})
	runs := r.Runs[:min(len(r.Runs), chart.PaletteSize)]
	d.Section("Latency")
	for _, l := range []metrics.Latency{metrics.TTFT, metrics.TPOT, metrics.ITL, metrics.E2E} {
		plot := percentilePlot(l)
		for _, run := range runs {
			plot.Series = append(plot.Series, statedPercentiles(run.Name, *l.In(&run.Summary.Figures)))
		}
		d.Charts(plot)
	}
	d.Section("Over time")
	trends := []trend{{series: "completed", title: "Requests completed"}, {series: "ttft", title: "Mean TTFT"}}
	for _, slo := range runs[0].Summary.SLOs {
		plot := objectivePlot(slo)
		for i, run := range runs {
			if series, found := seriesNamed(run.Summary.Series, metrics.TrendName(slo)); found {
				plot.Series = append(plot.Series, chart.Series{Name: run.Name, Color: chart.Palette(i), Points: windowPoints(series)})
			}
		}
		if len(plot.Series) > 1 {
			d.Charts(plot)
			trends = trends[:1]
		}
	}
	for _, t := range trends {
		plot := chart.Plot{Title: t.title}
		for i, run := range runs {
			if series, found := seriesNamed(run.Summary.Series, t.series); found {
				plot.X, plot.Y = timeAxes(series)
				plot.Series = append(plot.Series, chart.Series{Name: run.Name, Color: chart.Palette(i), Points: overTime(series, run.Summary.Series)})
			}
		}
		d.Charts(plot)
	}
}

// trustOnce says how far the simulated runs can be relied on, once for those that are alike in that.
func trustOnce(p *page.Page, runs []compare.Run) {
	said := map[result.Trust]bool{}
	for _, run := range runs {
		if trust := metric.SharedTrust(run.Summary.Trust); trust != nil && !said[*trust] {
			report.Trust(p, trust)
			said[*trust] = true
		}
	}
}

// changeColor is Muted unless the change is known to be more than noise. Under thresholds, exactly the regressions are red.
func changeColor(r *compare.Result, m compare.Metric, run int) chart.Color {
	switch change := m.Values[run].Change; {
	case m.Values[run].Regressed:
		return chart.Bad
	case change == nil || !change.Excludes(0):
		return chart.Muted
	case change.Mean > 0 == m.HigherIsBetter:
		return chart.Good
	case r.Gated:
		return chart.Warn
	}
	return chart.Bad
}

func comparisonVerdict(r *compare.Result) (chart.Color, string) {
	switch {
	case r.HasInvalidRun():
		return chart.Bad, "One of these measurements is not valid"
	case len(r.Regressions) > 0:
		return chart.Bad, page.Counted(len(r.Regressions), "regression") + " against " + r.Runs[0].Name
	}
	const maxNamed = 3
	var clauses []string
	for i := 1; i < min(len(r.Runs), 1+maxNamed); i++ {
		clauses = append(clauses, r.Runs[i].Name+" "+standing(r, i))
	}
	return "", strings.Join(clauses, "; ")
}

func standing(r *compare.Result, run int) string {
	counts := map[chart.Color]int{}
	for _, m := range r.Metrics {
		counts[changeColor(r, m, run)]++
	}
	hasInterval := func(m compare.Metric) bool { return m.Values[run].Change != nil && m.Values[run].Change.Low != nil }
	switch better, worse := counts[chart.Good], counts[chart.Bad]+counts[chart.Warn]; {
	case !slices.ContainsFunc(r.Metrics, hasInterval):
		return "has no intervals to tell a change from noise"
	case better+worse == 0:
		return "is within the baseline's noise"
	case worse == 0:
		return fmt.Sprintf("is better in %d of %d figures", better, len(r.Metrics))
	case better == 0:
		return fmt.Sprintf("is worse in %d of %d figures", worse, len(r.Metrics))
	default:
		return fmt.Sprintf("is better in %d and worse in %d of %d figures", better, worse, len(r.Metrics))
	}
}

// changeChart is an empty chart for changeRows. The legend names its green and its grey bars, and the red ones are worse.
func changeChart(candidate, baseline, green, grey string) chart.Bars {
	return chart.Bars{
		Title: candidate + " against " + baseline, Note: "With 95% intervals", Wide: true, X: chart.Axis{Title: "change", Unit: "share"},
		Legend: []chart.Key{{Name: green, Color: chart.Good}, {Name: "worse", Color: chart.Bad}, {Name: grey, Color: chart.Muted}},
	}
}

func changeRow(figure string, change study.Interval, color chart.Color) chart.Row {
	row := chart.Bar(figure, change.Mean, page.Change(change.Mean), color)
	row.Low, row.High = change.Low, change.High
	return row
}

func changeBars(r *compare.Result, run int) chart.Bars {
	bars := changeChart(r.Runs[run].Name, r.Runs[0].Name, "better", "within the noise, or with no interval")
	bars.Wide = len(r.Runs) == 2
	if r.Gated {
		bars.Legend[1].Name = "past its threshold"
		bars.Legend = slices.Insert(bars.Legend, 2, chart.Key{Name: "worse, but not past a threshold", Color: chart.Warn})
	}
	for _, m := range r.Metrics {
		switch v := m.Values[run]; {
		case v.Regressed && v.Value == nil:
			bars.Rows = append(bars.Rows, chart.Bar(m.Name, -1, "no value", chart.Bad))
		case v.Regressed && v.Change == nil: // The baseline's value is 0, so there is no ratio.
			bars.Rows = append(bars.Rows, chart.Bar(m.Name, v.Value.Mean, "from 0 to "+page.Measure(v.Value.Mean, m.Unit), chart.Bad))
		case v.Change != nil:
			bars.Rows = append(bars.Rows, changeRow(m.Name, *v.Change, changeColor(r, m, run)))
		}
	}
	return bars
}
